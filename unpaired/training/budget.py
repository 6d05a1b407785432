"""How long a run is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..recipe.schema import Recipe
from .checkpoints import Position


@dataclass(frozen=True)
class Budget:
    """A total of one of the counts in a `Position`."""

    unit: Literal["step", "seconds", "images"]
    total: float
    batch: int
    raised_at: Position = field(default_factory=Position)
    """Where the run last finished, if it was then given more. The rate's schedule begins there."""

    @classmethod
    def of(cls, recipe: Recipe, images: Sequence[int]) -> "Budget":
        """An epoch is one pass over the larger of the domains, which hold `images` each."""
        train, batch = recipe.train, recipe.data.batch
        if train.epochs:
            return cls("images", train.epochs * max(images), batch)
        if train.minutes:
            return cls("seconds", 60 * train.minutes, batch)
        return cls("step", train.steps or 0, batch)

    def left(self, position: Position) -> float:
        return max(0, self.total - getattr(position, self.unit))

    def steps_left(self, position: Position) -> int | None:
        """None if the clock decides."""
        each = {"step": 1, "images": self.batch}.get(self.unit)
        return each and math.ceil(self.left(position) / each)

    def progress(self, position: Position) -> float:
        return min(1, getattr(position, self.unit) / self.total) if self.total else 1

    @property
    def schedule_start(self) -> Position:
        """`raised_at`, or the start of the run if the total is no longer above `raised_at`."""
        return self.raised_at if self.progress(self.raised_at) < 1 else Position()

    def scheduled(self, position: Position) -> float:
        """The progress through the rate's schedule."""
        first = self.progress(self.schedule_start)
        return max(0, self.progress(position) - first) / (1 - first) if self.total else 1
