"""Differentiable augmentation (Zhao et al. 2020), with random values for each image.

Applied to all that a discriminator sees, it keeps it from learning a few images by heart, and the
generator from fooling it with patterns that depend on the grid of pixels.
"""

from collections.abc import Iterable
from typing import Literal

import torch
from torch import Tensor

Augmentation = Literal["shift", "zoom", "colour", "cutout"]


def augment(images: Tensor, steps: Iterable[Augmentation]) -> Tensor:
    for step in steps:
        images = {"shift": _shift, "zoom": _zoom, "colour": _colour, "cutout": _cutout}[step](
            images
        )
    return images


def _uniform(images: Tensor, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(len(images), 1, 1, 1, device=images.device)


def _shift(images: Tensor) -> Tensor:
    """By whole pixels, up to a sixteenth of the side. The edge is mirrored."""
    for axis in (2, 3):
        side = images.shape[axis]
        moved = _places(images, axis) + _uniform(images, -side / 16, side / 16).round().long()
        mirrored = side - 1 - (side - 1 - moved.abs()).abs()
        images = images.gather(axis, mirrored.expand_as(images))
    return images


def _zoom(images: Tensor) -> Tensor:
    """Into a part of the picture, by up to a quarter.

    Bilinear, one axis at a time: on MPS, torch 2.11 has no backward pass for `grid_sample`.
    """
    scale = _uniform(images, 0.8, 1)
    for axis in (3, 2):
        size = images.shape[axis]
        offset = _uniform(images, 0, size) * (1 - scale)
        coordinates = ((_places(images, axis) + 0.5) * scale + offset - 0.5).clamp(0, size - 1)
        lower, upper = (
            images.gather(axis, index.long().expand_as(images))
            for index in (coordinates.floor(), coordinates.ceil())
        )
        images = lower.lerp(upper, coordinates.frac().to(images.dtype))
    return images


def _colour(images: Tensor) -> Tensor:
    """Saturation, contrast and brightness."""
    images = images.mean(1, keepdim=True).lerp(images, _uniform(images, 0, 2))
    images = images.mean((1, 2, 3), keepdim=True).lerp(images, _uniform(images, 0.5, 1.5))
    return images + _uniform(images, -0.5, 0.5)


def _cutout(images: Tensor) -> Tensor:
    """A grey rectangle of half the side."""
    rows, columns = (
        (_places(images, axis) / images.shape[axis] - _uniform(images, 0, 1)).abs() < 0.25
        for axis in (2, 3)
    )
    return images * ~(rows & columns)


def _places(images: Tensor, axis: int) -> Tensor:
    places = torch.arange(images.shape[axis], device=images.device)
    return places[:, None] if axis == 2 else places
