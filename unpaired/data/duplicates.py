"""Detection of files that hold the same picture: identical, re-encoded or resized copies."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from .images import Pixels

THUMBNAIL_SIZE, COLOR_GRID_SIZE = 32, 4
DECODE_SIZE = 2 * THUMBNAIL_SIZE  # the smallest short side from which thumbnails are stable
# Tolerances in 8-bit levels. JPEG at quality 30, or halving the size, stays within them; adjacent
# MRI slices and different pages of text do not.
MAX_COLOR_ERROR, MAX_RMS_ERROR, MAX_PIXEL_ERROR = 6, 3, 14
MAX_GRADIENT_ERROR = 0.45  # relative to the gradients' norm, so blank images never match
# More near matches than this are a series of similar images, as from a fixed camera.
MAX_COPY_COUNT = 8
NEAR_GRADIENT_ERROR = 2 * MAX_GRADIENT_ERROR


def make_thumbnail(rgb: Pixels) -> Pixels:
    """Reduce a uint8 RGB image to the square that copies are compared by."""
    size = (THUMBNAIL_SIZE, THUMBNAIL_SIZE)
    return np.asarray(Image.fromarray(rgb).resize(size, Image.Resampling.BILINEAR))


class ThumbnailIndex:
    """Finds the files whose thumbnails differ from a query only by encoding artifacts."""

    def __init__(self, thumbnails: Mapping[Path, Pixels]) -> None:
        self._files = list(thumbnails)
        shape = (-1, THUMBNAIL_SIZE, THUMBNAIL_SIZE, 3)
        stack = np.array(list(thumbnails.values()), np.uint8).reshape(shape)
        self._colors, self._gray = _compute_features(stack)
        self._gradient_norms = _compute_gradient_norms(self._gray)

    def find_copies(self, thumbnail: Pixels) -> list[Path]:
        """Return the matching files, or none if more than `MAX_COPY_COUNT` nearly match."""
        colors, gray = _compute_features(thumbnail[None])
        if not (gradient_norm := _compute_gradient_norms(gray)[0]):
            return []
        indices = np.flatnonzero(np.abs(self._colors - colors).max(axis=1) <= MAX_COLOR_ERROR)
        errors = self._gray[indices] - gray
        is_close = np.einsum("nij,nij->n", errors, errors) <= (MAX_RMS_ERROR * THUMBNAIL_SIZE) ** 2
        indices, errors = indices[is_close], errors[is_close]
        norms = np.minimum(self._gradient_norms[indices], gradient_norm)
        gradient_errors = _compute_gradient_norms(errors)
        if (gradient_errors < NEAR_GRADIENT_ERROR * norms).sum() > MAX_COPY_COUNT:
            return []
        is_match = gradient_errors < MAX_GRADIENT_ERROR * norms
        is_match &= np.abs(errors).max(axis=(1, 2)) <= MAX_PIXEL_ERROR
        return [self._files[index] for index in indices[is_match]]


class CopyFinder:
    """Relates files with equal fingerprints, matching thumbnails, or paths equal up to the suffix.

    The relation is not made transitive, so the frames of a slow video do not merge into one group.
    """

    def __init__(
        self, fingerprints: Mapping[Path, str | None], thumbnails: Mapping[Path, Pixels]
    ) -> None:
        self._fingerprints, self._thumbnails = fingerprints, thumbnails
        self._index = ThumbnailIndex(thumbnails)
        self._matches: dict[Path, list[Path]] = {}
        self._groups: dict[str, list[Path]] = defaultdict(list)
        for file in fingerprints:
            for key in self._get_keys(file):
                self._groups[key].append(file)

    def find_copies(self, files: Iterable[Path]) -> set[Path]:
        """Return `files` and every copy of one of them."""
        copies: set[Path] = set()
        keys = set()
        for file in files:
            keys.update(self._get_keys(file))
            if file in self._thumbnails and file not in self._matches:
                self._matches[file] = self._index.find_copies(self._thumbnails[file])
            copies.update(self._matches.get(file, ()))
        return copies.union(*(self._groups[key] for key in keys))

    def select_distinct(self, files: Iterable[Path]) -> list[Path]:
        """Return, in order, the `files` that are not a copy of an earlier selection."""
        selected: list[Path] = []
        covered: set[Path] = set()
        for file in files:
            if file not in covered:
                selected.append(file)
                covered |= self.find_copies([file])
        return selected

    def get_content_key(self, file: Path) -> object:
        """Return a key that identical files share, and decoded files with identical pixels."""
        thumbnail = self._thumbnails.get(file)
        if thumbnail is None or (thumbnail == thumbnail[0, 0]).all():
            return self._fingerprints[file]
        return thumbnail.tobytes()

    def _get_keys(self, file: Path) -> list[str]:
        return list(filter(None, (str(file).rpartition(".")[0], self._fingerprints[file])))


def _compute_features(thumbnails: Pixels) -> tuple[Pixels, Pixels]:
    """Return the mean colors on a coarse grid, flattened, and the grayscale thumbnails."""
    count, grid, cell = len(thumbnails), COLOR_GRID_SIZE, THUMBNAIL_SIZE // COLOR_GRID_SIZE
    colors = thumbnails.reshape(count, grid, cell, grid, cell, 3).mean((2, 4), np.float32)
    return colors.reshape(count, grid * grid * 3), thumbnails @ np.full(3, 1 / 3, np.float32)


def _compute_gradient_norms(gray: Pixels) -> Pixels:
    rows, columns = np.diff(gray, axis=1), np.diff(gray, axis=2)
    return np.sqrt(np.square(rows).sum((1, 2)) + np.square(columns).sum((1, 2)))
