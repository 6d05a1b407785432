"""Cached copies of a domain in which a function has been applied to each image."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from tqdm import tqdm

from ..files import cache_folder, fingerprints, made_once
from ..messages import say
from ..recipe.schema import Data
from ..threads import ahead
from .directory_scan import get_suffix, scan_directory
from .folders import Folders
from .formats import IMAGE_SUFFIXES
from .image_checker import hash_name
from .images import ImageError, Picture, Pixels, read
from .split import HELD_OUT_MOST, VALIDATION_MOST
from .split_names import group_by_split
from .writing import write

HEADROOM = 1.25  # for unreadable files, and for files that are added before a run resumes


def convert_images(
    directories: Folders,
    name: str,
    load_converter: Callable[[], Callable[[Pixels], Pixels]],
    short_side: int,
    data: Data | None = None,
) -> Folders:
    """Convert each image, read as 8-bit RGB at `short_side`, and return the cached directories.

    The cache key is `name` and the images' content. `load_converter` is called only on a cache
    miss. With `data`, images that its split cannot select are skipped.
    """
    load_converter = cache(load_converter)

    def convert_directory(directory: Path, max_count: int | None) -> Path:
        files = _select_files(directory, max_count, with_annotations=data is None)
        hashes = fingerprints([directory / file for file in files]).values()
        key = hashlib.sha256(ascii(list(zip(files, hashes, strict=True))).encode()).hexdigest()

        def write_images(output_directory: Path) -> None:
            convert = load_converter()

            def write_image(file: str) -> None:
                try:
                    rgb = read(directory / file, short_side=short_side).rgb8
                    write(Picture(convert(rgb)), output_directory / f"{file}.png")
                except ImageError as error:
                    say(f"Left out {error}")

            label = f"Computing {name} of {directory.name}"
            interval = 0.25 if sys.stderr.isatty() else 15  # seconds; a log keeps every update
            results = ahead(write_image, files)
            list(tqdm(results, label, len(files), unit="image", mininterval=interval))

        return made_once(cache_folder() / "data" / f"{name}-{key[:16]}", write_images)

    train_count = test_count = None
    if data and data.train_images:
        train_count = data.train_images + max(VALIDATION_MOST, data.validation_images or 0)
        train_count += max(HELD_OUT_MOST, data.test_images or 0)
        test_count = data.test_images or None
    train, test, validation = directories
    return Folders(
        convert_directory(train, train_count),
        test and convert_directory(test, test_count),
        validation and convert_directory(validation, train_count),
    )


def _select_files(directory: Path, max_count: int | None, *, with_annotations: bool) -> list[str]:
    """Return the sorted images, or of each split the first `max_count` with some headroom."""
    scan = scan_directory(directory)
    scan.report_skipped()
    selected = [x for x in scan.annotations if with_annotations and get_suffix(x) in IMAGE_SUFFIXES]
    for files in group_by_split(scan.images).values():
        in_split_order = sorted(files, key=lambda file: hash_name(f"{file}.png"))
        selected += in_split_order[: max_count and int(HEADROOM * max_count) + 1]
    return sorted(selected)
