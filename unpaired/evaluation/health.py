"""The three ways in which a model fails outright, and may still score well."""

from enum import StrEnum

import numpy as np
import torch

from ..data.images import Pixels
from ..nn.likeness import correlation

LEAST_CHANGE = 3.0  # levels of 255, on average
LEAST_VARIETY = 0.25  # of that of the inputs or of the real images, whichever vary less
INVERSE = -0.3  # the correlation of brightness


class Fault(StrEnum):
    COPIES = "only copies its input"
    COLLAPSES = "collapses to nearly one image"
    INVERTS = "inverts light and dark"


class Variety:
    """How much a stream of images differ from each other: the RMS of each value's deviation."""

    def __init__(self) -> None:
        self.count, self.squares = 0, 0.0
        self.sum: Pixels = np.zeros(())

    def add(self, pixels: Pixels) -> None:
        self.count += len(pixels)
        self.sum = self.sum + pixels.sum(0, dtype=float)
        self.squares += np.square(pixels, dtype=np.float32).mean(dtype=float) * len(pixels)

    def __float__(self) -> float:
        if self.count < 2:
            return 0.0
        deviations = self.squares - np.square(self.sum).mean() / self.count
        return float(np.sqrt(max(0, deviations) / (self.count - 1)))


class Health:
    """Watches a stream of translations, with their inputs where those are known."""

    def __init__(self) -> None:
        self.inputs, self.translations = Variety(), Variety()
        self.changes: list[float] = []
        self.correlations: list[float] = []

    def add(self, inputs: Pixels | None, translations: Pixels) -> None:
        self.translations.add(translations)
        if inputs is not None:
            self.inputs.add(inputs)
            before, after = (torch.from_numpy(x.astype(np.float32)) for x in (inputs, translations))
            self.changes += (after - before).abs().mean((1, 2, 3)).tolist()
            self.correlations += correlation(before.mean(3), after.mean(3)).tolist()

    def faults(self, real: Variety) -> list[Fault]:
        usual = min((float(v) for v in (self.inputs, real) if v.count > 1), default=0)
        several, paired = self.translations.count > 1, bool(self.changes)
        found = {
            Fault.COPIES: paired and np.mean(self.changes) < LEAST_CHANGE,
            Fault.COLLAPSES: several and float(self.translations) < LEAST_VARIETY * usual,
            Fault.INVERTS: paired and np.mean(self.correlations) < INVERSE,
        }
        return [fault for fault, present in found.items() if present]
