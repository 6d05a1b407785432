"""Translating a picture piece by piece, with no seams.

Each tile is read with a margin of all that its pixels depend on, and normalised by statistics of
the whole picture. Those do not depend on the tiles, and so neither does the result.
"""

import math
from collections.abc import Callable, Iterator
from itertools import product

import torch
from torch import Tensor
from tqdm import tqdm

from ..nn.statistics import Estimate, statistics_from

ONE_PASS = 2_100_000  # pixels. It holds a frame of HD video.
TILE = 1024
CROP, MOST_CROPS, CROPS_AT_ONCE = 256, 96, 16
BORDER = 1 / 8  # of a crop, where padding distorts the statistics

Network = Callable[[Tensor], Tensor]


def tiled(
    network: Network, image: Tensor, estimate: Estimate, multiple: int, margin: int, tile: int
) -> Tensor:
    """Translate one 1×3×H×W image. Tiles begin at a `multiple`, and are up to `tile` px a side."""
    _measure(network, image, estimate, multiple)
    result = torch.empty_like(image)
    spans = [_spans(side, multiple, margin, tile) for side in image.shape[2:]]
    for (rows, read_rows, kept_rows), (columns, read_columns, kept_columns) in tqdm(
        list(product(*spans)), unit="tile", disable=None, leave=False, delay=2
    ):
        with statistics_from(estimate):
            translated = network(image[..., read_rows, read_columns])
        result[..., rows, columns] = translated[..., kept_rows, kept_columns]
    return result


def _spans(side: int, multiple: int, margin: int, tile: int) -> Iterator[tuple[slice, ...]]:
    """Along one axis: where each tile lies, what is read for it, and where it lies in that."""
    step = _rounded_up(side / math.ceil(side / tile), multiple)
    margin = _rounded_up(margin, multiple)
    for start in range(0, side, step):
        first = max(0, start - margin)
        kept = slice(start - first, start - first + step)
        yield slice(start, start + step), slice(first, start + step + margin), kept


def _measure(network: Network, image: Tensor, estimate: Estimate, multiple: int) -> None:
    """Show `estimate` the picture if it fits one pass, and otherwise crops from all over it."""
    with statistics_from((trial := Estimate()).seeing()):
        network(image[..., :1, :1])
    if not trial.layers:  # the generator reads no statistics
        return
    whole = image.shape[2] * image.shape[3] <= ONE_PASS
    for batch in [image] if whole else _crops(image, multiple):
        with statistics_from(estimate.seeing(0 if whole else BORDER)):
            network(batch)


def _crops(image: Tensor, multiple: int) -> Iterator[Tensor]:
    """Batches from a Fibonacci lattice, of which each batch covers the picture evenly too."""
    side, (height, width) = max(CROP, 2 * multiple), image.shape[2:]
    down, across = min(side, height), min(side, width)
    at_once = max(1, CROPS_AT_ONCE * CROP**2 // (down * across))
    batches = min(MOST_CROPS // CROPS_AT_ONCE, math.ceil(height * width / CROP**2 / CROPS_AT_ONCE))
    count, crops = batches * at_once, []
    for number in range(count):
        shares = (number + 0.5) / count, (number + 0.5) * (math.sqrt(5) - 1) / 2 % 1
        y, x = shares if height > width else shares[::-1]
        top, left = _centred(y, down, height), _centred(x, across, width)
        crops.append(image[..., top : top + down, left : left + across])
    return (torch.cat(crops[first::batches]) for first in range(batches))


def _centred(share: float, length: int, side: int) -> int:
    return min(max(0, round(share * side - length / 2)), side - length)


def _rounded_up(value: float, multiple: int) -> int:
    return math.ceil(value / multiple) * multiple
