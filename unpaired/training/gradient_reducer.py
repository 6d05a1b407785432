"""Averaging gradients over the processes of a job while the backward pass runs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from .replicas import PendingAverage, Replicas

BUCKET_BYTES = 8 * 2**20


@dataclass
class Bucket:
    """Parameters whose gradients share one all-reduce, and their progress in a backward pass."""

    parameters: list[nn.Parameter]
    expected_count: int
    """The number of gradient accumulations after which the all-reduce may start."""
    accumulation_count: int = 0
    last_accumulation_index: int = 0
    pending: PendingAverage | None = None
    is_stale: bool = False
    """Whether a gradient changed after the all-reduce started."""


class GradientReducer:
    """Starts each bucket's all-reduce as soon as its gradients are complete.

    The previous backward pass predicts when a bucket is complete, so unused parameters delay
    nothing, and in which order buckets complete, which all ranks agree on. A bucket that started
    too early is reduced again. The contents of a bucket never change, so rounding does not depend
    on these predictions, and a resumed run is bit-exact.
    """

    def __init__(self, parameters: list[nn.Parameter], replicas: Replicas) -> None:
        self.parameters, self.replicas = parameters, replicas
        self.buckets = [Bucket(group, len(group)) for group in split_parameters(parameters[::-1])]
        self.started_count = self.accumulation_count = 0

    @contextmanager
    def average_gradients(self, loss: Tensor) -> Iterator[None]:
        """Around `backward()`: replace `loss` and each `.grad` by its mean over the processes.

        A gradient that only some ranks have counts as zero on the others. One that no rank has
        stays None.
        """
        if self.replicas.count == 1:
            yield
            return
        pending_loss = PendingAverage([loss])
        with ExitStack() as hooks:
            for bucket in self.buckets:
                hook = partial(self._record_accumulation, bucket)
                for parameter in bucket.parameters:
                    if parameter.requires_grad:
                        hooks.enter_context(parameter.register_post_accumulate_grad_hook(hook))
            yield
        for bucket in self.buckets[self.started_count :]:
            self._start_reduction(bucket)
        self._synchronize_progress()
        self._finish_reductions()
        pending_loss.copy_result([loss])

    def _record_accumulation(self, bucket: Bucket, _parameter: Tensor) -> None:
        self.accumulation_count += 1
        bucket.accumulation_count += 1
        bucket.last_accumulation_index = self.accumulation_count
        bucket.is_stale = bucket.pending is not None
        for next_bucket in self.buckets[self.started_count :]:
            if next_bucket.accumulation_count < next_bucket.expected_count:
                break
            self._start_reduction(next_bucket)
            self.started_count += 1

    def _start_reduction(self, bucket: Bucket) -> None:
        bucket.pending = PendingAverage(
            [torch.zeros_like(p) if p.grad is None else p.grad for p in bucket.parameters]
        )

    def _synchronize_progress(self) -> None:
        """Agree on the used parameters, stale buckets and next order, without waiting for a GPU."""
        maxima = iter(
            self.replicas.largest(
                *(parameter.grad is not None for parameter in self.parameters),
                *(x for b in self.buckets for x in (b.is_stale, b.last_accumulation_index)),
            )
        )
        for parameter in self.parameters:
            if next(maxima) and parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
        for bucket in self.buckets:
            bucket.is_stale, bucket.last_accumulation_index = bool(next(maxima)), int(next(maxima))

    def _finish_reductions(self) -> None:
        """Write the means into the gradients, and reset the buckets for the next backward pass."""
        for bucket in self.buckets:
            assert bucket.pending
            if bucket.is_stale:
                bucket.pending.work.wait()
                self._start_reduction(bucket)
            bucket.pending.copy_result([parameter.grad for parameter in bucket.parameters])
        self.buckets.sort(key=lambda bucket: bucket.last_accumulation_index)
        self.buckets = [Bucket(b.parameters, b.accumulation_count) for b in self.buckets]
        self.started_count = self.accumulation_count = 0


def split_parameters(parameters: list[nn.Parameter]) -> Iterator[list[nn.Parameter]]:
    """Yield consecutive groups of `parameters`, each ending when it reaches `BUCKET_BYTES`."""
    start = byte_count = 0
    for end, parameter in enumerate(parameters, 1):
        byte_count += parameter.nbytes
        if byte_count >= BUCKET_BYTES or end == len(parameters):
            yield parameters[start:end]
            start, byte_count = end, 0
