"""Datasets: where the images of one domain come from."""

from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from ..files import cache_folder, made_once
from ..messages import UserError, say
from ..recipe.parts import Parts
from ..threads import ahead
from . import scenes
from .downloads import ArchiveDownload, Download
from .folders import Folders, existing_folder
from .images import Picture
from .writing import write


class Dataset:
    """The images of one domain. The constructor touches neither the disk nor the network."""

    downloads: tuple[Download, ...] = ()
    """What `folders` will download, so that a run can check for all of it first."""

    def folders(self) -> Folders:
        """Make the image files ready, and say where they are."""
        raise NotImplementedError


class Folder(Dataset):
    """The images under `path`, and under `test` and `validation` for those splits.

    With `download`, the name of an archive in the catalogue, all are paths inside that archive.
    """

    def __init__(
        self,
        parts: Parts,
        *,
        path: Path | None = None,
        test: Path | None = None,
        validation: Path | None = None,
        download: str | None = None,
    ) -> None:
        if not path and not download:
            raise UserError("A folder of images needs a `path` or a `download`.")
        self.path, self.test, self.validation = path or Path(), test, validation
        self.parts = parts
        self.archives: tuple[Download, ...] = ()
        if download:
            self.archives = (ArchiveDownload(download, parts.registry.archives[download]),)

    @cached_property
    def downloads(self) -> tuple[Download, ...]:  # type: ignore[override]
        return self.archives

    def folders(self) -> Folders:
        root = self.archives[0].get() if self.archives else Path()
        test, validation = (x and existing_folder(root / x) for x in (self.test, self.validation))
        return Folders(existing_folder(root / self.path), test, validation)


class Scenes(Dataset):
    """`count` mountain scenes in ink wash or like photos. No scene is drawn in both styles."""

    SIZE = 192

    def __init__(self, *, style: Literal["ink", "photo"], count: PositiveInt = 160) -> None:
        self.style, self.count = style, count

    def folders(self) -> Folders:
        name = f"scenes-{self.style}-{self.count}"
        return Folders(made_once(cache_folder() / "data" / name, self._draw))

    def _draw(self, folder: Path) -> None:
        def draw(number: int) -> None:
            pixels = scenes.draw(self.style, 2 * number + (self.style == "photo"), self.SIZE)
            write(Picture(pixels), folder / f"{number:04d}.png")

        say(f"Drawing {self.count} {self.style} scenes")
        list(ahead(draw, range(self.count)))
