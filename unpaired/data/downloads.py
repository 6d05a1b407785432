"""Archives of images and files of weights: whether they are here or in reach, and getting them."""

import errno
import hashlib
import os
import shutil
import zipfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from ..files import atomic, cache_folder, digest, made_once
from ..messages import UserError, say
from ..registry.catalogue import Archive, Weights
from .http_client import open_url
from .hub_file import HubFile
from .network_errors import format_network_error
from .transfer import download_file


class Download(ABC):
    name: str

    @property
    @abstractmethod
    def url(self) -> str | None:
        """The URL that `probe` requests, or None if there is no direct download."""

    @abstractmethod
    def local(self) -> Path | None:
        """Where it is on this machine, if it is."""

    def probe(self) -> None:
        """Raise an exception if the source does not offer it now."""
        with open_url(self._require_url()):  # a GET, because Kaggle refuses HEAD
            pass

    def _require_url(self) -> str:
        if not self.url:
            raise UserError("it has no direct download")
        return self.url

    def format_error(self, error: Exception) -> str:
        return format_network_error(error, self.url or "")

    @abstractmethod
    def download(self) -> Path: ...

    @abstractmethod
    def directions(self) -> str:
        """What it is, and how to get it by hand."""

    def kept(self) -> Path:
        """Like `get`, but so that a copy of the cache has it."""
        return self.get()

    def get(self) -> Path:
        """Its path on this machine, after a download if need be."""
        if path := self.local():
            return path
        say(f"Downloading {self.name}")
        try:
            return self.download()
        except Exception as error:
            cause = self.format_error(error)
            raise UserError(f"The download failed ({cause}).\n{self.directions()}") from error


@dataclass(frozen=True)
class ArchiveDownload(Download):
    name: str
    entry: Archive

    @property
    def folder(self) -> Path:
        sources = hashlib.sha256("\n".join(self.entry.urls).encode()).hexdigest()
        return cache_folder() / "data" / f"{self.name}-{sources[:8]}"

    def local(self) -> Path | None:
        return self.folder if self.folder.is_dir() else None

    @property
    def url(self) -> str | None:
        return next(iter(self.entry.urls), None)

    def download(self) -> Path:
        self._require_url()
        return made_once(self.folder, self._unpack)

    def _unpack(self, folder: Path) -> None:
        """Zips are kept until all are unpacked, so that a second try fetches only the rest."""
        urls = self.entry.urls
        zips = [self.folder.with_name(f"{self.folder.name}-{n}.zip") for n in range(len(urls))]
        for number, (url, file) in enumerate(zip(urls, zips, strict=True)):
            download_file(url, file)
            try:
                # extractall makes no links, and drops "..", drives and roots from members' names.
                with zipfile.ZipFile(file) as archive:
                    archive.extractall(folder if len(urls) == 1 else folder / f"part-{number}")
            except Exception as error:
                if getattr(error, "errno", None) != errno.ENOSPC:  # the zip may be corrupt
                    file.unlink()
                raise
        for file in zips:
            file.unlink()

    def directions(self) -> str:
        where = self.entry.page or ", ".join(self.entry.urls)
        return (
            f"Data {self.name}: {self.entry.summary}\n  Get it from {where}\n"
            "  and pass its folder with --data, --source or --target."
        )


@dataclass(frozen=True)
class WeightsDownload(Download):
    name: str
    entry: Weights

    @property
    def _hub_file(self) -> HubFile | None:
        if not self.entry.hub:
            return None
        owner, model, filename = self.entry.hub.split("/", 2)
        return HubFile(f"{owner}/{model}", filename)

    @property
    def url(self) -> str | None:
        return self._hub_file.get_url() if self._hub_file else self.entry.url

    @property
    def _cached(self) -> Path:
        return cache_folder() / "weights" / self.entry.file

    def local(self) -> Path | None:
        paths = [self._cached]
        if directory := os.environ.get("UNPAIRED_WEIGHTS"):
            paths.insert(0, Path(directory).expanduser() / self.entry.file)
        hub_path = self._hub_file.find_cached() if self._hub_file else None
        return next((path for path in paths if path.is_file()), hub_path)

    def probe(self) -> None:
        if self._hub_file:
            self._hub_file.resolve_commit()
        else:
            super().probe()

    def download(self) -> Path:
        if self._hub_file:
            return self._hub_file.download(self.entry.sha256)
        return download_file(self._require_url(), self._cached, self.entry.sha256)

    def kept(self) -> Path:
        path, _ = self.verified()
        if not self._hub_file or path != self._hub_file.find_cached():
            return path
        with atomic(self._cached) as partial:
            shutil.copyfile(path, partial)
        return self._cached

    def verified(self) -> tuple[Path, str]:
        """The file and its SHA-256, which must be the catalogue's if that gives one."""
        path = self.get()
        found = digest(path)
        if self.entry.sha256 and found != self.entry.sha256.lower():
            raise UserError(
                f"{path} is not the {self.name} weights: its SHA-256 is {found}, not "
                f"{self.entry.sha256}. Delete it, and it will be downloaded again."
            )
        return path, found

    def directions(self) -> str:
        return (
            f"Weights {self.name}: {self.entry.summary}\n  Get {self.url or 'the file'}\n"
            f"  and save it as {self.entry.file} in a folder that UNPAIRED_WEIGHTS names."
        )
