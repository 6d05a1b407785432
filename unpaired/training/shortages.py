"""What to tell someone whose run is out of disk or of memory."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..hardware import out_of_memory
from ..messages import Shortage, command, say
from ..registry import Registry
from .run import Run
from .trainer import Trainer

FULL = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


@contextmanager
def explaining_memory(run: Run, registry: Registry) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not out_of_memory(error):
            raise
        raise Shortage(f"Out of memory. The run is intact. {_less_memory(run, registry)}") from None


@contextmanager
def explaining_disk(run: Run, registry: Registry, trainer: Trainer | None = None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not (cause := next((text for text in FULL if text in str(error)), None)):
            raise
        again = "repeat the command."
        if trainer:  # three checkpoints for a moment, and four models
            states = [part.state_dict() for part in (*trainer.parts.values(), trainer.translator)]
            *saved, model = (sum(x.nbytes for x in state.values()) for state in states)
            megabytes = (3 * sum(saved) + 4 * model) // 10**6 + 3
            again = f"go on from its last checkpoint. It needs up to {megabytes:,} MB in all.\n  "
            again += command("resume", run.path, *registry.flags)
        raise Shortage(
            f"Cannot write in {run.path}: {cause}. Free some space there, or move the run's "
            f"folder, and {again}"
        ) from None


@contextmanager
def noticing_kills(run: Run, registry: Registry) -> Iterator[None]:
    """A system out of memory may kill without a word, so the next process gives the advice."""
    sign = run.path / ".training"
    if sign.exists():
        say(
            f"The last process here was killed. Was it out of memory? {_less_memory(run, registry)}"
        )
    sign.touch()
    try:
        yield
    finally:
        sign.unlink(missing_ok=True)


def _less_memory(run: Run, registry: Registry) -> str:
    data = run.recipe.data
    if data.batch > 1:
        setting = f"data.batch={data.batch // 2}"
    elif data.size > 64 and not run.checkpoints.files():
        setting = f"data.size={max(64, data.size // 32 * 16)}"
    else:
        setting = "data.cache_mb=0"
    again = command("resume", run.path, "--set", setting, *registry.flags)
    return f"Close other programs and resume, or use less:\n  {again}"
