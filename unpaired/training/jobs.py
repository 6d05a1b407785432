"""Training a request or a run folder: in this process, under torchrun, or in workers of its own."""

from collections.abc import Callable
from pathlib import Path

import torch

from ..hardware import Device, select_devices
from ..recipe.layers import Values
from ..registry import Registry
from .launch import launch
from .proceed import proceed
from .randomness import own_randomness
from .replicas import joined
from .request import Place, Request
from .run import Run
from .start import start


def train_request(
    request: Request, out: Place | None, device: Device, devices: int, registry: Registry
) -> Run:
    folder = Path(out).expanduser() if out else None
    return train_run(lambda *on: start(request, registry, folder, *on), device, devices, registry)


def train_run(
    find: Callable[[torch.device, int], tuple[Run, Values]],
    device: Device,
    devices: int,
    registry: Registry,
) -> Run:
    """The first process calls `find`, with the device and their number, for a run and changes."""
    local_devices = select_devices(device, devices)
    with joined(device) as (replicas, chosen), own_randomness(chosen):
        count = max(devices, replicas.count)
        run, changes = replicas.from_leader(lambda: find(chosen, count))
        if count > replicas.count:
            launch(run, registry, local_devices, changes)
        else:
            proceed(run, registry, chosen, replicas, changes)
    return run
