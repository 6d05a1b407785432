"""Saving and restoring everything that the next step depends on."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from torch import Tensor

from ..inference.file_errors import DamagedFile, list_directory, quarantine_file
from ..inference.tensor_file import read_tensors, write_tensors
from ..messages import UserError, say
from ..nn.frozen import get_pretrained_prefixes
from .trainer import Trainer

KEPT = 2


@dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    seconds: float = 0.0
    images: int = 0
    """Of each domain. Epochs are counted in these, since a resume may change the batch."""


class Checkpoints:
    """A folder that keeps the last two checkpoints."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def files(self) -> list[Path]:
        entries = list_directory(self.folder)
        return [file for file in entries if re.fullmatch(r"step-\d{9}\.safetensors", file.name)]

    def path(self, position: Position) -> Path:
        return self.folder / f"step-{position.step:09d}.safetensors"

    def latest(self) -> Position:
        """Return the position of the newest intact checkpoint, or the start if there is none yet.

        An unreadable checkpoint raises `UnreadableFile`; only damaged ones are skipped.
        """
        files = self.files()
        for file in reversed(files):
            try:
                return self._read_position(file)
            except DamagedFile as error:
                say(f"Passing over a checkpoint: {error}")
        if files:
            raise UserError(
                f"Every checkpoint in {self.folder} is damaged. Restore one, or start anew."
            )
        return Position()

    def _read_position(self, file: Path) -> Position:
        _, notes = read_tensors(file, "checkpoint")
        with suppress(KeyError, TypeError):  # earlier releases have no checksum of the notes
            if self.path(position := Position(**notes["position"])) == file:
                return position
        raise DamagedFile(f"{file} is damaged: its stored step does not match its name.")

    def quarantine_after(self, position: Position) -> None:
        """Rename the checkpoints that `latest` skipped, so that they do not count toward `KEPT`."""
        for file in self.files():
            if file > self.path(position):
                quarantine_file(file)

    def save(self, trainer: Trainer, position: Position) -> None:
        """Buffers, such as image pools, differ between processes, so each one's are saved."""
        state = {
            f"{part}/{key}": tensor
            for part, stateful in trainer.parts.items()
            for key, tensor in stateful.state_dict().items()
        }
        buffers = {f"method/{key}" for key, _ in trainer.method.named_buffers()} & state.keys()
        own = {} if trainer.replicas.leads else {key: state[key].cpu() for key in buffers}
        for rank, theirs in enumerate(trainer.replicas.gather(own)):
            state |= {f"{key}@{rank}": tensor for key, tensor in theirs.items()}
        if not trainer.replicas.leads:
            return
        for key, tensor in state.items():
            if not tensor.isfinite().all():
                raise UserError(
                    f"Training diverged: {key} is not finite at step {position.step}, and was not "
                    "saved. Start a run with a lower rate (--set optimizers.generators.lr=...)."
                )
        path = self.path(position)
        write_tensors(path, "checkpoint", state, position=asdict(position))
        for old in self.files()[:-KEPT]:
            old.unlink()

    def restore(self, trainer: Trainer, position: Position) -> None:
        state, _ = read_tensors(self.path(position), "checkpoint")
        state |= _find_unsaved_adapters(trainer, state)
        try:
            for part, stateful in trainer.parts.items():
                keys = {key: f"{part}/{key}" for key in stateful.state_dict()}
                rank = trainer.replicas.rank
                stateful.load_state_dict(
                    {key: state.get(f"{full}@{rank}", state[full]) for key, full in keys.items()}
                )
        except (KeyError, RuntimeError) as error:
            raise UserError(
                f"{self.path(position)} does not fit the run's recipe.yaml. If that was edited, or "
                f"a plugin has changed, put it back. ({error})"
            ) from None


def _find_unsaved_adapters(trainer: Trainer, state: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return the current values of the adapters that an earlier release left out of `state`."""
    unsaved = {
        f"{part}/{key}": tensor
        for part, module in (("method", trainer.method), ("average", trainer.translator))
        if part in trainer.parts and (prefixes := get_pretrained_prefixes(module))
        for key, tensor in trainer.parts[part].state_dict().items()
        if key.startswith(prefixes) and f"{part}/{key}" not in state
    }
    if unsaved:
        say(
            f"The checkpoint lacks {len(unsaved)} trainable tensors of frozen networks, such as "
            f"{next(iter(unsaved))}. They restart from their initial values."
        )
    return unsaved
