"""The procedural pictures of the `demo` task."""

from typing import Literal

import numpy as np
import pytest

from unpaired.data.scenes import draw
from unpaired.data.scenes.terrain import landscape

Style = Literal["ink", "photo"]
both_styles = pytest.mark.parametrize("style", ["ink", "photo"])


@both_styles
@pytest.mark.parametrize("size", [16, 37, 128, 201])
@pytest.mark.filterwarnings("error")
def test_any_size_gives_a_writable_rgb_picture(style: Style, size: int) -> None:
    picture = draw(style, size, size)
    assert picture.shape == (size, size, 3)
    assert picture.dtype == np.uint8
    assert picture.flags.writeable and picture.flags.c_contiguous
    assert picture.std(axis=(0, 1)).min() > 10


@both_styles
def test_the_seed_decides_the_picture(style: Style) -> None:
    first, other, again = (draw(style, seed, 64) for seed in (1, 2, 1))
    assert np.array_equal(first, again)
    assert np.abs(first.astype(int) - other).mean() > 5


@pytest.mark.parametrize("seed", range(6))
def test_ink_is_warm_and_muted_where_photos_are_blue_and_vivid(seed: int) -> None:
    ink, photo = draw("ink", seed, 64), draw("photo", seed, 64)
    red, _, blue = np.median(ink[:16], axis=(0, 1))
    assert red > 220 and red > blue + 15
    red, _, blue = photo[:16].mean(axis=(0, 1))
    assert blue > red + 15
    assert np.ptp(photo, axis=2).mean() > 1.5 * np.ptp(ink, axis=2).mean()


def test_ridges_come_far_to_near_with_pines_rooted_on_them() -> None:
    size = 128
    ridges = landscape(np.random.default_rng(0), size)
    distances = [ridge.distance for ridge in ridges]
    assert distances == sorted(distances, reverse=True)
    assert any(ridge.pines for ridge in ridges)
    for ridge in ridges:
        for x, y, _ in ridge.pines:
            assert ridge.cover[int(y * size) - ridge.rows.start, round(x * size)] > 0.5


@pytest.mark.parametrize(
    ("style", "seed", "size", "named"),
    [("oil", 0, 64, "style"), ("ink", -1, 64, "seed"), ("ink", 0, 15, "size")],
)
def test_a_bad_argument_is_named(style: Style, seed: int, size: int, named: str) -> None:
    with pytest.raises(ValueError, match=named):
        draw(style, seed, size)
