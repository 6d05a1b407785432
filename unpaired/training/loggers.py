"""Sending a run's losses, scores and pictures to other tools."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from ..data.images import Pixels
from ..messages import needs_extra, say
from ..recipe.parts import Parts
from ..recipe.schema import Part


class Logger:
    """Override what you need. Only the first process of a job logs."""

    def open(self, folder: Path, step: int) -> None:
        """The run in `folder` begins, or resumes after `step`; later steps are logged again."""

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        """Numbers named `loss/<term>` or `validation/<metric>`."""

    def image(self, step: int, name: str, pixels: Pixels) -> None:
        """A uint8 array of height × width × 3, with inputs above their translations."""

    def close(self) -> None:
        """The run has ended or stopped, for any reason."""


class TensorBoard(Logger):
    """Writes event files into the run's `tensorboard` folder."""

    def __init__(self) -> None:
        with needs_extra("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter
        self.make = SummaryWriter

    def open(self, folder: Path, step: int) -> None:
        self.writer = self.make(folder / "tensorboard", purge_step=step + 1, flush_secs=10)

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.writer.add_scalar(name, value, step)

    def image(self, step: int, name: str, pixels: Pixels) -> None:
        self.writer.add_image(name, pixels, step, dataformats="HWC")

    def close(self) -> None:
        self.writer.close()


class Loggers:
    """A recipe's loggers. One that fails is named and dropped, and the run goes on."""

    def __init__(self, parts: Parts) -> None:
        self.each: dict[str, Logger] = {
            name: parts.build("loggers", Part(type=name, **options))
            for name, options in parts.recipe.loggers.items()
        }

    def tell(self, event: Literal["open", "scalars", "image", "close"], *what: object) -> None:
        for name, logger in list(self.each.items()):
            try:
                getattr(logger, event)(*what)
            except Exception as error:
                del self.each[name]
                say(f"The logger {name} failed, and gets no more of this run: {error!r}")
