"""Selecting and checking the image files that a split is drawn from."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from tqdm import tqdm

from ..messages import say
from ..threads import ahead
from .duplicates import DECODE_SIZE, ThumbnailIndex, make_thumbnail
from .images import ImageError, Pixels, read, size_of
from .scans import LARGE, scaled

SCROLL = 3  # times as long as wide
MAX_DECODED_COUNT = 2000  # of a larger selection, only SAMPLE_COUNT files are decoded
SAMPLE_COUNT = 200


def hash_name(name: str) -> bytes:
    """Return the sort key of a relative path. A split selects files in this order."""
    return hashlib.sha256(ascii(name).encode()).digest()


@dataclass
class ImageChecker:
    """Decodes files before a run, and keeps what the split needs to know about each.

    Large files are cached at `short_side`.
    """

    short_side: int
    thumbnails: dict[Path, Pixels] = field(default_factory=dict)
    scroll_lengths: dict[Path, int] = field(default_factory=dict)

    def select_readable(
        self, directory: Path, names: Iterable[str], max_count: int | None
    ) -> list[Path]:
        """Return up to `max_count` readable files, in an order that depends only on `names`."""
        files = [directory / name for name in sorted(names, key=hash_name)]
        sample = files if len(files[:max_count]) <= MAX_DECODED_COUNT else files[:SAMPLE_COUNT]
        results = tqdm(
            ahead(self._decode, sample), "Reading", len(sample), disable=None, leave=False, delay=3
        )
        readable = (self._record(*result) for result in results if result)
        return list(islice(chain(readable, files[len(sample) :]), max_count))

    def find_copies(self, files: Sequence[Path], originals: Sequence[Path]) -> set[Path]:
        """Return the `files` that are re-encoded or resized copies of one of `originals`."""
        index = ThumbnailIndex({x[0]: x[1] for x in ahead(self._decode, originals) if x})
        return {x[0] for x in ahead(self._decode, files) if x and index.find_copies(x[1])}

    def _decode(self, file: Path) -> tuple[Path, Pixels, int] | None:
        try:
            short, long = sorted(size_of(file))
            if short * long >= LARGE:
                rgb = scaled(file, self.short_side)
            else:
                rgb = read(file, short_side=DECODE_SIZE).rgb8
        except ImageError as error:
            say(f"Left out {error}")
            return None
        return file, make_thumbnail(rgb), long // short

    def _record(self, file: Path, thumbnail: Pixels, aspect_ratio: int) -> Path:
        self.thumbnails[file] = thumbnail
        if aspect_ratio >= SCROLL:
            self.scroll_lengths[file] = aspect_ratio
        return file
