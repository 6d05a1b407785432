"""A file on the Hugging Face Hub, stored in the Hub's cache.

`hf_hub_download` deletes its partial file when it fails, and retries for over 20 seconds when there
is no network. So the file is transferred like any other, into the cache's documented layout.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub
import requests
from huggingface_hub import constants
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from ..files import write_text
from ..messages import UserError
from .http_client import open_url
from .transfer import download_file

COMMIT_HASH = re.compile(r"[0-9a-f]{40}")


@dataclass(frozen=True)
class HubFile:
    repository: str
    filename: str
    revision: str = "main"

    def get_url(self, commit: str | None = None) -> str:
        return hub.hf_hub_url(self.repository, self.filename, revision=commit or self.revision)

    def find_cached(self) -> Path | None:
        path = hub.try_to_load_from_cache(self.repository, self.filename, revision=self.revision)
        return Path(path) if isinstance(path, str) else None

    def resolve_commit(self, *, retry: bool = True) -> str:
        """Return the commit that `revision` currently refers to."""
        if constants.HF_HUB_OFFLINE:
            raise UserError("HF_HUB_OFFLINE is set")
        if ".." in re.split(r"[/\\]", f"{self.revision}/{self.filename}"):
            raise UserError("a revision or file name must not contain '..'")
        try:  # mirrors send the commit only in reply to HEAD, which is what the Hub's client uses
            with open_url(self.get_url(), build_hf_headers(), retry=retry, method="HEAD") as final:
                commit = _find_commit([*final.history, final])
        except requests.HTTPError as error:  # the redirect's target may be signed for GET only
            if not (commit := _find_commit(getattr(error.response, "history", []))):
                raise
        if commit:
            return commit
        raise UserError(
            "the response has no X-Repo-Commit header, so it is not from the Hub. "
            "Check HF_ENDPOINT and the proxy settings"
        )

    def download(self, sha256: str | None = None, *, retry: bool = True) -> Path:
        commit = self.resolve_commit(retry=retry)
        directory = Path(constants.HF_HUB_CACHE, f"models--{self.repository.replace('/', '--')}")
        path = directory / "snapshots" / commit / self.filename
        if not path.exists():
            download_file(self.get_url(commit), path, sha256, build_hf_headers())
        if self.find_cached() != path:
            write_text(directory / "refs" / self.revision, commit)
        return path


def _find_commit(responses: list[requests.Response]) -> str | None:
    values = (response.headers.get("X-Repo-Commit", "") for response in responses)
    return next(filter(COMMIT_HASH.fullmatch, values), None)
