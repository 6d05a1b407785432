"""Features on disk, a small file for each image, named after its pixels."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..data.images import Pixels
from ..files import atomic, cache_folder


class FeatureCache:
    """One extractor's features. A damaged file or a read-only cache costs only time."""

    def __init__(self, *identity: str) -> None:
        name = hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
        self.folder = cache_folder() / "features" / name

    def features(self, pixels: Pixels, extract: Callable[[Pixels], Pixels]) -> Pixels:
        files = [self.folder / f"{hashlib.sha256(x.tobytes()).hexdigest()}.npy" for x in pixels]
        rows = {index: row for index, file in enumerate(files) if (row := _read(file)) is not None}
        if new := [index for index in range(len(files)) if index not in rows]:
            for index, row in zip(new, extract(pixels[new]), strict=True):
                rows[index] = row
                with (
                    suppress(OSError),
                    atomic(files[index], durable=False) as partial,
                    partial.open("wb") as file,
                ):
                    np.save(file, row)
        return np.stack([rows[index] for index in range(len(files))])


def _read(file: Path) -> Pixels | None:
    try:
        return np.load(file)
    except (OSError, ValueError, EOFError):
        return None
