"""Progress on stderr: a live bar in a terminal, and plain lines anywhere else."""

import sys
import time
from collections import deque
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from ..messages import duration, say
from .checkpoints import Position


class Display:
    def __init__(self, steps: int | None, *, shown: bool) -> None:
        self.steps = steps
        live = shown and sys.stderr.isatty()
        self.live = Live(console=Console(stderr=True), auto_refresh=False) if live else None
        self.interval = 0.25 if live else 15.0
        self.shown_at = -self.interval
        self.recent: deque[tuple[int, float, float]] = deque(maxlen=40 if live else 3)

    def __enter__(self) -> Self:
        if self.live:
            self.live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self.live:
            self.live.stop()

    @property
    def due(self) -> bool:
        return time.monotonic() - self.shown_at >= self.interval

    def show(self, position: Position, progress: float, losses: dict[str, float]) -> None:
        self.shown_at = time.monotonic()
        self.recent.append((position.step, position.seconds, progress))
        status = f"{progress:4.0%}  step {position.step:,}"
        if self.steps:
            status += f" of {self.steps:,}"
        steps, seconds, done = (b - a for a, b in zip(self.recent[0], self.recent[-1], strict=True))
        if steps and seconds and done:
            fast = steps >= seconds
            status += (
                f"  {steps / seconds:.1f} steps/s" if fast else f"  {seconds / steps:.1f} s/step"
            )
            status += f"  {duration((1 - progress) * seconds / done)} left"
        terms = "  ".join(f"{name} {value:.3f}" for name, value in losses.items())
        if self.live:
            bar = ProgressBar(total=1, completed=progress, width=60)
            self.live.update(Group(Text(status), Text(terms, "dim"), bar), refresh=True)
        else:
            say(f"{status}  {terms}")
