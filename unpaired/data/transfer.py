"""Resumable file transfers. The destination path exists only once the file is complete."""

import json
import os
import re
from collections.abc import Mapping
from email.utils import parsedate
from http import HTTPStatus
from pathlib import Path

import requests
import urllib3
from filelock import FileLock
from tqdm import tqdm

from ..files import PARTIAL, digest
from ..messages import UserError, say
from .http_client import open_url
from .network_errors import CONNECTION_ERRORS, format_network_error

CHUNK_BYTES = 2**20
TRANSFER_RETRY = urllib3.Retry(5, backoff_factor=1)


def download_file(
    url: str, path: Path, sha256: str | None = None, headers: Mapping[str, str] | None = None
) -> Path:
    """Download `url` to `path`, unless it exists. Concurrent callers wait for one transfer."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        if not path.exists():
            transfer = Transfer(url, path, sha256 and sha256.lower(), headers or {})
            transfer.download_verified()
            transfer.partial_path.replace(path)
            transfer.version_path.unlink()
    return path


class Transfer:
    """A partial file, and a record of the version of the remote file that its bytes are from."""

    def __init__(
        self, url: str, path: Path, sha256: str | None, headers: Mapping[str, str]
    ) -> None:
        self.url, self.name, self.sha256, self.headers = url, path.name, sha256, headers
        self.partial_path = path.with_name(f"{PARTIAL}{path.name}")
        self.version_path = path.with_name(f"{PARTIAL}{path.name}.version")
        self.started = self.resumed = False

    @property
    def size(self) -> int:
        return self.partial_path.stat().st_size if self.partial_path.exists() else 0

    def download_verified(self) -> None:
        for _ in range(2):  # a resumed file gets a second attempt: its earlier bytes may be corrupt
            self._download_with_retries()
            if not self.sha256 or (actual := digest(self.partial_path)) == self.sha256:
                return
            self.partial_path.unlink()
            if not self.resumed:
                break
        raise UserError(f"the file's SHA256 is {actual}, expected {self.sha256}")

    def _download_with_retries(self) -> None:
        """urllib3 retries until the headers arrive. This applies its backoff to the body."""
        retry, max_size = TRANSFER_RETRY, 0
        while True:
            try:
                if self._request_remainder():
                    return
            except (*CONNECTION_ERRORS, urllib3.exceptions.HTTPError) as error:
                if self.size > max_size:  # only attempts without progress count
                    retry, max_size = TRANSFER_RETRY, self.size
                if not self.started or not retry.total:
                    raise
                if retry is not TRANSFER_RETRY:
                    say(f"Retrying {self.name} ({format_network_error(error, self.url)})")
                retry = retry.increment()
                retry.sleep()

    def _request_remainder(self) -> bool:
        """Send one request. Return False if it showed that the partial file must be discarded."""
        offset = self.size if self.version_path.exists() else 0
        saved_version = self.version_path.read_text("utf-8") if offset else ""
        headers = {**self.headers, **({"Range": f"bytes={offset}-"} if saved_version else {})}
        try:
            with open_url(self.url, headers) as response:
                self.started = True
                start, total = _get_content_range(response)
                version = self._get_version(response, total)
                if not start:
                    self.partial_path.write_bytes(b"")  # before the record, in case of a crash
                    self.version_path.write_text(version, "utf-8")
                if not start or (start, version) == (offset, saved_version):
                    self.resumed = start > 0
                    self._append_body(response, total)
                    return True
                if not saved_version:
                    raise UserError("the server sent a byte range that was not requested")
        except requests.HTTPError as error:
            status = getattr(error.response, "status_code", None)
            if not saved_version or status != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise
        self.partial_path.unlink()
        return False

    def _get_version(self, response: requests.Response, total: int | None) -> str:
        """An identifier of the file's content, or "" if a transfer of it cannot be resumed.

        It is compared here and not sent as `If-Range`, which some servers ignore.
        """
        validator = _get_strong_validator(response.headers)
        if total is None or not (validator or self.sha256):
            return ""
        return json.dumps([self.url, total, validator, self.sha256])

    def _append_body(self, response: requests.Response, total: int | None) -> None:
        with (
            self.partial_path.open("ab") as file,
            tqdm(
                total=total, initial=self.size, unit="B", unit_scale=True, disable=None, leave=False
            ) as progress_bar,
        ):
            # `iter_content` would lose its incomplete chunk when the connection closes.
            while chunk := response.raw.read1(CHUNK_BYTES, decode_content=True):
                progress_bar.update(file.write(chunk))
            file.flush()
            os.fsync(file.fileno())
        if total is not None and self.size != total:
            raise urllib3.exceptions.IncompleteRead(self.size, total - self.size)


def _get_content_range(response: requests.Response) -> tuple[int, int | None]:
    """The offset of the body in the file, and the size of the file if it is known."""
    if response.status_code == HTTPStatus.PARTIAL_CONTENT:
        match = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
        return (int(match[1]), int(match[2])) if match else (-1, None)
    encoded = response.headers.get("Content-Encoding", "identity") != "identity"
    return 0, None if encoded else response.raw.length_remaining


def _get_strong_validator(headers: Mapping[str, str]) -> str | None:
    """A header value that changes whenever the content does (RFC 9110, section 8.8)."""
    if etag := headers.get("ETag"):
        return None if etag.startswith("W/") else etag
    modified, now = (parsedate(headers.get(name, "")) for name in ("Last-Modified", "Date"))
    return headers["Last-Modified"] if modified and now and modified < now else None
