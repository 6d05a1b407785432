"""Noise and blending on float arrays. Lengths are fractions of the picture's side."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Field = NDArray[np.floating[Any]]


def axis(count: int) -> Field:
    """The centres of `count` equal steps from 0 to 1."""
    return np.linspace(0.5 / count, 1 - 0.5 / count, count, dtype=np.float32)


def ramp(value: Field, start: float, end: float) -> Field:
    """Rise smoothly from 0 at `start` to 1 at `end`, which may be the smaller."""
    t = ((value - start) / (end - start)).clip(0, 1)
    return np.asarray(t * t * (3 - 2 * t), np.float32)


def mix(under: Field, over: Field, amount: Field | float) -> Field:
    return np.asarray(under + (over - under) * amount, np.float32)


def rgb(red: float, green: float, blue: float) -> Field:
    """A colour that broadcasts against (3, rows, columns) planes."""
    return np.array([red, green, blue], np.float32)[:, None, None]


@lru_cache(maxsize=256)
def _weights(count: int, cells: int) -> Field:
    """Gaussian interpolation from a lattice to `count` samples, keeping unit variance."""
    distance = axis(count)[:, None] * cells - np.arange(-1, cells + 2)
    weights = np.exp(-(distance**2)) * (abs(distance) < 3)
    return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True), np.float32)


def noise(rng: Generator, size: int, cells: tuple[int, int], octaves: int = 1) -> Field:
    """Smooth fractal noise of about unit variance, with (down, across) cells at its coarsest."""
    total = np.zeros((size, size), np.float32)
    for octave in range(octaves):
        down, across = (_weights(size, count << octave) for count in cells)
        lattice = rng.standard_normal((down.shape[1], across.shape[1]), np.float32)
        total += down @ (lattice * 0.55**octave) @ across.T
    return total
