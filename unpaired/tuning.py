"""Process-wide settings that make networks quicker, put back when the work ends."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch.backends import cudnn
from torch.utils import deterministic

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
FILL = "fill_uninitialized_memory"  # a slow check that deterministic mode turns on


@contextmanager
def reusing_memory(device: torch.device) -> Iterator[None]:
    """On the CPU, keep freed tensors' memory for the next ones.

    glibc hands each large block back to the kernel, which must then zero it again page by page.
    """
    if device.type != "cpu" or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, 2**27)  # keeping still larger blocks would fragment the heap
    libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        libc.mallopt(M_MMAP_THRESHOLD, 2**25)  # where glibc's own adjustment of the two ends
        libc.mallopt(M_TRIM_THRESHOLD, 2**26)
        libc.malloc_trim(0)


@contextmanager
def tuned_for_training(device: torch.device, *, compiled: bool) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(reusing_memory(device))
        if device.type == "cuda":
            stack.enter_context(torch.cuda.device(device))
            stack.callback(setattr, cudnn, "benchmark", cudnn.benchmark)
            cudnn.benchmark = True  # shapes never change, so timing the kernels pays
        elif compiled and not torch.are_deterministic_algorithms_enabled():
            # Compiled kernels may add from several threads at once, and resuming must be exact.
            stack.callback(torch.use_deterministic_algorithms, False)
            torch.use_deterministic_algorithms(True, warn_only=True)
            stack.callback(setattr, deterministic, FILL, getattr(deterministic, FILL))
            setattr(deterministic, FILL, False)
        yield
