"""Scoring the model on the validation images, as often as a tenth of the run's time allows."""

import time
from collections.abc import Sequence
from dataclasses import asdict

from ..data.split import Domain
from ..evaluation.evaluation import Bench
from ..evaluation.pairs import STRUCTURE
from ..evaluation.scorer import Sample, Scorer
from ..hardware import out_of_memory
from ..inference.translator import Translator
from ..messages import UserError, say
from ..recipe.parts import Parts
from .budget import Budget
from .checkpoints import Position
from .log import Log
from .selection import Result

SHARE, MOST = 0.09, 20  # of the time, with a margin for misjudging it; validations in a run
SHORTEST_RUN = 120  # seconds. In less, loading the metric would use up the share.


class Validation:
    def __init__(
        self, parts: Parts, domains: Sequence[Domain], model: Translator, budget: Budget, log: Log
    ) -> None:
        self.parts, self.model, self.budget, self.log = parts, model, budget, log
        self.inputs, self.real_files = (domain.validation for domain in domains)
        self.results = [Result(**row) for row in log.rows()]
        self.off = "" if self.inputs else "no images were set aside for it"
        """Why there is no validation, if there is none."""
        self.spent = sum(result.cost for result in self.results)
        self.bench: Bench | None = None
        self.real: Sample | None = None
        self.cost = 0.0

    def due(self, at: Position) -> bool:
        """Spread over the rest of the run as many as fit, counting one at its end."""
        if self.off:
            return False
        if every := self.parts.recipe.train.validate_every:
            return at.step % every == 0
        progress = self.budget.progress(at)
        if progress < 1 / MOST or at.seconds / progress < SHORTEST_RUN:
            return False
        if not self.bench:
            return True
        since = 0.0
        if self.results:
            step, seconds = self.results[-1].step, self.results[-1].seconds
            since = self.budget.progress(Position(step, seconds, at.images * step // at.step))
        fit = (SHARE * at.seconds / progress - self.spent) // self.cost - (self.real is None)
        count = min(fit, round(MOST * (1 - since)))
        return count >= 2 and progress >= since + (1 - since) / count

    def attend(self, at: Position) -> Result | None:
        """Do what is due: first get ready and find the cost, and from then on score."""
        return self.score(at) if self._ready() and self.due(at) else None

    def score(self, at: Position) -> Result | None:
        if self.results and self.results[-1].step == at.step:
            return self.results[-1]
        if not (bench := self._ready()):
            return None
        name, scorer = self.parts.recipe.train.validation_metric, bench.scorer
        began = time.monotonic()
        try:
            self.real = self.real or bench.real
            scoring = time.monotonic()
            sample = scorer.sample(bench.translations(self.model), cached=False)
            scores = scorer.scores(sample, self.real)
        except Exception as error:
            self._give_up(error)
            return None
        self.cost, cost = time.monotonic() - scoring, time.monotonic() - began
        self.spent += cost
        score, structure = scores[name], scores[STRUCTURE].value
        assert score.value is not None and structure is not None  # named, so they would have raised
        faults = list(map(str, sample.health.faults(self.real.health.translations)))
        facts = score.value, score.spread or 0.0, score.higher_is_better, structure, faults
        self.results.append(Result(at.step, at.seconds, name, *facts, round(cost, 3)))
        self.log.append(asdict(self.results[-1]))
        return self.results[-1]

    def _ready(self) -> Bench | None:
        if self.bench or self.off:
            return None if self.off else self.bench
        began, recipe = time.monotonic(), self.parts.recipe
        names = [recipe.train.validation_metric, STRUCTURE]
        try:
            scorer = Scorer(
                self.parts.registry, names, recipe.data.size, self.model.hardware.device
            )
            trial = Bench(scorer.load(), self.inputs[: scorer.batch], [], recipe.data.views)
            timing = time.monotonic()
            count = scorer.sample(trial.translations(self.model), cached=False).count
        except Exception as error:
            self._give_up(error)
            return None
        self.cost = (time.monotonic() - timing) * len(self.inputs) / max(1, count)
        self.spent += time.monotonic() - began
        self.bench = Bench(scorer, self.inputs, self.real_files, recipe.data.views)
        return self.bench

    def _give_up(self, error: Exception) -> None:
        """A run is worth more than its curve."""
        if not isinstance(error, UserError) and not out_of_memory(error):
            raise error
        self.off = "its metric could not be computed"
        say(f"Validation is off, and the last model will be delivered. {error}")
