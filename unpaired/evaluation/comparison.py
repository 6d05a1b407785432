"""The outcome of judging several models on the same images."""

from dataclasses import dataclass

from ..data.images import Pixels
from .evaluation import Evaluation


@dataclass(frozen=True)
class Outcome:
    """How one model did."""

    name: str
    method: str
    seed: int
    evaluation: Evaluation
    parameters: int
    """Of all the generators in its file."""
    steps: int
    training_seconds: float
    progress: float
    """The share of its budget that its run has spent."""
    weights_step: int
    """Fewer than `steps`, if the run delivered an earlier model."""
    images_per_second: float
    """One image at a time, from pixels to pixels."""
    examples: Pixels


@dataclass(frozen=True)
class Comparison:
    title: str
    hardware: str
    groups: dict[str, list[Outcome]]
    """Models that differ only in their seed are one group."""
    example_names: list[str]
    examples: Pixels
    """The inputs of each outcome's examples."""

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for group in self.groups.values() for outcome in group]
