"""Which way the larger generator points."""

from pathlib import Path
from typing import Literal

import numpy as np

from unpaired.plugin import Domain, Parts, Recipe, say, scaled

SAMPLE, SIDE = 200, 128


def entropy(image: Path) -> float:
    """The Shannon entropy of an image's grey levels, in bits."""
    grey = scaled(image, SIDE) @ np.array([0.299, 0.587, 0.114])
    counts = np.bincount(grey.round().astype(int).ravel())
    shares = counts[counts > 0] / grey.size
    return float(-(shares * np.log2(shares)).sum())


class EntropyRule:
    """Swaps G and F if need be, so that the larger translates `toward` the source or the target.

    `auto` takes the domain whose images have the higher mean entropy.
    """

    def __init__(
        self, parts: Parts, *, toward: Literal["auto", "source", "target"] = "auto"
    ) -> None:
        self.parts, self.toward = parts, toward

    def __call__(self, recipe: Recipe, source: Domain, target: Domain) -> None:
        if recipe.train.start_from:  # that model has settled it
            return
        names, toward = recipe.data.names, self.toward
        if toward == "auto":
            bits = [
                np.mean([entropy(f) for f in domain.train[:SAMPLE]]) for domain in (source, target)
            ]
            say(f"Image entropy: {names[0]} {bits[0]:.2f} bits, {names[1]} {bits[1]:.2f} bits")
            toward = "source" if bits[0] > bits[1] else "target"
        small, large = sorted(
            (recipe.generators["F"], recipe.generators["G"]),
            key=lambda part: sum(
                p.numel() for p in self.parts.build("generators", part).parameters()
            ),
        )
        recipe.generators = (
            {"G": large, "F": small} if toward == "target" else {"G": small, "F": large}
        )
        recipe.rules["entropy"]["toward"] = toward
        say(f"The larger generator translates toward {names[toward == 'target']}, the {toward}.")
