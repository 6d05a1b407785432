"""3×3 convolution with a quarter of the multiplications: F(4×4, 3×3) of Lavin and Gray (2016).

GPU libraries do this themselves. On a CPU without half-precision units, plain convolution is
already at the limit of the hardware, so doing less arithmetic is the only way to be quicker.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.grad import conv2d_input, conv2d_weight
from torch.utils.weak import WeakIdKeyDictionary

FEWEST_CHANNELS, FEWEST_PIXELS = 128, 32 * 32  # below these, the transforms cost what is saved
TILES_AT_ONCE = 128  # enough for quick matrix products, and few enough to stay in the cache


def _transforms() -> list[Tensor]:
    """Matrices for a tile of input (36 × 36), a kernel (36 × 9) and a tile of output (16 × 36).

    They evaluate polynomials at five points and at infinity, and interpolate their product.
    """
    points = torch.tensor([0, 1, -1, 0.5, -2], dtype=torch.float64, device="cpu")

    def evaluation(terms: int) -> Tensor:
        infinity = torch.eye(terms, dtype=torch.float64, device="cpu")[-1:]
        return torch.cat([torch.linalg.vander(points, N=terms), infinity])

    one_way = [evaluation(6).inverse().T, evaluation(3), evaluation(4).T]
    return [torch.kron(matrix.contiguous(), matrix.contiguous()).float() for matrix in one_way]


INPUT, KERNEL, OUTPUT = _transforms()
_kept: ContextVar[WeakIdKeyDictionary | None] = ContextVar("kernels", default=None)


@contextmanager
def unchanging_weights() -> Iterator[None]:
    """Transform each weight once, on the promise that none changes inside the block."""
    token = _kept.set(WeakIdKeyDictionary())
    try:
        yield
    finally:
        _kept.reset(token)


def suits(conv: nn.Conv2d, x: Tensor) -> bool:
    """Whether this is the quicker way to apply `conv` to `x`."""
    return (
        not torch.compiler.is_compiling()
        and x.is_cpu
        and x.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
        and (conv.kernel_size, conv.stride, conv.dilation, conv.groups)
        == ((3, 3), (1, 1), (1, 1), 1)
        and conv.padding_mode == "zeros"
        and conv.padding in ((0, 0), (1, 1), (2, 2))
        and min(conv.in_channels, conv.out_channels) >= FEWEST_CHANNELS
        and x.numel() >= FEWEST_PIXELS * conv.in_channels
    )


def convolve(x: Tensor, weight: Tensor, padding: int) -> Tensor:
    """`F.conv2d(x, weight, padding=padding)`, channels last."""
    height, width = (side + 2 * padding - 2 for side in x.shape[2:])
    if padding or height % 4 or width % 4:
        x = F.pad(x, (padding, padding + -width % 4, padding, padding + -height % 4))
    y = _Convolution.apply(x.contiguous(memory_format=torch.channels_last), weight)
    return y[..., :height, :width] if height % 4 or width % 4 else y


class _Convolution(torch.autograd.Function):
    """Unpadded, with an output of whole tiles. It keeps no more for backward than conv2d does."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(x if context.needs_input_grad[1] else None, weight)
        kernels = _kernels(weight).transpose(1, 2)
        size = (len(x), len(weight), x.shape[2] - 2, x.shape[3] - 2)
        y = torch.empty(size, dtype=x.dtype, memory_format=torch.channels_last)
        for inputs, outputs in zip(_bands(x, 6), _bands(y, 4), strict=True):
            products = _transformed(INPUT, inputs) @ kernels
            outputs.copy_((OUTPUT @ products.view(36, -1)).view(outputs.shape))
        return y

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (x, weight), (dy,) = context.saved_tensors, gradients
        for_x, for_weight = context.needs_input_grad
        size = (len(dy), weight.shape[1], dy.shape[2] + 2, dy.shape[3] + 2)
        if torch.is_grad_enabled():  # a gradient that will itself be differentiated
            dweight = conv2d_weight(x, weight.shape, dy) if for_weight else None
            return conv2d_input(size, weight, dy), dweight
        kernels = _kernels(weight)
        dx = torch.empty(size, dtype=dy.dtype, memory_format=torch.channels_last).zero_()
        dkernels = torch.zeros_like(kernels) if for_weight else None
        bands = _bands(dy, 4), _bands(dx, 6), _bands(x if for_weight else dx, 6)
        for doutputs, dinputs, inputs in zip(*bands, strict=True):
            dproducts = _transformed(OUTPUT.T, doutputs)
            if dkernels is not None:
                dkernels.baddbmm_(dproducts.transpose(1, 2), _transformed(INPUT, inputs))
            if for_x:
                tiles = (INPUT.T @ (dproducts @ kernels).view(36, -1)).view(dinputs.shape)
                for part in product((slice(4), slice(4, 6)), repeat=2):  # tiles overlap by two
                    dinputs[part] += tiles[part]
        if dkernels is None:
            return dx, None
        return dx, (KERNEL.T @ dkernels.view(36, -1)).T.reshape(weight.shape)


def _kernels(weight: Tensor) -> Tensor:
    """36 matrices of outputs × inputs."""
    if (kept := _kept.get()) and weight in kept:
        return kept[weight]
    kernels = (KERNEL @ weight.reshape(-1, 9).T).view(36, *weight.shape[:2])
    if kept is not None:
        kept[weight] = kernels
    return kernels


def _bands(images: Tensor, side: int) -> Iterator[Tensor]:
    """Views of the tiles that start every 4 px, as side × side × rows × columns × channels."""
    for image in images:
        tiles = image.unfold(1, side, 4).unfold(2, side, 4).permute(3, 4, 1, 2, 0)
        yield from tiles.split(max(1, TILES_AT_ONCE // tiles.shape[3]), dim=2)


def _transformed(matrix: Tensor, band: Tensor) -> Tensor:
    """36 matrices of tiles × channels."""
    return (matrix @ band.reshape(matrix.shape[1], -1)).view(36, -1, band.shape[-1])
