"""The pages of a TIFF file, as distinct from their thumbnails, pyramid levels and masks."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyvips
import tifffile

SIGNATURE_SIZE = 32  # pixels a side, at which two pages are compared
MAX_RELATIVE_ERROR = 0.25  # between a page and a scaled copy, in standard deviations of the page


class TiffPage(NamedTuple):
    width: int
    height: int
    page: int
    subifd: int = -1

    @property
    def load_options(self) -> dict[str, int]:
        return {"page": self.page, "subifd": self.subifd}


def iterate_tiff_pages(path: Path) -> Iterator[TiffPage]:
    """Yield at least one page, in file order. Scaled copies of the largest page are omitted."""
    with tifffile.TiffFile(path) as file:
        entries = list(_iterate_directories(file))
    pages = [page for page, is_auxiliary in entries if not is_auxiliary]
    largest = max(pages or dict(entries), key=lambda page: page.width * page.height)
    signature = None
    for page in pages or [largest]:
        if _has_reduced_size(page, largest):  # many writers do not set NewSubfileType
            signature = _read_signature(path, largest) if signature is None else signature
            error = np.abs(_read_signature(path, page) - signature).mean()
            if error <= MAX_RELATIVE_ERROR * signature.std() + 1:
                continue
        yield page


def _iterate_directories(file: tifffile.TiffFile) -> Iterator[tuple[TiffPage, bool]]:
    for index, entry in enumerate(file.pages):
        parent = entry.aspage()
        # TIFF/EP stores a thumbnail in the main chain and the image in a SubIFD of it.
        children = (parent.pages or ()) if parent.is_reduced else ()
        for subifd, child in enumerate([parent, *children], start=-1):
            tags = child.aspage()
            page = TiffPage(tags.imagewidth, tags.imagelength, index, subifd)
            yield page, tags.is_reduced or tags.is_mask


def _has_reduced_size(page: TiffPage, largest: TiffPage) -> bool:
    """Return whether `page` is smaller with the same aspect ratio, to within a pixel a side."""
    mismatch = abs(page.width * largest.height - page.height * largest.width)
    return page.width < largest.width and mismatch <= largest.width + largest.height


def _read_signature(path: Path, page: TiffPage) -> Any:
    source = pyvips.Source.new_from_file(os.fsencode(path))
    image = pyvips.Image.tiffload_source(
        source, access="sequential", unlimited=True, **page.load_options
    )
    gray = image.colourspace("b-w")[0]
    scaled = gray.resize(SIGNATURE_SIZE / gray.width, vscale=SIGNATURE_SIZE / gray.height)
    return scaled.numpy().astype(np.float32)
