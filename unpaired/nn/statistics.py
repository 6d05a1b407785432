"""Layers that read a picture's statistics can be given others, such as those of a tile's whole.

A layer is known by its place in the order of a forward pass.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import Any

import torch
from torch import Tensor

Moments = tuple[Tensor, Tensor]  # each channel's mean and variance, in float32
Source = Callable[[int, Tensor], Moments]  # from a layer's place and its input

_given: ContextVar[Callable[[Tensor], Moments] | None] = ContextVar("statistics", default=None)


@contextmanager
def statistics_from(source: Source) -> Iterator[None]:
    """For one forward pass."""
    places = count()
    token = _given.set(lambda x: source(next(places), x))
    try:
        yield
    finally:
        _given.reset(token)


def given_moments(x: Tensor) -> Moments | None:
    given = None if torch.compiler.is_compiling() else _given.get()
    return given(x) if given else None


def image_mean(x: Tensor) -> Tensor:
    """Each channel's mean over its picture: over the whole one, if `x` is a tile."""
    if given := given_moments(x):
        return given[0].view(1, -1, 1, 1)
    return x.mean((2, 3), keepdim=True)


def image_moments(x: Tensor) -> Moments:
    """Likewise its mean and its variance, in float32."""
    if given := given_moments(x):
        return given[0].view(1, -1, 1, 1), given[1].view(1, -1, 1, 1)
    return _Moments.apply(x)


class _Moments(torch.autograd.Function):
    """Its gradient takes one pass in the layout of `x`, where autograd's takes five in float32."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Moments:
        mean = x.mean((2, 3), keepdim=True, dtype=torch.promote_types(x.dtype, torch.float32))
        context.save_for_backward(x, mean)
        return mean, (x - mean).square_().mean((2, 3), keepdim=True)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        (x, mean), (of_mean, of_variance) = context.saved_tensors, gradients
        pixels = x.shape[2] * x.shape[3]
        slope = 2 * of_variance / pixels
        return (x * slope.to(x.dtype)).add_((of_mean / pixels - slope * mean).to(x.dtype))


def moments(x: Tensor) -> Moments:
    """Over a whole batch. `mean` adds in a tree, and is quicker than `var_mean` on the CPU."""
    mean = x.mean((0, 2, 3), keepdim=True, dtype=torch.float32)
    return mean.flatten(), (x - mean).square_().mean((0, 2, 3))


class Estimate:
    """Each layer's statistics over the batches seen. The newest has a share of at `least`."""

    def __init__(self, least: float = 0) -> None:
        self.least, self.seen = least, 0
        self.layers: dict[int, Moments] = {}

    def __call__(self, place: int, x: Tensor) -> Moments:
        return self.layers[place]

    def seeing(self, border: float = 0) -> Source:
        """A source for one more batch, which blends in each input less a `border` of its side."""
        self.seen += 1
        share = max(self.least, 1 / self.seen)

        def blend(place: int, x: Tensor) -> Moments:
            rows, columns = (int(border * side) for side in x.shape[2:])
            mean, variance = moments(x[..., rows : -rows or None, columns : -columns or None])
            if share < 1:
                old_mean, old_variance = self.layers[place]
                between = share * (1 - share) * (mean - old_mean).square()
                mean = old_mean.lerp(mean, share)
                variance = old_variance.lerp(variance, share) + between
            self.layers[place] = mean, variance
            return mean, variance

        return blend
