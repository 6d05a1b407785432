"""Checks on torch's `meta` device, which stands in for a GPU and does no arithmetic."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ..hardware import Hardware

META = Hardware(torch.device("meta"))
aten = torch.ops.aten
# CUDA takes the indices of these, which are their second argument, from the CPU too.
INDEXING_OPERATORS = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
VALUE_DEPENDENT_TAGS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class HostReadError(AssertionError):
    """An operator needs the values of a device tensor on the host."""


class GPURules(TorchDispatchMode):
    """Rejects each operator, forward or backward, that fails or synchronizes on CUDA or MPS.

    The meta kernels alone are not enough: many of them accept a CPU tensor.
    """

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        operator, kwargs = func.overloadpacket, kwargs or {}
        operands = [args[0], *args[2:]] if operator in INDEXING_OPERATORS else args
        tensors = _find_tensors([operands, kwargs])
        if operator is not aten.copy_ and any(x.is_meta for x in tensors):
            self._check_inputs(operator, args, tensors)
        if operator is aten._fused_adam_:  # it has no meta kernel, and no result
            return None
        try:
            result = func(*args, **kwargs)
        except RuntimeError as error:
            if operator in (aten._to_copy, aten.copy_) or VALUE_DEPENDENT_TAGS & set(func.tags):
                raise HostReadError(
                    f"{operator} reads a device tensor on the host, which waits for the GPU. Avoid "
                    ".item(), .cpu(), `if tensor` and Boolean indexing; use torch.where."
                ) from error
            raise
        assert not any(x.is_meta and x.dtype == torch.float64 for x in _find_tensors(result)), (
            f"{operator} returns float64 on the device, which MPS does not support. Use float32."
        )
        if operator is aten.convolution and result.is_meta and any(map(_is_channels_last, tensors)):
            return result.contiguous(memory_format=torch.channels_last)  # as cuDNN returns it
        return result

    def _check_inputs(self, operator: Any, args: Sequence[Any], tensors: list[Tensor]) -> None:
        cpu_shapes = [tuple(x.shape) for x in tensors if x.is_cpu and x.ndim]
        assert not cpu_shapes, (
            f"{operator} mixes a device tensor with a CPU tensor of shape {cpu_shapes[0]}. "
            "Register it as an nn.Buffer, or create it with device=x.device."
        )
        if operator is aten.avg_pool2d_backward:
            _, x, _, _, padding, *_ = args
            assert not (any(padding) and _is_channels_last(x)), (
                f"avg_pool2d with padding={padding} has a wrong channels-last gradient on CUDA in "
                "torch 2.11 to 2.13. Use unpaired.plugin.compute_local_mean."
            )


def _find_tensors(tree: Any) -> list[Tensor]:
    return [x for x in tree_leaves(tree) if isinstance(x, Tensor)]


def _is_channels_last(x: Tensor) -> bool:
    return x.ndim == 4 and x.stride(1) == 1 and not x.is_contiguous()


@contextmanager
def simulate_gpu() -> Iterator[None]:
    """Apply a GPU's rules to meta tensors. Accept "meta" for autocast, which torch does not."""
    initialize_autocast, set_item = torch.autocast.__init__, Tensor.__setitem__

    def initialize(self: torch.autocast, device_type: str, *args: Any, **kwargs: Any) -> None:
        initialize_autocast(self, device_type.replace("meta", "cpu"), *args, **kwargs)

    def patch_autocast_query(name: str) -> AbstractContextManager[object]:
        query = getattr(torch, name)

        def query_cpu(device_type: str = "cuda") -> object:
            return query(device_type.replace("meta", "cpu"))

        return patch.object(torch, name, query_cpu)

    def check_and_set_item(self: Tensor, index: Any, value: Any) -> None:
        # Recent versions of torch dispatch this as `fill_`, so `GPURules` cannot recognize it.
        indices = index if isinstance(index, tuple) else (index,)
        is_element = len(indices) == self.ndim and all(isinstance(i, int) for i in indices)
        assert not (self.is_meta and is_element and isinstance(value, int | float)), (
            f"The Python number {value} is assigned to element {index} of a device tensor, which "
            "waits for the GPU in torch 2.11. Build the tensor once as an nn.Buffer, or use fill_."
        )
        set_item(self, index, value)

    with (
        patch.object(torch.autocast, "__init__", initialize),
        patch_autocast_query("is_autocast_enabled"),
        patch_autocast_query("get_autocast_dtype"),
        patch.object(Tensor, "__setitem__", check_and_set_item),
        GPURules(),
    ):
        try:
            yield
        except (RuntimeError, TypeError) as error:
            raise AssertionError(f"On the meta device, in place of a GPU: {error}") from error


def check_meta_pass(module: nn.Module, compute: Callable[..., Tensor], *images: Tensor) -> None:
    """Run `compute(*images)` forward and backward. This leaves `module` on the meta device."""
    META.place(module)
    with simulate_gpu():
        compute(*(META.images(x.detach()).requires_grad_() for x in images)).sum().backward()
