"""What a metric is, and what it gives."""

from dataclasses import dataclass

from torch import Tensor, nn

from ..nn.extractors import Extractor


class Metric(nn.Module):
    """The base of `PairMetric` and `SetMetric`. It runs in float32, without gradients."""

    higher_is_better = False
    by_default = True
    """Whether it is computed when no metric is asked for by name."""
    fewest = 1
    """The fewest images for which it means anything."""
    label = "pixels"
    """What it looks at the images through."""


class PairMetric(Metric):
    """Compares each translation with its input. The score is the mean."""

    identical: float | None = None
    """Its value for any image and itself, if there is one. That spares the do-nothing row."""

    def forward(self, inputs: Tensor, translations: Tensor) -> Tensor:
        """A value for each pair, from two NCHW batches in [-1, 1]."""
        raise NotImplementedError


class SetMetric(Metric):
    """Compares the translations, as a set, with real images of the target domain."""

    fewest = 10

    def __init__(self, extractor: Extractor, *, by_default: bool = True) -> None:
        super().__init__()
        self.extractor, self.label, self.by_default = extractor, extractor.label, by_default

    def distance(self, translations: Tensor, real: Tensor) -> tuple[float, float | None]:
        """The score and perhaps its standard error, from two matrices of a row an image."""
        raise NotImplementedError


@dataclass(frozen=True)
class Score:
    """One metric's result, with all that is needed to tell whether another is comparable."""

    value: float | None
    spread: float | None
    """The standard error that comes from which images were drawn."""
    problem: str | None
    """Why there is no value."""
    higher_is_better: bool
    extractor: str
    size: int
    images: int
    real_images: int | None
    """None for a metric that does not look at them."""
