"""The processes of one job. With one process, everything here does nothing."""

import os
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from ..hardware import Device, select_devices
from ..job_environment import RENDEZVOUS, read_job_environment
from ..messages import UserError, mute_notes

SET_UP_TIME = timedelta(hours=6)  # the others wait while the first process downloads


class PendingAverage:
    """An asynchronous all-reduce of a copy of `tensors`, which gives their means over the ranks."""

    def __init__(self, tensors: list[Tensor]) -> None:
        self.sizes = [tensor.numel() for tensor in tensors]
        self.buffer = torch.cat([tensor.flatten() for tensor in tensors]) / dist.get_world_size()
        self.work = dist.all_reduce(self.buffer, async_op=True)

    def copy_result(self, outputs: Sequence[Tensor | None]) -> None:
        """Wait for the means, and copy each into its output unless that is None."""
        self.work.wait()
        for output, mean in zip(outputs, self.buffer.split(self.sizes), strict=True):
            if output is not None:
                output.copy_(mean.view(output.shape))


class Replicas:
    """Each process holds the whole method and trains on its share of every batch."""

    def __init__(self, host: Any = None) -> None:
        self.host = host  # a gloo group, for small messages that should not wait for a GPU
        self.rank = 0 if host is None else dist.get_rank()
        self.count = 1 if host is None else dist.get_world_size()

    @property
    def leads(self) -> bool:
        """Whether this is the process that writes files."""
        return self.rank == 0

    def share(self, batch: int) -> range:
        if batch % self.count:
            raise UserError(
                f"data.batch is {batch}, which {self.count} devices cannot share. "
                "Resume on a number of devices that divides it."
            )
        each = batch // self.count
        return range(self.rank * each, (self.rank + 1) * each)

    def average(self, tensors: list[Tensor]) -> None:
        """Replace each tensor by its mean over the processes, in one message."""
        if self.count > 1:
            PendingAverage(tensors).copy_result(tensors)

    def largest(self, *values: float) -> list[float]:
        """The largest of each value over the processes, so that they all act alike."""
        if self.count == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float64)
        dist.all_reduce(tensor, dist.ReduceOp.MAX, self.host)
        return tensor.tolist()

    def gather[T](self, value: T) -> list[T]:
        """On the leader, every process's value. On the others, nothing."""
        if self.count == 1:
            return [value]
        values: list[Any] = [None] * self.count if self.leads else []
        dist.gather_object(value, values or None, 0, self.host)
        return values

    def from_leader[T](self, work: Callable[[], T]) -> T:
        """Have the leader alone do `work`, and give its result or its UserError to all."""
        if self.count == 1:
            return work()
        box: list[Any] = [None]
        if self.leads:
            try:
                box = [work()]
            except UserError as error:
                box = [error]
        dist.broadcast_object_list(box, 0, self.host)
        if isinstance(box[0], UserError):
            raise box[0]
        return box[0]


@contextmanager
def joined(name: Device) -> Iterator[tuple[Replicas, torch.device]]:
    """Join the job that torchrun or --devices started, if one did. Yield this rank's device too."""
    job = read_job_environment()
    with mute_notes(job.rank > 0):
        (device,) = select_devices(name)
    if job.world_size == 1:
        yield Replicas(), device
        return
    dist.init_process_group(
        "nccl" if device.type == "cuda" and dist.is_nccl_available() else "gloo",
        os.environ.get(RENDEZVOUS, "env://"),
        rank=job.rank,
        world_size=job.world_size,
    )
    try:
        with mute_notes(job.rank > 0):
            replicas = Replicas(dist.new_group(backend="gloo", timeout=SET_UP_TIME))
            device = _assign_device(name, replicas)
            if device.type == "cuda":  # NCCL connects at its first collective, which comes later
                torch.cuda.set_device(device)
            yield replicas, device
    finally:
        dist.destroy_process_group()


def _assign_device(name: Device, replicas: Replicas) -> torch.device:
    """Ranks that request the same device of the same machine take successive devices from it.

    A rank with a request of its own, such as `cuda:{LOCAL_RANK}`, gets exactly that device.
    """
    machine = platform.node(), os.environ.get("GROUP_RANK"), os.environ.get("CUDA_VISIBLE_DEVICES")
    request = machine, str(name)
    requests: list[object] = [None] * replicas.count
    dist.all_gather_object(requests, request, replicas.host)
    return select_devices(name, requests.count(request))[requests[: replicas.rank].count(request)]
