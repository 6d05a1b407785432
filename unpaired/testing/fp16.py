"""A GPU's fp16 arithmetic on the CPU."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

aten = torch.ops.aten
ACCUMULATING_OPERATORS = (
    aten.convolution,
    aten.convolution_backward,
    aten.mm,
    aten.bmm,
    aten.addmm,
)


class Float32Accumulation(TorchDispatchMode):
    """Computes fp16 convolutions and matrix products in float32, and rounds their results.

    Tensor cores do the same, and most CPUs have only slow fp16 kernels.
    """

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if (
            func.overloadpacket in ACCUMULATING_OPERATORS
            and "out" not in kwargs
            and all(x.dtype == torch.float16 for x in args if isinstance(x, Tensor))
        ):
            result = func(*tree_map_only(Tensor, Tensor.float, args), **kwargs)
            return tree_map_only(Tensor, Tensor.half, result)
        return func(*args, **kwargs)
