"""Scores beside those of doing nothing, for a model or for folders of its output."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tqdm import tqdm

from ..data.squares import WHOLE, squares
from ..inference.translator import Translator
from ..messages import UserError
from ..recipe.schema import View
from .health import Fault
from .metric import Score
from .scorer import Pair, Sample, Scorer


@dataclass(frozen=True)
class Evaluation:
    """Scores by metric."""

    translated: dict[str, Score]
    untranslated: dict[str, Score] | None
    """Those of the inputs themselves, if they are known. A model has to beat these."""
    faults: list[Fault]


class Bench:
    """Real images and inputs, measured once, against which any number of models are scored."""

    def __init__(
        self,
        scorer: Scorer,
        inputs: Sequence[Path],
        real: Sequence[Path],
        views: Sequence[View] = (WHOLE, WHOLE),
    ) -> None:
        self.scorer, self.inputs, self.real_files = scorer, inputs, real
        self.views = views

    @cached_property
    def real(self) -> Sample:
        batches = squares(self.real_files, self.scorer.size, self.scorer.batch, self.views[1])
        return self._sample(((None, x) for x in batches), len(self.real_files), "real images")

    @cached_property
    def untranslated(self) -> dict[str, Score] | None:
        if not self.inputs:
            return None
        batches = squares(self.inputs, self.scorer.size, self.scorer.batch, self.views[0])
        sample = self._sample(((x, x) for x in batches), len(self.inputs), "inputs")
        return self.scorer.scores(sample, self.real)

    def evaluate(self, batches: Iterable[Pair], count: int) -> Evaluation:
        sample = self._sample(batches, count, "translations")
        scores = self.scorer.scores(sample, self.real)
        if all(score.value is None for score in scores.values()):
            reasons = "".join(f"\n{name}: {score.problem}" for name, score in scores.items())
            raise UserError(f"No metric can be computed.{reasons}")
        faults = sample.health.faults(self.real.health.translations)
        return Evaluation(scores, self.untranslated, faults)

    def evaluate_model(self, model: Translator, reverse: bool) -> Evaluation:
        return self.evaluate(self.translations(model, reverse), len(self.inputs))

    def translations(self, model: Translator, reverse: bool = False) -> Iterator[Pair]:
        for inputs in squares(self.inputs, self.scorer.size, self.scorer.batch, self.views[0]):
            yield inputs, model.translate_pixels(inputs, reverse)

    def _sample(self, batches: Iterable[Pair], count: int, title: str) -> Sample:
        def counted() -> Iterator[Pair]:
            with tqdm(desc=title, total=count, unit="image", disable=None, leave=False) as bar:
                for pair in batches:
                    yield pair
                    bar.update(len(pair[1]))

        sample = self.scorer.sample(counted())
        if not sample.count:
            raise UserError(f"None of the {title} can be read.")
        return sample
