"""All that the first process writes about a run: logs, previews, models and the report."""

from collections.abc import Sequence
from dataclasses import asdict

from ..data.split import Domain
from ..inference.file_errors import is_file
from ..inference.model_file import copy_model, save_model
from ..inference.tensor_file import read_notes
from ..messages import duration, say
from ..recipe.parts import Parts
from ..report.page import BEST, write_report
from .budget import Budget
from .checkpoints import Position
from .log import Log
from .loggers import Loggers
from .previews import Previews
from .run import Run
from .selection import Result, verdict
from .trainer import Trainer
from .validation import Validation


class Records:
    """`at` is the run's live position."""

    def __init__(
        self,
        run: Run,
        parts: Parts,
        domains: Sequence[Domain],
        trainer: Trainer,
        budget: Budget,
        at: Position,
    ) -> None:
        self.run, self.recipe, self.domains = run, parts.recipe, domains
        self.trainer, self.budget, self.at = trainer, budget, at
        self.model = trainer.translator
        self.log = Log(run.log, at.step)
        self.previews = Previews(run.samples, domains, self.model, at.step)
        self.validation = Validation(
            parts, domains, self.model, budget, Log(run.validation, at.step)
        )
        self.best = self._stored_best()
        self.warned: list[str] = []
        self.loggers = Loggers(parts)
        self.loggers.tell("open", run.path, at.step)

    def close(self) -> None:
        self.loggers.tell("close")

    def losses(self, seconds: float, losses: dict[str, float]) -> None:
        self.log.add(self.at.step, seconds, losses)
        self._scalars("loss", losses)

    def preview(self) -> None:
        for name, sheet in self.previews.write(self.at.step).items():
            self.loggers.tell("image", self.at.step, name, sheet)

    def validate(self) -> None:
        self._keep(self.validation.attend(self.at))

    def save(self, seconds: float) -> None:
        """The model goes last, so a model of this step shows that all was written."""
        at, progress = self.at, self.budget.progress(self.at)
        last = self.validation.score(at) if progress == 1 and self.best else None
        self._keep(last)
        earlier, choice = self._choose(last, finished=progress == 1)
        facts = {
            "Progress": f"{progress:.0%}: {at.step:,} steps in {duration(seconds)}",
            "Model": choice,
            "Hardware": str(self.trainer.hardware),
        }
        warnings = self.previews.warnings
        write_report(
            self.run.report,
            self.recipe,
            self.domains,
            facts,
            warnings,
            self.log.rows(),
            [asdict(result) for result in self.validation.results],
            asdict(self.best) if self.best else None,
            self.run.samples,
        )
        if self.best:
            save_model(self.model, self.run.last, **asdict(at))
        if earlier:
            copy_model(self.run.best, self.run.model, run=asdict(at))
        else:
            save_model(self.model, self.run.model, **asdict(at))
        if progress == 1 or warnings != self.warned:
            for warning in warnings:
                say(f"Warning: at step {at.step:,}, {warning}.")
            self.warned = warnings
        if progress == 1 and at.step:
            say(f"Delivered: {choice}")

    def _choose(self, last: Result | None, *, finished: bool) -> tuple[bool, str]:
        """Whether the best is delivered in place of the last, and a sentence that says so."""
        if not finished:
            return False, "The latest, until the run ends."
        if not self.best and self.validation.results:
            return False, f"The last, because {self.run.best.name} was damaged or deleted."
        if not self.best or not last:
            why = self.validation.off or "the run was too short for it"
            return False, f"The last. There was no validation, as {why}."
        earlier, why = verdict(self.recipe, self.best, last)
        which = f"The best, of step {self.best.step:,}" if earlier else "The last"
        if not earlier and last.faults and self.best.sound:
            why += f". But the last {last.faults[0]}, so look at {self.run.best.name}"
        return earlier, f"{which}: {why}."

    def _keep(self, result: Result | None) -> None:
        if not result:
            return
        self._scalars("validation", {result.metric: result.value, "structure": result.structure})
        if not self.best or result.beats(self.best):
            self.previews.write(BEST)
            save_model(self.model, self.run.best, **asdict(self.at), validation=asdict(result))
            self.best = result

    def _stored_best(self) -> Result | None:
        """The file holds its own scores, so a kill can never leave the two apart."""
        if not is_file(self.run.best):
            return None
        return Result(**read_notes(self.run.best, "model")["validation"])

    def _scalars(self, group: str, values: dict[str, float]) -> None:
        named = {f"{group}/{name}": value for name, value in values.items()}
        self.loggers.tell("scalars", self.at.step, named)
