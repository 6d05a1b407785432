"""`study`. Every vote here is scripted."""

import io
import re
import shutil
import signal
import socket
import subprocess
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import sync_playwright

from unpaired import Study, UserError, load, study
from unpaired.experiments.study.server import pages
from unpaired.experiments.study.sets import sets_for
from unpaired.experiments.study.tally import share_of

from .helpers import UNPAIRED, cli
from .test_compare import rows_of

HOSTILE = "=cmd|<script>document.title='ran'</script>"


@pytest.fixture
def opened(rivals, tmp_path):
    return study(rivals, tmp_path, sets=6, device="cpu")


def place_of(model, fetch, position):
    """Find a model's picture as a participant would: by looking."""
    first, *shown = (
        np.array(Image.open(io.BytesIO(fetch(f"/picture/{position}/{place}"))))
        for place in ("input", 0, 1, 2)
    )
    return int(np.argmin([np.abs(x.astype(int) - model.translate(first)).mean() for x in shown]))


def joined(opened):
    client = pages(opened.store, ["localhost"]).test_client()
    client.post("/start")
    return client


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no Chromium")
def test_votes_cast_in_a_browser_are_blind_and_outlast_a_kill(rivals, tmp_path, capsys):
    command = [
        *UNPAIRED,
        "study",
        *rivals,
        "--sets=6",
        "--port=0",
        "--device=cpu",
        "--out",
        tmp_path,
    ]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        sync_playwright() as tool,
    ):
        try:
            address = next(
                x[0] for line in server.stderr if (x := re.search(r"http://127\.0\.0\.1:\d+", line))
            )
            browser = tool.chromium.launch(executable_path=shutil.which("chromium"))
            page, traffic, favourite = browser.new_page(), [], load(rivals[2], device="cpu")
            page.on(
                "response", lambda response: traffic.append(f"{response.url} {response.headers}")
            )
            page.goto(address)
            for name in (HOSTILE, "always the first"):
                page.get_by_label("Name or code").fill(name)
                page.get_by_role("button", name="Start").click()
                for position in range(7):
                    page.get_by_text(f"Set {position + 1} of 7").wait_for()
                    page.wait_for_load_state()
                    assert (
                        page.evaluate("[...document.images].map(x => x.naturalWidth)") == [32] * 4
                    )
                    traffic.append(page.content())
                    place = place_of(
                        favourite, lambda url: page.request.get(address + url).body(), position
                    )
                    page.get_by_role("button").nth(place if name == HOSTILE else 0).click()
                page.get_by_label("Any comments?").fill(name)
                page.get_by_role("button", name="Finish").click()
                page.get_by_text("Thank you").wait_for()
        finally:
            server.kill()
        assert not re.search(
            "cyclegan|asym|rivals|safetensors|etag|modified", " ".join(traffic), re.I
        )
        result = cli(capsys, "study", "--out", tmp_path, "--results")
        assert re.search(r"asym +6 +100\.0%", result.out) and "Left out: 1 who chose" in result.out
        page.goto((tmp_path / "results.html").as_uri())
        assert page.title() == "Preference study" and page.get_by_text(HOSTILE).count() == 2
    votes = rows_of(tmp_path / "votes.csv")
    assert len(votes) == 14 and votes[0]["name"] == votes[0]["comment"] == f"'{HOSTILE}"


def test_ctrl_c_ends_a_reopened_study_with_its_results(opened):
    command = [*UNPAIRED, "study", "--port=0", "--out", opened.folder]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        port = int(re.search(r":(\d+)/", server.stderr.readline())[1])
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(b"GET / HTTP/1.0\r\nHost: localhost\r\n\r\n")
            assert b"200" in client.recv(20)
        server.send_signal(signal.SIGINT)
        assert "Participants counted: 0" in server.stdout.read() and server.wait() == 0


def test_only_whole_consistent_participants_count_and_the_repeat_does_not(opened, rivals):
    for favourite, sets in [(0, 7), (0, 7), (2, 7), (1, 6)]:
        client, model = joined(opened), load(rivals[favourite], device="cpu")
        for position in range(sets):
            place = place_of(model, lambda url, client=client: client.get(url).data, position)
            for again in (place, (place + 1) % 3):  # a second click changes nothing
                client.post(f"/vote/{position}", data={"place": again})
    result = study(rivals[::-1], opened.folder, sets=6, device="cpu").results()
    assert [person.status for person in result.participants] == ["counted"] * 3 + ["unfinished"]
    votes = {name: share.votes for name, share in result.shares.items()}
    assert votes == {"cyclegan-0": 12, "cyclegan-1": 0, "asym": 6}


def test_someone_who_leaves_makes_way_for_the_next(opened):
    client = joined(opened)
    client.post("/vote/0", data={"place": 0})
    assert 'action="/finish"' in client.get("/").text
    assert 'action="/start"' in client.post("/finish", follow_redirects=True).text
    assert [person.status for person in opened.results().participants] == ["unfinished"]


def test_requests_that_its_pages_would_not_make_record_nothing(opened):
    client, vote = joined(opened), {"data": {"place": 0}}
    assert client.post("/vote/0", data={"place": 3}).status_code == 400
    assert (
        client.post("/vote/0", headers={"Origin": "http://localhost:1"}, **vote).status_code == 403
    )
    assert client.get("/", headers={"Host": "other.test"}).status_code == 400
    for path in ("/picture/1/0", "/picture/0/3", "/study.sqlite", "/results.html"):
        assert client.get(path).status_code == 404
    client.post("/vote/3", **vote)
    client.application.test_client().post("/vote/0", **vote)
    assert opened.results().participants == []


def test_mistakes_are_named_and_votes_are_never_mixed(opened, rivals, tmp_path):
    with pytest.raises(UserError, match="differs in its weights"):
        study(rivals[:2], opened.folder, sets=6)
    with pytest.raises(UserError, match="from 2 to 12 models"):
        study(rivals[:1], tmp_path / "other")
    with pytest.raises(UserError, match="this has 13 and 12"):
        study(rivals, tmp_path / "other", sets=13)
    with pytest.raises(UserError, match="no study at"):
        Study(tmp_path / "other")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="--port"):
        opened.server(port=taken.getsockname()[1])


@given(st.text(), st.integers(2, 12), st.integers(2, 20))
def test_the_second_set_comes_again_with_every_picture_moved(token, models, count):
    sets = sets_for("secret", token.encode("utf-8", "replace").hex(), 20, models, count)
    first, again = sets[1], sets[min(5, count)]
    assert again.repeat and again.image == first.image and len({s.image for s in sets}) == count
    assert all(a != b for a, b in zip(first.models, again.models, strict=True))
    assert all(sorted(s.models) == list(range(models)) for s in sets)


def test_every_order_is_as_likely():
    orders = Counter(tuple(sets_for("secret", str(n), 9, 3, 2)[0].models) for n in range(1200))
    assert len(orders) == 6 and min(orders.values()) > 160


@pytest.mark.parametrize("alike", [0.5, 50])
def test_the_interval_covers_the_truth_even_when_each_person_has_a_taste(alike):
    random = np.random.default_rng(0)
    studies = random.binomial(12, random.beta(0.3 * alike, 0.7 * alike, (500, 20)))
    shares = [share_of(list(votes), 12) for votes in studies]
    assert 0.93 <= np.mean([share.low <= 0.3 <= share.high for share in shares]) <= 0.99
