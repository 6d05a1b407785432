"""Daylight photographs: sunlit rock and forest under a blue sky, mirrored in a lake."""

import numpy as np
from numpy.random import Generator

from .fields import Field, axis, mix, noise, ramp, rgb
from .terrain import HORIZON, Ridge, pine_mask


def paint(rng: Generator, ridges: list[Ridge], size: int) -> Field:
    """Render the ridges, as (3, size, size) planes."""
    haze = mix(rgb(0.66, 0.79, 0.93), rgb(0.74, 0.83, 0.9), rng.random())
    forest = mix(rgb(0.2, 0.36, 0.15), rgb(0.36, 0.43, 0.15), rng.random())
    patches = noise(rng, size, (12, 12), 3)
    grain = noise(rng, size, (150, 170))
    picture = _sky(rng, size, haze)
    mirror = picture[:, abs(2 * int(HORIZON * size) - np.arange(size)).clip(0, size - 1)]
    water = np.broadcast_to(axis(size)[:, None] > HORIZON, (size, size)).astype(np.float32)
    for ridge in ridges:
        rows = ridge.rows
        colour = _surface(ridge, forest, haze, patches[rows], grain[rows])
        picture[:, rows] = mix(picture[:, rows], colour, ridge.cover)
        water[rows] *= 1 - ridge.cover
        if ridge.distance:
            _reflect(mirror, ridge, colour)
        if ridge.pines:
            pines = pine_mask(rng, ridge, size, windswept=False)
            needles = mix(forest * (0.4 + 0.13 * grain), haze, 0.35 * ridge.distance)
            picture = mix(picture, needles, pines)
            water *= 1 - pines
    return mix(picture, _lake(rng, mirror), water)


def _sky(rng: Generator, size: int, haze: Field) -> Field:
    """A blue gradient with clouds, lit from above."""
    y = axis(size)[:, None]
    zenith = mix(rgb(0.17, 0.4, 0.78), rgb(0.27, 0.54, 0.85), rng.random())
    sky = mix(zenith, haze + 0.07, ramp(y, -0.2, HORIZON))
    vapour = noise(rng, size, (7, 4), 6) + rng.uniform(-0.6, 0.2)
    underside = ramp(np.roll(vapour, size // 40, axis=0) - 0.6 * vapour, -0.2, 1.5)
    cloud = mix(rgb(1, 0.99, 0.98), rgb(0.76, 0.81, 0.89), underside * ramp(y, 0.02, 0.08))
    return mix(sky, cloud, 0.95 * ramp(vapour, 0, 1.4) * ramp(y, HORIZON, 0.3))


def _surface(ridge: Ridge, forest: Field, haze: Field, patches: Field, grain: Field) -> Field:
    """Forest, rock and snow by altitude, lit by a warm sun and a blue sky, seen through haze."""
    level = ridge.altitude + 0.03 * patches + 0.012 * grain + 0.08 * ridge.distance
    trees = forest * (1 + 0.2 * grain + 0.07 * patches)
    rock = rgb(0.58, 0.56, 0.52) * (1 + 0.07 * grain)
    ground = mix(trees, rock, ramp(level, 0.21, 0.28))
    ground = mix(ground, rgb(0.95, 0.96, 1), ramp(level - 0.1 * ridge.light, 0.35, 0.38))
    ground = mix(ground, rock, 0.7 * ramp(ridge.altitude, 0.007, 0.001))
    lit = ground * mix(rgb(0.26, 0.34, 0.48), rgb(1.2, 1.13, 1), ridge.light)
    air = ridge.distance**2 * (0.5 + 0.22 * ramp(ridge.altitude, 0.25, 0))
    return mix(lit, haze * rgb(0.85, 0.92, 1), air)


def _reflect(mirror: Field, ridge: Ridge, colour: Field) -> None:
    """Paint a ridge upside down below its foot."""
    size = mirror.shape[1]
    waterline = ridge.rows.stop - round(0.03 * size)
    source = 2 * waterline - np.arange(size) - ridge.rows.start
    seen = (source >= 0) & (source < len(ridge.cover))
    mirror[:, seen] = mix(mirror[:, seen], colour[:, source[seen]], ridge.cover[source[seen]])


def _lake(rng: Generator, mirror: Field) -> Field:
    """Ripple and tint the mirror image."""
    size = mirror.shape[1]
    waves = noise(rng, size, (170, 16))
    near = ramp(axis(size)[:, None], HORIZON - 0.1, 1)
    columns = (np.arange(size) + 0.008 * size * waves * near).round().astype(int).clip(0, size - 1)
    rippled = mirror[:, np.arange(size)[:, None], columns]
    return mix(rippled, rgb(0.12, 0.35, 0.54), 0.22 + 0.25 * near + 0.035 * waves)
