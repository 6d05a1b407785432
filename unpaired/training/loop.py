"""The loop: steps, with logging, previews, validation and checkpoints between them."""

from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext

import torch
from torch import Tensor

from ..data.batches import Batches
from ..data.images import Pixels
from ..data.record import ImagesLost
from ..data.split import Domain
from ..messages import UserError, say
from ..recipe.parts import Parts
from .checkpoints import Position
from .clock import Clock
from .display import Display
from .previews import mark
from .records import Records
from .run import Run
from .signals import listening
from .trainer import Trainer

MOST_BAD_STEPS = 50


class Loop:
    """Takes a run from a position to the end of its budget, or to a signal."""

    def __init__(
        self, run: Run, parts: Parts, trainer: Trainer, domains: Sequence[Domain], at: Position
    ) -> None:
        self.run, self.recipe = run, parts.recipe
        recipe = parts.recipe
        self.trainer, self.at = trainer, at
        self.replicas = trainer.replicas
        self.budget = run.budget(recipe)
        left = self.budget.steps_left(at)
        self.last_step = left and at.step + left
        share = self.replicas.share(recipe.data.batch)
        self.batches = Batches(domains, recipe.data, recipe.train.seed, share)
        if not at.step:  # every process takes the same images
            trainer.set_up(lambda: Batches(domains, recipe.data, recipe.train.seed, range(8))[0])
        if self.progress < 1:
            trainer.warm_up(lambda: self.batches[at.step])
        self.unlogged: list[Tensor] = []
        leads = self.replicas.leads
        self.records = Records(run, parts, domains, trainer, self.budget, at) if leads else None
        self.preview_after = 0.0

    @property
    def progress(self) -> float:
        return self.budget.progress(self.at)

    def train(self) -> bool:
        """Train, save, and return whether the budget is spent."""
        at, settings = self.at, self.recipe.train
        self.now = Clock(at.seconds)
        saved_at = at.seconds
        with (
            listening(aloud=self.replicas.leads) as requests,
            closing(self.records) if self.records else nullcontext(),
            closing(self.batches.starting_at(at.step)) as batches,
            Display(self.last_step, shown=self.replicas.leads) as display,
        ):
            while self.progress < 1:
                before = self.progress
                losses = self.trainer.step(
                    self._next(batches),
                    at.step,
                    self.budget.scheduled(at),
                    self.budget.schedule_start.step,
                )
                self.unlogged.append(losses)
                at.step += 1
                at.images += self.recipe.data.batch
                due = bool(self.records and self.records.validation.due(at))
                at.seconds, stop, save, validate = self.replicas.largest(
                    self.now(), requests.stop, requests.save, due
                )
                if at.step == 1 or at.step % settings.log_every == 0:
                    self._log()
                last = self.progress == 1 or stop
                if display.due or last:
                    display.show(at, self.progress, self._named(losses))
                if last:
                    break
                if mark(self.progress) > mark(before) and at.seconds >= self.preview_after:
                    self._preview()
                if validate:
                    if self.records:
                        self.records.validate()
                    self.replicas.largest(0)  # the others wait here, where no time-out is near
                if save or at.seconds - saved_at >= 60 * settings.checkpoint_minutes:
                    requests.save = False
                    self._save()
                    saved_at = self.replicas.largest(self.now())[0]
            self._save(preview=True)
        if skipped := self.trainer.bad_steps():
            say(f"The last {skipped} steps were not finite and were skipped: it may have diverged.")
        return self.progress == 1

    def _next(self, batches: Iterator[Pixels]) -> Pixels:
        try:
            return next(batches)
        except ImagesLost:
            if self.at.step and self.replicas.count == 1:  # the others are not here to save
                self._save()
            raise

    def _named(self, losses: Tensor) -> dict[str, float]:
        return dict(zip(self.trainer.names, losses.tolist(), strict=True))

    def _log(self) -> None:
        """Log the mean of the losses since the last line, and stop a run that has diverged."""
        if not self.unlogged:
            return
        mean = torch.stack(self.unlogged).mean(0)
        self.unlogged.clear()
        self.replicas.average([mean])
        losses = self._named(mean)
        if self.records:
            self.records.losses(self.now(), losses)
        if self.trainer.bad_steps() >= min(MOST_BAD_STEPS, self.last_step or MOST_BAD_STEPS):
            raise UserError(
                f"Training diverged: the last {self.trainer.bad_steps()} steps were skipped, as "
                f"their losses or gradients were not finite ({losses}). Start a run with a lower "
                "rate (--set optimizers.generators.lr=...) or --set train.precision=float32."
            )

    def _preview(self) -> None:
        """Previews take at most a twentieth of the time."""
        if self.records:
            began = self.now()
            self.records.preview()
            self.preview_after = self.now() + 20 * (self.now() - began)

    def _save(self, *, preview: bool = False) -> None:
        self._log()
        self.run.checkpoints.save(self.trainer, self.at)
        if preview:
            self._preview()
        if self.records:
            self.records.save(self.now())
