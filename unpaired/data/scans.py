"""Images at the scale of training. A large file is decoded once, into a bounded cache on disk."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..files import atomic, cache_folder
from ..messages import UserError
from ..recipe.schema import View
from .decoders import DECODER_VERSION, Version1Path
from .images import Pixels, from_array, read, size_of

LARGE = 8_000_000  # pixels
SMALLEST_COPY = 640  # short side. One copy then serves every method and preview at the usual sizes.
BOUND, USUAL_GB = "UNPAIRED_SCAN_CACHE_GB", 20


def viewed(path: Path, size: int, view: View) -> Pixels:
    """The part of an image from which squares of `size` px are cut, as uint8 RGB."""
    image = scaled(path, view.short_side(size))
    rows, columns = (min(round(view.margin * n), (n - size) // 2) for n in image.shape[:2])
    return image[rows : -rows or None, columns : -columns or None]


def scaled(path: Path, short_side: int) -> Pixels:
    """The same pixels whether or not the cache has them. From it, they may be a memory map."""
    width, height = size_of(path)
    if width * height < LARGE:
        return read(path, short_side=short_side).rgb8
    side = max(SMALLEST_COPY, short_side)
    copy = _copy(path, side)
    return copy if side == short_side else from_array(copy, short_side).rgb


def _copy(path: Path, side: int) -> Pixels:
    status = path.stat()
    version = 1 if isinstance(path, Version1Path) else DECODER_VERSION
    key = ascii([str(path.resolve()), status.st_size, status.st_mtime_ns, side, version])
    file = cache_folder() / "scans" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npy"
    with suppress(OSError):
        os.utime(file)  # the least recently used go first
    with suppress(OSError, ValueError, EOFError):
        return np.load(file, mmap_mode="r")
    image = read(path, short_side=side).rgb8
    with suppress(OSError):  # a cache that is full or read-only costs only time
        if _make_room(file.parent, image.nbytes):
            with atomic(file) as partial, partial.open("wb") as stream:
                np.save(stream, image)
    return image


def _make_room(folder: Path, needed: int) -> bool:
    try:
        room = float(os.environ.get(BOUND, USUAL_GB)) * 1e9 - needed
    except ValueError:
        raise UserError(f"{BOUND} is a number of gigabytes, not {os.environ[BOUND]!r}.") from None
    if room < 0:
        return False
    files = {file: file.stat() for file in folder.glob("*.npy")}
    for file in sorted(files, key=lambda file: -files[file].st_mtime_ns):
        room -= files[file].st_size
        if room < 0:
            file.unlink(missing_ok=True)
    return True
