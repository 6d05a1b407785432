"""Procedural mountain landscapes in two styles, for the `demo` task."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from . import ink, photo
from .terrain import landscape

__all__ = ["draw"]

MIN_SIZE = 16
_MIN_CANVAS = 128  # Smaller pictures are shrunk from this, so that thin lines do not alias.
_PAINTERS = {"ink": ink.paint, "photo": photo.paint}


def draw(style: Literal["ink", "photo"], seed: int, size: int = 256) -> NDArray[np.uint8]:
    """Draw a (size, size, 3) RGB picture.

    The seed alone fixes the layout, in both styles: use disjoint seeds for unpaired sets.
    """
    if style not in _PAINTERS:
        raise ValueError(f"style must be 'ink' or 'photo', got {style!r}")
    if size < MIN_SIZE:
        raise ValueError(f"size must be at least {MIN_SIZE}, got {size}")
    if seed < 0:
        raise ValueError(f"seed must not be negative, got {seed}")
    rng = np.random.default_rng(seed)
    canvas = max(size, _MIN_CANVAS)
    planes = _PAINTERS[style](rng, landscape(rng, canvas), canvas)
    pixels = (planes.clip(0, 1) * 255 + 0.5).astype(np.uint8).transpose(1, 2, 0)
    return np.array(Image.fromarray(pixels).resize((size, size), Image.Resampling.LANCZOS))
