"""Shan shui: washes and brush lines on rice paper, with sky, mist and water left blank."""

import numpy as np
from numpy.random import Generator

from .fields import Field, axis, mix, noise, ramp, rgb
from .terrain import HORIZON, Ridge, pine_mask


def paint(rng: Generator, ridges: list[Ridge], size: int) -> Field:
    """Paint the ridges, as (3, size, size) planes."""
    blotch = noise(rng, size, (7, 6), 4)
    bristle = noise(rng, size, (30, 130))
    grain = noise(rng, size, (130, 130))
    ink = _ripples(rng, size)
    for ridge in ridges:
        rows = ridge.rows
        blotch = blotch[::-1]
        tone = _brushwork(ridge, blotch[rows], bristle[rows], grain[rows])
        ink[rows] = mix(ink[rows], tone, ridge.cover * ramp(ridge.altitude, -0.01, 0.03))
        if ridge.pines:
            pines = pine_mask(rng, ridge, size, windswept=True)
            ink += (1 - ink) * pines * (0.97 - 0.5 * ridge.distance)
    paper = rgb(0.94, 0.905, 0.83) + rng.uniform(-0.015, 0.015) + 0.005 * (grain + blotch)
    picture = mix(paper, rgb(0.07, 0.075, 0.085), (ink * (1 + 0.035 * grain)).clip(0, 1))
    _stamp_seal(rng, picture, ink)
    return picture


def _brushwork(ridge: Ridge, blotch: Field, bristle: Field, grain: Field) -> Field:
    """Ink density on one ridge: a wash, texture strokes, moss dots and an outline."""
    near = 1 - ridge.distance
    shade = 1 - ridge.light
    top = max(float(ridge.altitude[ridge.cover > 0].max(initial=0)), 0.01)
    clear = ramp(ridge.altitude / top + 0.08 * blotch + 0.35 * near**2, 0.08, 0.72)
    wash = 0.2 + 0.45 * np.exp(-ridge.below / 0.06) + 0.4 * shade + 0.08 * blotch
    strokes = ramp(bristle + 2.2 * shade, 1.3, 2.8) * 0.35
    moss = ramp(grain + 0.5 * blotch - 30 * ridge.below, 0.9, 1.4) * 0.6
    outline = ramp(ridge.below / (0.009 + 0.003 * blotch).clip(0.003), 1.3, 0.4) * 0.65
    detail = (strokes + moss + outline) * min(1, 2.6 * near + 0.08)
    tone = wash * (0.36 + 0.64 * near**0.5) * clear
    return mix(tone, np.ones_like(tone), (detail * clear**0.6).clip(0, 0.92))


def _ripples(rng: Generator, size: int) -> Field:
    """A few pale level strokes that stand for the lake."""
    strokes = ramp(noise(rng, size, (190, 12)), 0.7, 2.0) * ramp(noise(rng, size, (5, 3)), -0.5, 1)
    return 0.3 * strokes * ramp(axis(size)[:, None], HORIZON + 0.05, HORIZON + 0.16)


def _stamp_seal(rng: Generator, picture: Field, ink: Field) -> None:
    """Stamp a red seal in the emptier top corner."""
    size = len(ink)
    side, margin = round(0.06 * size), round(0.06 * size)
    corner = size // 4
    left_is_emptier = ink[:corner, :corner].sum() < ink[:corner, -corner:].sum()
    left = margin if left_is_emptier else size - margin - side
    glyph = np.ones((7, 7), np.float32)
    glyph[1:6:2, 1:6] = rng.random((3, 5)) < 0.3
    glyph[1:6, 1:6:2] *= rng.random((5, 3)) < 0.6
    cell = (axis(side) * 7).astype(int)
    patch = picture[:, margin : margin + side, left : left + side]
    patch[:] = mix(patch, rgb(0.72, 0.15, 0.11), 0.3 + 0.6 * glyph[cell][:, cell])
