"""The geometry both styles share: ridges that stand in a lake, and their pines."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from .fields import Field, axis, noise, ramp

HORIZON = 0.66
_TILT = 0.07  # How far up the picture the back of a ridge's ground lies from its front.


@dataclass(frozen=True)
class Ridge:
    """One ridge as the viewer sees it. The fields cover the picture's `rows` only."""

    distance: float  # 0 for the nearest ridge, 1 for the farthest
    rows: slice
    cover: Field  # opacity
    altitude: Field  # height above the water
    light: Field  # 0 in shade, 1 facing the sun
    below: Field  # distance down from the nearest skyline, the ridge's own spurs included
    pines: list[tuple[float, float, float]]  # x and y of the root, and height


def landscape(rng: Generator, size: int) -> list[Ridge]:
    """Four ridges from far to near: a range, a main peak, a headland and a near bank."""
    side = rng.choice([-1, 1])
    main, headland, bank = (0.5 + side * rng.uniform((0, -0.5, 0.25), (0.3, -0.3, 0.5))).tolist()
    plan = [  # distance, foot, height, centre, spread, peaks, pines
        (1.0, HORIZON + 0.04, rng.uniform(0.3, 0.44), 0.5, 0.55, 6, 0),
        (0.65, HORIZON + 0.09, rng.uniform(0.4, 0.54), main, rng.uniform(0.16, 0.32), 5, 0),
        (0.35, HORIZON + 0.17, rng.uniform(0.16, 0.4), headland, 0.16, 3, 9),
        (0.0, 1.07, rng.uniform(0.14, 0.23), bank, 0.14, 3, 3),
    ]
    return [
        _view(rng, _heights(rng, size, height, centre, spread, peaks), distance, foot, pines)
        for distance, foot, height, centre, spread, peaks, pines in plan
    ]


def _heights(
    rng: Generator, size: int, height: float, centre: float, spread: float, peaks: int
) -> Field:
    """A height map, front row first: a cluster of peaks, carved into spurs and gullies."""
    x = axis(size) + 0.014 * noise(rng, size, (9, 7), 3)
    z = axis(size)[:, None]
    mass = np.zeros((size, size), np.float32)
    for offset in np.linspace(-1, 1, peaks).tolist():
        across = x - centre - spread * (offset + rng.uniform(-0.2, 0.2))
        across /= rng.uniform(0.15, 0.25) + 0.2 * height
        back = rng.uniform(0.45, 0.85)
        radius = np.sqrt(across**2 + ((z - back) / back) ** 2 + 0.004)
        tall = rng.uniform(0.7, 1.15) * (1 - 0.35 * offset**2)
        mass = np.maximum(mass, tall * (1 - radius).clip(0) ** 1.15)
    gullies = np.zeros_like(mass)
    for cells, depth in (8, 0.11), (18, 0.06), (40, 0.028), (84, 0.011):
        gullies += depth * (abs(noise(rng, size, (cells * 2 // 3, cells))) - 0.5)
    return np.asarray(height * (1.15 * mass - gullies * np.sqrt(mass) - 0.01), np.float32)


def _view(rng: Generator, heights: Field, distance: float, foot: float, pines: int) -> Ridge:
    """Project a height map: each pixel shows the frontmost ground that rises up to it."""
    size = len(heights)
    columns = np.arange(size)
    ground = foot - _TILT * axis(size)[:, None]
    skyline = np.minimum.accumulate(np.where(heights > 0, ground - heights, foot), axis=0)
    crest = skyline[-1]
    rows = slice(max(0, int(crest.min() * size) - 1), min(size, int(foot * size) + 1))
    y = axis(size)[rows, None]

    row = np.ceil(skyline * size - 0.5).clip(0, size).astype(np.intp)
    counts = np.bincount((row * size + columns).ravel(), minlength=(size + 1) * size)
    hit = (size - counts.reshape(size + 1, size).cumsum(axis=0)[rows]).clip(0, size - 1)

    altitude = (ground[hit, 0] - y).clip(0)
    shore = ground[(heights > 0).argmax(axis=0), 0]
    cover = ((y - crest) * size + 0.5).clip(0, 1) * ((shore - y) * size + 0.5).clip(0, 1)
    cover *= crest < shore
    jump = -np.diff(hit, axis=0, prepend=hit[:1]) > 0.09 * size
    below = y - np.maximum(crest, np.maximum.accumulate(jump * y, axis=0))

    rise_z, rise_x = (np.asarray(rise)[hit, columns] * size for rise in np.gradient(heights))
    light = (0.75 * rise_x + 0.3 * rise_z + 0.45) / np.sqrt(1 + rise_x**2 + 2 * rise_z**2)

    land = np.flatnonzero(crest < foot - _TILT - 0.04)
    roots = land[(rng.random(pines) * len(land)).astype(int)] if len(land) else land
    tall = 0.24 - 0.52 * distance
    trees = [(x / size, float(crest[x]) + 0.012, tall * rng.uniform(0.55, 1.15)) for x in roots]
    return Ridge(distance, rows, cover, altitude, ramp(light, -0.25, 0.85), below.clip(0), trees)


def pine_mask(rng: Generator, ridge: Ridge, size: int, *, windswept: bool) -> Field:
    """Opacity of a ridge's pines: tapering spires, or a painter's leaning, flat-tiered trees."""
    image = Image.new("L", (2 * size, 2 * size))
    pen = ImageDraw.Draw(image)
    tiers = 5 if windswept else 8 if ridge.distance else 22
    for x, y, tall in (np.array(ridge.pines) * 2 * size).tolist():
        lean, bend = rng.normal(0, 0.14 if windswept else 0.01, 2) * tall
        up = np.linspace(0, 1, 24)
        trunk = np.stack([x + lean * up + 0.4 * bend * np.sin(5 * up), y - tall * up], axis=1)
        pen.line(trunk[:14].ravel().tolist(), 255, max(1, round(tall * 0.04)))
        pen.line(trunk[13:].ravel().tolist(), 255, max(1, round(tall * 0.02)))
        for step in np.linspace(10 if windswept else 4, 23, tiers).astype(int).tolist():
            tx, ty = trunk[step].tolist()
            for side in (-1, 1):
                reach = side * tall * rng.uniform(0.5, 1.1)
                reach *= 0.5 - step / 60 if windswept else 0.3 - step / 82
                droop = abs(reach) * rng.uniform(0.0, 0.4)
                if windswept:
                    pen.line([tx, ty, tx + reach, ty + droop], 230)
                    for along, dx, dy in rng.random((3 + int(abs(reach) * 1.2), 3)).tolist():
                        nx, ny = tx + reach * along, ty + droop * along
                        needle = [nx, ny, nx + (dx - 0.5) * tall * 0.12, ny - dy * tall * 0.07]
                        pen.line(needle, int(150 + 105 * dx))
                else:
                    bough = [tx, ty - tall * 0.06, tx + reach, ty + droop, tx, ty + tall * 0.01]
                    pen.polygon(bough, 255)
    return np.asarray(image.reduce(2), np.float32) / np.float32(255)
