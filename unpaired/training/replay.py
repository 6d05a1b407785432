"""Running a whole training step as one CUDA graph: one launch in place of thousands."""

import gc
import warnings
from collections import deque
from collections.abc import Callable

import torch
from torch import Tensor, nn

from ..hardware import out_of_memory
from ..messages import UserError, say
from .randomness import host_state

WARM_UP = 3


class Replay:
    """Calls `update` a few times, then records its kernels once and replays them.

    A replay runs no Python, so it is right only if Python does the same at every step. The last
    ordinary call is watched, and if it reads a value from the GPU, draws a random number on the
    host or changes an attribute of a module in `method`, nothing is recorded.
    """

    def __init__(self, update: Callable[[Tensor], Tensor], method: nn.Module) -> None:
        self.update, self.method = update, method
        self.calls = 0
        self.stream = torch.cuda.Stream()
        self.graph: torch.cuda.CUDAGraph | None = None
        self.obstacle: str | None = None

    def __call__(self, batch: Tensor) -> Tensor:
        self.calls += 1
        if self.calls <= WARM_UP:
            return self._warm_up(batch)
        if self.graph is None and not self.obstacle:
            self._record(batch)
        if self.graph is None:
            return self.update(batch)
        self.batch.copy_(batch)
        self.graph.replay()
        return self.losses.clone()

    def _record(self, batch: Tensor) -> None:
        # torch no longer does this. An earlier trainer's graph is in a reference cycle, and
        # destroying it during the capture would invalidate the capture.
        gc.collect()
        graph, self.batch = torch.cuda.CUDAGraph(), batch.clone()
        try:
            with torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
                self.losses = self.update(self.batch)
        except RuntimeError as error:
            if out_of_memory(error):
                raise
            cause = str(error.__context__ or error).strip().partition("\n")[0]
            raise UserError(
                f"A step could not be recorded as a CUDA graph ({cause}). "
                "Resume the run with --set train.cuda_graph=false."
            ) from error
        self.graph = graph

    def _warm_up(self, batch: Tensor) -> Tensor:
        """An ordinary step, on the stream that will be recorded."""
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            losses = self._watched(batch) if self.calls == WARM_UP else self.update(batch)
        torch.cuda.synchronize()
        return losses

    def _watched(self, batch: Tensor) -> Tensor:
        randomness, attributes = host_state(), self._attributes()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                losses = self.update(batch)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        if any("called a synchronizing" in str(warning.message) for warning in caught):
            self.obstacle = "waits for the GPU"
        elif host_state() != randomness:
            self.obstacle = "draws random numbers on the host"
        elif self._attributes() != attributes:
            self.obstacle = "changes a module's attributes"
        if self.obstacle:
            say(f"Each step {self.obstacle}, so it cannot run as a CUDA graph and will be slower.")
        return losses

    def _attributes(self) -> list[object]:
        return [_fingerprint(vars(module)) for module in self.method.modules()]


def _fingerprint(value: object) -> object:
    """Plain values by content, containers by their items, and tensors by their memory."""
    if isinstance(value, dict):
        return [(key, _fingerprint(item)) for key, item in value.items()]
    if isinstance(value, list | tuple | deque):
        return [_fingerprint(item) for item in value]
    if isinstance(value, Tensor):
        return value.data_ptr(), value._version if value.is_cpu else None
    return value if isinstance(value, int | float | str) else id(value)
