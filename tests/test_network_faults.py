"""Downloads from a loopback server that is slow, throttles and truncates responses."""

import gzip
import hashlib
import random
import shutil
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import urllib3.util.retry

from unpaired import UserError
from unpaired.data import http_client
from unpaired.data.downloads import WeightsDownload
from unpaired.data.reach import Reach
from unpaired.inference.hub import from_hub
from unpaired.registry.catalogue import Weights

from .http_server import serve_directory

CONTENT, NEW_CONTENT = (random.Random(seed).randbytes(5000) for seed in range(2))
SHA256 = hashlib.sha256(CONTENT).hexdigest()
COMMIT = "a" * 40
OUTAGE = [{"max_bytes": 3000}, *[{"max_bytes": 0}] * 5]  # exhausts the retries


@pytest.fixture(autouse=True)
def sleep_durations(monkeypatch):
    """The delays between retries, which are recorded and skipped."""
    durations = []
    clock = SimpleNamespace(sleep=durations.append, time=lambda: 0)
    monkeypatch.setattr(urllib3.util.retry, "time", clock)
    return durations


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("UNPAIRED_CACHE", str(tmp_path / "cache"))
    with serve_directory(tmp_path / "served") as served:
        (served.root / "w.pth").write_bytes(CONTENT)
        yield served


@pytest.fixture
def hub_server(server, tmp_path, monkeypatch):
    constants = huggingface_hub.constants
    template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    publish_commit(server, COMMIT, CONTENT)
    return server


def publish_commit(server, commit, content):
    server.headers["X-Repo-Commit"] = commit
    for revision in ("main", commit):
        directory = server.root / "owner/name/resolve" / revision
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "model.safetensors").write_bytes(content)


def read_hub_model():
    return from_hub(Path("hf:owner/name"), "model.safetensors").read_bytes()


def make_download(server, file="w.pth", **fields):
    return WeightsDownload("w", Weights(file=file, url=f"{server.url}/{file}", **fields))


def get_probe_error(download):
    checker = Reach()
    checker.missing([download])
    return checker.problem(download)


def get_ranges(server):
    return [headers["Range"] for headers in server.requests]


def test_a_response_may_be_slower_than_the_connect_deadline(server, monkeypatch):
    monkeypatch.setattr(http_client, "CONNECT_DEADLINE_SECONDS", 1)
    server.faults = [{"delay": 1.2}]
    assert get_probe_error(make_download(server)) is None
    assert len(server.requests) == 1


def test_a_read_timeout_is_retried_then_reported(server, monkeypatch):
    monkeypatch.setattr(http_client, "READ_TIMEOUT_SECONDS", 0.3)
    server.faults = [{"delay": 60}] * 4
    assert "timed out waiting for the server" in get_probe_error(make_download(server))
    assert get_probe_error(make_download(server)) is None


@pytest.mark.parametrize(
    ("faults", "expected_durations"),
    [
        ([{"status": 429, "headers": {"Retry-After": 7}}], [7]),
        ([{"status": 429, "headers": {"RateLimit": '"resolvers";r=0;t=55'}}], [55]),
        ([{"status": status} for status in (500, 502, 503, 504, 429)], [1, 2, 4, 8]),
    ],
)
def test_throttling_is_retried_with_backoff(server, sleep_durations, faults, expected_durations):
    download = make_download(server)
    server.faults = [*faults, {}, *faults]
    assert get_probe_error(download) is None
    assert download.get().read_bytes() == CONTENT
    assert sleep_durations == expected_durations * 2


@pytest.mark.parametrize(
    ("fault", "request_count"),
    [
        ({"status": 404}, 1),
        ({"status": 503}, 6),
        ({"status": 429, "headers": {"Retry-After": 3600}}, 1),
    ],
)
def test_a_persistent_http_error_is_reported(server, fault, request_count):
    server.faults = [fault] * 10
    assert f"127.0.0.1 answered HTTP {fault['status']}" in get_probe_error(make_download(server))
    assert len(server.requests) == request_count


def test_a_transfer_resumes_while_it_makes_progress(server, sleep_durations):
    server.faults = [{"max_bytes": 500}] * 10
    assert make_download(server).get().read_bytes() == CONTENT
    assert get_ranges(server) == [None, *(f"bytes={n}-" for n in range(500, 5000, 500))]
    assert sleep_durations == []


def test_a_later_download_resumes_the_partial_file(server, sleep_durations):
    download, server.faults = make_download(server), list(OUTAGE)
    with pytest.raises(UserError, match="connection closed before the end of the file"):
        download.get()
    assert (download.local(), sleep_durations) == (None, [2, 4, 8, 16])
    path = download.get()
    assert (path.read_bytes(), get_ranges(server)[-1]) == (CONTENT, "bytes=3000-")
    assert not list(path.parent.glob(".partial*"))


@pytest.mark.parametrize("content", [NEW_CONTENT, NEW_CONTENT[:100]], ids=["same-size", "shorter"])
@pytest.mark.parametrize("ignore_range", [False, True])
@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"ETag": None},
        {"ETag": 'W/"weak"'},
        {"ETag": None, "Last-Modified": "Fri, 01 Jan 2100 00:00:00 GMT"},  # not before Date
    ],
)
def test_two_versions_are_never_spliced(server, headers, ignore_range, content):
    server.headers = headers
    server.faults = [{"max_bytes": 3000}, {"content": content, "ignore_range": ignore_range}]
    assert make_download(server).get().read_bytes() == content


