"""Foreseeing how long a run will take, before a step that may itself take minutes."""

import time

import torch
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from ..hardware import Hardware
from ..recipe.parts import Parts
from .method import Batch, Method
from .trainer import learners

# Roughly the share of one large convolution's rate that a whole step reaches.
EFFICIENCY = {"cuda": 0.3, "cpu": 1.0, "mps": 0.5}


def step_flops(parts: Parts) -> int | None:
    """The arithmetic of one step, counted on tensors without values. None if it needs values."""
    method: Method = parts.build("methods", parts.recipe.method).to("meta")
    data = parts.recipe.data
    batch = Batch(*torch.empty(2, data.batch, 3, data.size, data.size, device="meta"))
    try:
        with FlopCounterMode(display=False) as counter:
            method.begin(batch)
            for phase in method.phases():
                loss = torch.stack(list(phase.losses(batch).values())).sum()
                loss.backward(inputs=learners(phase))
    except Exception:  # a real fault shows again, with its traceback, in the first step
        return None
    return counter.get_total_flops()


def flops_per_second(hardware: Hardware) -> float:
    """The rate that a step can be expected to reach, from timing one convolution."""
    on_cpu = hardware.device.type == "cpu"
    images, weight = (
        torch.randn(shape).to(hardware.device, hardware.dtype, memory_format=hardware.layout)
        for shape in [(1 if on_cpu else 16, 256, 64, 64), (256, 256, 3, 3)]
    )
    repeats, times = 1 if on_cpu else 10, []
    for _ in range(3):
        began = time.perf_counter()
        for _ in range(repeats):
            output = F.conv2d(images, weight, padding=1)
        output[0, 0, 0, 0].item()
        times.append((time.perf_counter() - began) / repeats)
    return EFFICIENCY[hardware.device.type] * 2 * output.numel() * weight[0].numel() / min(times)
