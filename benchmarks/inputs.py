"""Seeded images to train on and to translate."""

from pathlib import Path

import numpy as np
from PIL import Image

from unpaired.data import scenes


def write_domains(root: Path, count: int = 24) -> Path:
    """trainA and trainB, of 600 px JPEGs."""
    for style, folder in (("ink", "trainA"), ("photo", "trainB")):
        (root / folder).mkdir(parents=True, exist_ok=True)
        for seed in range(count):
            image = Image.fromarray(scenes.draw(style, seed, 300))  # type: ignore[arg-type]
            image.resize((600, 600)).save(root / folder / f"{seed}.jpg", quality=92)
    return root


def write_mixed_sizes(domains: Path, folder: Path, count: int, sides: tuple[int, int]) -> Path:
    """JPEGs and PNGs in turn, whose width and height are each drawn from the range `sides`."""
    folder.mkdir(parents=True, exist_ok=True)
    random, originals = np.random.default_rng(0), sorted(domains.rglob("*.jpg"))
    for number in range(count):
        width, height = random.integers(*sides, size=2).tolist()
        with Image.open(originals[number % len(originals)]) as original:
            file = folder / f"{number}.{'png' if number % 2 else 'jpg'}"
            original.resize((width, height)).save(file, quality=92, compress_level=1)
    return folder
