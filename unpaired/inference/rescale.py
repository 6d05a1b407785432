"""Translating a large picture at the scale of training, and keeping its fine detail.

The picture is shrunk and translated. Around each pixel, the change is fitted as a linear function
of colour (the guided filter of He et al.), and those functions are applied to the full-size source.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

from .levels import to_floats, to_levels

BAND = 2**16  # pixels of the full-size picture that are worked on at once
STRIP, OVERLAP = 48, 5  # rows of the small picture that are fitted at once, and read around them
STIFFNESS = 1e-3  # colours that vary less than this keep their detail as it is


def at_scale(translate: Callable[[Tensor], Tensor], images: Tensor, short_side: int) -> Tensor:
    height, width = images.shape[2:]
    size = [round(side * short_side / min(height, width)) for side in (height, width)]
    # Preallocated: a list of small results would fragment the heap between the large temporaries.
    narrow = torch.empty_like(images[..., : size[1]], dtype=torch.float32)
    row_count = max(1, 16 * BAND // width)
    for band, output in zip(images.split(row_count, 2), narrow.split(row_count, 2), strict=True):
        output.copy_(_shrunk(to_floats(band), band.shape[2], size[1]))
    small = _shrunk(narrow, *size).clamp_(-1, 1)
    del narrow
    result = torch.empty_like(images)
    for rows, maps in _enlarged_maps(small, translate(small), height, width):
        change, *slopes = maps.split(3, dim=1)
        colours = to_floats(images[:, :, rows]).contiguous()
        for channel, slope in enumerate(slopes):
            change.addcmul_(slope, colours[:, channel, None])
        result[:, :, rows] = to_levels(change.add_(colours).clamp_(-1, 1), images.dtype)
    return result


def _enlarged_maps(
    source: Tensor, translation: Tensor, height: int, width: int
) -> Iterator[tuple[slice, Tensor]]:
    """Bicubic, band by band. Down the columns it is a matrix product, which is far quicker."""
    count, step = source.shape[2], max(1, BAND // width)
    for top in range(0, count, STRIP):
        near = slice(max(0, top - OVERLAP), top + STRIP + OVERLAP)
        maps = _colour_maps(source[:, :, near].contiguous(), translation[:, :, near].contiguous())
        maps = F.interpolate(maps, (maps.shape[2], width), mode="bicubic", antialias=True)
        end = min(count, top + STRIP) * height // count
        for start in range(top * height // count, end, step):
            rows = slice(start, min(start + step, end))
            places = (torch.arange(start, rows.stop) + 0.5) * count / height - 0.5 - near.start
            first, last = max(0, int(places[0]) - 1), min(maps.shape[2], int(places[-1]) + 3)
            weights = _cubic(places[:, None] - torch.arange(first, last)).to(maps.device)
            yield rows, weights @ maps[:, :, first:last]


def _cubic(distances: Tensor) -> Tensor:
    """Rows of Catmull-Rom weights."""
    x = distances.abs().clamp_(max=2)
    weights = torch.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)
    return weights / weights.sum(1, keepdim=True)


def _colour_maps(source: Tensor, translation: Tensor) -> Tensor:
    """Twelve channels: the offset of the change, then its slope in red, in green and in blue."""

    def covariance(other: Tensor) -> Tensor:
        products = _local(source[:, :, None] * other[:, None])
        return products - _local(source)[:, :, None] * _local(other)[:, None]

    change, spread = translation - source, covariance(source)
    spread.diagonal(dim1=1, dim2=2).add_(STIFFNESS)
    # Cramer's rule, as a general solver is slow on millions of small systems.
    cofactors = torch.linalg.cross(spread.roll(-1, 1), spread.roll(-2, 1), dim=2)
    inverse = cofactors / (cofactors[:, :1] * spread[:, :1]).sum(2, keepdim=True)
    slopes = _local((inverse[:, :, :, None] * covariance(change)[:, None]).sum(2))
    offset = change - (slopes * source[:, :, None]).sum(1)
    return torch.cat([offset, slopes.flatten(1, 2)], dim=1)


def _local(x: Tensor) -> Tensor:
    """The mean of each 3×3 window."""
    y = F.pad(x.flatten(0, -3), [1] * 4, "replicate")
    y = y[:, :-2] + y[:, 1:-1] + y[:, 2:]
    return ((y[..., :-2] + y[..., 1:-1] + y[..., 2:]) / 9).view(x.shape)


def _shrunk(x: Tensor, height: int, width: int) -> Tensor:
    return F.interpolate(x, (height, width), mode="bicubic", antialias=True)
