import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import requests
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from unpaired import UserError, load, serve

from .helpers import paint
from .test_docs import blocks


@pytest.fixture(scope="module")
def model(trained):
    return load(trained, device="cpu")


@pytest.fixture(scope="module")
def address(model):
    with serve(model, port=0) as address:
        yield address


def call(address, file):
    """What the HTTP API answers for this description of a file."""
    data = [{"meta": {"_type": "gradio.FileData"}, **file}, "forward", "trained"]
    started = requests.post(f"{address}gradio_api/call/translate", json={"data": data})
    return requests.get(f"{started.url}/{started.json()['event_id']}").text


def upload(address, name, content):
    return requests.post(f"{address}gradio_api/upload", files={"files": (name, content)})


def test_the_documented_client_gets_the_translation(address, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paint(Path("scroll.png"), (90, 50))
    (code,) = (block for block in blocks("models.md", "python") if "requests" in block)
    exec(code.replace("http://127.0.0.1:7860/", address), {})
    assert np.array_equal(Image.open("photo.png"), model.translate("scroll.png"))


def test_it_reads_only_uploads(address, tmp_path):
    private = paint(tmp_path / "private.png")
    assert requests.get(f"{address}gradio_api/file={private}").status_code == 403
    assert (
        requests.get(f"{address}gradio_api/file={address}", allow_redirects=False).status_code
        == 403
    )
    assert "event: error" in call(address, {"path": str(private)})
    assert "not fetched" in call(address, {"path": f"{address}favicon.ico"})
    assert requests.get(address, headers={"Host": "elsewhere.example"}).status_code == 400


def test_bad_and_oversized_uploads_are_refused(model, tmp_path, monkeypatch):
    monkeypatch.setattr("unpaired.inference.server.MOST_MB", 1)
    monkeypatch.setattr("unpaired.inference.page.MOST_PIXELS", 1000)
    with serve(model, port=0) as address:
        assert upload(address, "a.png", bytes(2**21)).status_code == 413
        (text,) = upload(address, "a.png", b"text").json()
        assert "a.png: damaged" in call(address, {"path": text})
        (large,) = upload(address, "a.png", paint(tmp_path / "a.png").read_bytes()).json()
        assert "megapixels" in call(address, {"path": large})
        taken = int(re.findall(r"\d+", address)[-1])
        with pytest.raises(UserError, match="another --port"), serve(model, port=taken):
            pass
    assert not Path(large).exists()


def test_in_a_browser_a_picture_gives_a_slider_and_a_download(address, model, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    file, asked = paint(tmp_path / "a.png", (120, 80)), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address)
        link = page.locator("a[download='a.png']").last
        page.get_by_label("B → A").check()
        page.locator("input[type=file]").first.set_input_files(file)
        expect(page.locator(".image-container img, .slider-wrap img").first).to_be_visible(
            timeout=30_000
        )
        with page.expect_download() as download:
            link.click()
        assert np.array_equal(
            Image.open(download.value.path()), model.translate(file, reverse=True)
        )
    assert [url for url in asked if not url.startswith((address, "data:", "blob:"))] == []
