"""Choosing a device, and the precision and memory layout that suit it."""

import os
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Literal

import torch
from torch import Tensor, nn

from .cuda_support import INSTALL_ADVICE, get_unsupported_reason
from .job_environment import read_job_environment
from .messages import UserError, say

Precision = Literal["float32", "bf16", "fp16"]
Device = str | torch.device | None
DTYPES = {"float32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
MAX_CPU_PROCESSES = 256


def pick_device(name: Device = None, count: int = 1) -> torch.device:
    """The first of `select_devices`. Under torchrun, `auto` and `cuda` follow `LOCAL_RANK`."""
    device = select_devices(name, count)[0]
    if device.type == "cuda" and ":" not in str(name):
        gpus = _list_supported_gpus()
        return gpus[read_job_environment().local_rank % len(gpus)]
    return device


def select_devices(name: Device = None, count: int = 1) -> list[torch.device]:
    """Return a device for each of `count` processes on this machine.

    `cuda:N` is the first of `count` consecutive GPUs. `cuda` skips the GPUs that torch has no
    kernels for, and `auto` goes on to MPS and the CPU if that leaves none.
    """
    name = str(name or "auto").lower()
    if name == "auto" or name.startswith("cuda"):
        _point_out_idle_gpu()
    if name == "auto":
        fallback = "mps" if torch.backends.mps.is_available() else "cpu"
        name = "cuda" if _list_supported_gpus() else fallback
    if name == "cpu":
        candidates = [torch.device(name)] * MAX_CPU_PROCESSES
    elif name == "mps" and torch.backends.mps.is_available():
        candidates = [torch.device(name)]
    else:
        candidates = _list_gpu_candidates(name)
    if not 1 <= count <= len(candidates):
        raise UserError(
            f"The device count (--devices, or torchrun's --nproc-per-node) is {count}; "
            f"with --device {name} here it goes from 1 to {len(candidates)}."
        )
    for device in candidates[:count]:
        if device.type == "cuda" and (reason := get_unsupported_reason(device.index)):
            raise UserError(reason)
    return candidates[:count]


def _list_gpus() -> list[torch.device]:
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return [torch.device("cuda", index) for index in range(count)]


def _list_gpu_candidates(name: str) -> list[torch.device]:
    """Return the GPUs that a job on the device `name` takes, in order."""
    gpus = _list_gpus()
    names = [str(gpu) for gpu in gpus]
    if name in names:
        return gpus[names.index(name) :]
    if name == "cuda" and gpus:  # with no supported GPU, the caller's error gives the reason
        is_any_supported = not all(get_unsupported_reason(gpu.index) for gpu in gpus)
        return _list_supported_gpus() if is_any_supported else gpus
    choices = ["cpu", *names, *["mps"] * torch.backends.mps.is_available()]
    raise UserError(f"There is no device {name!r} here. Choose from: {', '.join(choices)}.")


def _list_supported_gpus() -> list[torch.device]:
    """Return the GPUs that torch has kernels for, and report each of the others once."""
    reasons = {gpu: get_unsupported_reason(gpu.index) for gpu in _list_gpus()}
    for reason in filter(None, reasons.values()):
        _report_skipped_gpu(reason)
    return [gpu for gpu, reason in reasons.items() if not reason]


@cache
def _report_skipped_gpu(reason: str) -> None:
    say(f"Skipping a GPU. {reason}")


@cache
def _point_out_idle_gpu() -> None:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or torch.cuda.is_available() or not (tool := shutil.which("nvidia-smi")):
        return
    with suppress(OSError, subprocess.SubprocessError):
        query = [tool, "--query-gpu=name", "--format=csv,noheader"]
        card = (
            subprocess.check_output(query, timeout=10).decode(errors="replace").partition("\n")[0]
        )
        cuda = torch.version.cuda
        cause = f"needs a driver for CUDA {cuda}" if cuda else "was built without CUDA"
        say(
            f"The {card.strip()} in this machine is idle: torch {torch.__version__} {cause}. "
            f"{INSTALL_ADVICE}"
        )


def out_of_memory(error: BaseException) -> bool:
    """Only CUDA's error has a class of its own."""
    signs = ("out of memory", "allocate memory", "not enough memory", "bad_alloc", "alloc_failed")
    told = isinstance(error, RuntimeError | OSError) and any(x in str(error).lower() for x in signs)
    return told or isinstance(error, MemoryError)


def best_precision(device: torch.device) -> Precision:
    """bf16 where the silicon has it (emulation is slower than float32), fp16 on older GPUs."""
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return "bf16" if major >= 8 else "fp16" if major == 7 else "float32"
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return "bf16"
    return "float32"


@dataclass(frozen=True)
class Hardware:
    """A device and the precision of the convolutions on it. Weights and losses stay float32."""

    device: torch.device
    precision: Precision = "float32"
    training: bool = False
    """Whether to take the layout that suits the backward pass of networks with norms."""

    @classmethod
    def pick(
        cls,
        device: Device = None,
        precision: Precision | Literal["auto"] = "auto",
    ) -> "Hardware":
        chosen = pick_device(device)
        if precision not in ("auto", *DTYPES):
            raise UserError(f"The precision is auto, {', '.join(DTYPES)}, not {precision!r}.")
        return cls(chosen, best_precision(chosen) if precision == "auto" else precision)

    @property
    def dtype(self) -> torch.dtype:
        return DTYPES[self.precision]

    @property
    def layout(self) -> torch.memory_format:
        """Channels last is quicker, except on MPS and in the CPU's float32 backward pass."""
        plain_cpu = self.device.type == "cpu" and self.precision == "float32"
        if self.device.type == "mps" or (plain_cpu and self.training):
            return torch.contiguous_format
        return torch.channels_last

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.dtype, enabled=self.precision != "float32")

    def place[M: nn.Module](self, module: M) -> M:
        """Move a module to the device, with its convolutions in the layout."""
        for parameter in module.to(self.device).parameters():
            if parameter.ndim == 4:
                parameter.data = parameter.data.to(memory_format=self.layout)
        return module

    def images(self, batch: Tensor) -> Tensor:
        """An NCHW batch as float32 on the device, in the layout."""
        return batch.to(self.device, torch.float32).contiguous(memory_format=self.layout)

    def __str__(self) -> str:
        if self.device.type == "cuda":
            return f"{torch.cuda.get_device_name(self.device)} in {self.precision}"
        return f"{self.device.type.upper()} in {self.precision}"
