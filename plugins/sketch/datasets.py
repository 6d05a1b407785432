"""Datasets that convert photos to drawings, as there is no open set of landscape sketches."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from unpaired.plugin import (
    Download,
    Folder,
    Folders,
    ImageError,
    Pixels,
    WeightsDownload,
    convert_images,
    find_images,
    read,
    say,
    weights_of,
)

from .rendering import DETECTION_SIZE, DRAWING_SIZE, render_contours, render_stipple


class Drawings(Folder):
    """A `folder` of photos, filtered by a difference of Gaussians. Drawings are used as they are.

    Runs that were started on this dataset resume on it, so its pixels must not change.
    """

    def folders(self) -> Folders:
        directories = super().folders()
        if contains_drawings(directories.train):
            return directories
        report_conversion_once(directories.train)
        return self.convert_photos(directories)

    def convert_photos(self, directories: Folders) -> Folders:
        return convert_images(directories, "drawings", lambda: render_stipple, DRAWING_SIZE)


class Contours(Drawings):
    """A `folder` of photos, traced by the edge detector TEED. Drawings are used as they are."""

    @cached_property
    def downloads(self) -> tuple[Download, ...]:  # type: ignore[override]
        """The photos' archive, and TEED's weights unless `path` already contains drawings."""
        if not self.archives and contains_drawings(self.path):
            return ()
        return *self.archives, self.get_weights()

    def get_weights(self) -> WeightsDownload:
        return weights_of(self.parts.edges("teed"), self.parts.registry)["teed"]

    def convert_photos(self, directories: Folders) -> Folders:
        data = self.parts.recipe.data
        return convert_images(directories, "contours", self.load_renderer, DETECTION_SIZE, data)

    def load_renderer(self) -> Callable[[Pixels], Pixels]:
        detector = self.parts.edges("teed")
        detector.load(self.get_weights().verified()[0])
        return partial(render_contours, detector)


@cache
def report_conversion_once(directory: Path) -> None:
    say(
        f"The drawings are computed from the photos in {directory}; no artist drew them. "
        "To train on real drawings, pass --target DIR."
    )


def contains_drawings(directory: Path) -> bool:
    """Return whether at least half of about 16 sampled images are bright and nearly gray."""
    names, votes = find_images(directory), []
    for name in names[:: max(1, len(names) // 16)]:
        try:
            rgb = read(directory / name, short_side=64).rgb8
        except ImageError:
            continue
        votes.append(np.median(rgb) > 190 and np.ptp(rgb, axis=2).mean() < 12)
    return bool(sum(votes) >= len(votes) / 2)