@pytest.mark.parametrize(
    ("last_modified", "sha256"), [("Sat, 01 Jan 2000 00:00:00 GMT", None), (None, SHA256)]
)
def test_a_date_or_checksum_allows_resuming(server, last_modified, sha256):
    server.headers = {"ETag": None, "Last-Modified": last_modified}
    server.faults = [{"max_bytes": 3000}]
    assert make_download(server, sha256=sha256).get().read_bytes() == CONTENT
    assert get_ranges(server) == [None, "bytes=3000-"]


def test_a_resumed_file_that_fails_its_checksum_restarts(server):
    server.headers = {"ETag": None}
    server.faults = [{"content": NEW_CONTENT, "max_bytes": 3000}, {"content": CONTENT}]
    assert make_download(server, sha256=SHA256).get().read_bytes() == CONTENT
    assert get_ranges(server) == [None, "bytes=3000-", None]


def test_an_encoded_response_is_decoded_and_not_resumed(server):
    server.headers = {"Content-Encoding": "gzip"}
    server.faults = [{"content": gzip.compress(CONTENT), "max_bytes": 3000}]
    assert make_download(server).get().read_bytes() == CONTENT
    assert get_ranges(server) == [None, None]


def test_concurrent_downloads_share_one_transfer(server):
    server.faults = [{"delay": 0.3}]
    with ThreadPoolExecutor(2) as pool:
        contents = list(pool.map(lambda _: make_download(server).get().read_bytes(), range(2)))
    assert (contents, len(server.requests)) == ([CONTENT, CONTENT], 1)


def test_a_dns_failure_is_reported_once_per_host(server, monkeypatch, sleep_durations):
    def fail_lookup(*arguments):
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure")

    monkeypatch.setattr(socket, "getaddrinfo", fail_lookup)
    checker = Reach()
    for download in (make_download(server), make_download(server, "other.pth")):
        assert checker.missing([download]) == [download]
        assert checker.problem(download) == "127.0.0.1: DNS lookup failed: Temporary failure"
    assert sleep_durations == [1]


def test_a_blocked_dns_lookup_times_out_without_a_retry(server, monkeypatch):
    lookups, released = [], threading.Event()

    def block_lookup(host, *arguments):
        lookups.append(host)
        released.wait()
        return []

    monkeypatch.setattr(socket, "getaddrinfo", block_lookup)
    monkeypatch.setattr(http_client, "CONNECT_DEADLINE_SECONDS", 0.3)
    error = get_probe_error(make_download(server))
    released.set()
    assert "connection to 127.0.0.1 timed out" in error
    assert lookups == ["127.0.0.1"]


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_failure_names_the_proxy_but_not_its_password(server, monkeypatch, scheme):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        monkeypatch.setenv("http_proxy", f"{scheme}://user:secret@{address}")
        monkeypatch.setenv("no_proxy", "")
        error = get_probe_error(make_download(server))
    assert f"through the proxy {scheme}://{address}" in error or "needs PySocks" in error
    assert "secret" not in error


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl generates the certificate")
def test_an_untrusted_certificate_is_reported_and_can_be_trusted(server, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    arguments = ["openssl", *options.split(), "-keyout", key, "-out", certificate]
    subprocess.run(arguments, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with serve_directory(server.root, context) as tls_server:
        download = make_download(tls_server)
        assert "certificate verification failed: self" in get_probe_error(download)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert download.get().read_bytes() == CONTENT


def test_hub_weights_resume_into_the_hub_cache(hub_server):
    download = WeightsDownload("w", Weights(file="w", hub="owner/name/model.safetensors"))
    hub_server.faults = [{"status": 429}, {}, {}, *OUTAGE]
    assert get_probe_error(download) is None
    with pytest.raises(UserError, match="connection closed"):
        download.get()
    assert download.local() is None
    path = download.get()
    assert (path.read_bytes(), get_ranges(hub_server)[-1]) == (CONTENT, "bytes=3000-")
    cached = huggingface_hub.hf_hub_download(
        "owner/name", "model.safetensors", local_files_only=True
    )
    assert path == Path(cached) == download.local()


def test_a_hub_model_is_updated_and_falls_back_to_the_cache(hub_server):
    assert read_hub_model() == CONTENT
    publish_commit(hub_server, "b" * 40, NEW_CONTENT)
    assert read_hub_model() == NEW_CONTENT
    hub_server.faults = [{"status": 503}] * 2
    assert read_hub_model() == NEW_CONTENT
    assert len(hub_server.faults) == 1  # a cached copy makes a retry unnecessary


def test_the_hub_token_is_not_sent_to_a_redirect_target(hub_server):
    with serve_directory(hub_server.root) as cdn:
        hub_server.faults = [{"status": 302, "headers": {"Location": f"{cdn.url}/w.pth"}}] * 3
        cdn.faults = [{}, {"max_bytes": 3000}]
        assert read_hub_model() == CONTENT
    assert get_ranges(cdn) == [None, None, "bytes=3000-"]
    assert {headers["Authorization"] for headers in hub_server.requests} == {"Bearer hf_test"}
    assert {headers["Authorization"] for headers in cdn.requests} == {None}


def test_a_hub_error_message_is_reported(hub_server):
    hub_server.faults = [{"status": 401, "headers": {"X-Error-Message": "Access is restricted"}}]
    with pytest.raises(UserError, match="HTTP 401: Access is restricted"):
        read_hub_model()


def test_netrc_does_not_replace_the_hub_token(hub_server, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login anonymous password guest")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    renamed_url = f"{hub_server.url}/owner/name/resolve/main/model.safetensors"
    hub_server.faults = [{"status": 307, "headers": {"Location": renamed_url}}]
    assert read_hub_model() == CONTENT
    assert [headers["Authorization"] for headers in hub_server.requests] == ["Bearer hf_test"] * 3
