"""Layers that compute what the stock ones do, but quicker, and keeping the channels-last layout."""

from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from . import winograd
from .norm import InstanceNorm

Init = Literal["normal", "xavier", "kaiming"]


def reflect(x: Tensor, margin: int) -> Tensor:
    """Mirror `margin` pixels outward on each side."""
    if x.is_cuda and not torch.compiler.is_compiling() and not x.is_contiguous():
        # CUDA's 2-D padding transposes to channels first; padding NHWC as a volume does not.
        volume = F.pad(x.permute(0, 2, 3, 1), (0, 0, *[margin] * 4), mode="reflect")
        return volume.permute(0, 3, 1, 2)
    with torch.autocast("cpu", enabled=False):  # or it would pad a float32 copy
        return F.pad(x, [margin] * 4, mode="reflect")


def compute_local_mean(x: Tensor, kernel_size: int, stride: int = 1) -> Tensor:
    """Average each window of odd `kernel_size`, over those of its pixels that are inside `x`.

    Use it in place of `avg_pool2d` with padding, whose channels-last gradient on CUDA is wrong in
    torch 2.11 to 2.13 (pytorch/pytorch#188344).
    """
    if x.is_cpu or not x.requires_grad:
        return F.avg_pool2d(x, kernel_size, stride, kernel_size // 2, count_include_pad=False)
    return _pool_after_padding(x, kernel_size, stride)


def _pool_after_padding(x: Tensor, kernel_size: int, stride: int) -> Tensor:
    """Unlike a `contiguous` copy, this holds whichever layout `torch.compile` selects."""
    mean, valid_fraction = (
        F.avg_pool2d(F.pad(values, [kernel_size // 2] * 4), kernel_size, stride)
        for values in (x, x.new_ones(1, 1, *x.shape[2:]))
    )
    return mean / valid_fraction


class Conv2d(nn.Conv2d):
    """`nn.Conv2d`, by Winograd's algorithm where that is quicker."""

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if not winograd.suits(self, input):
            return super()._conv_forward(input, weight, bias)
        output = winograd.convolve(input, weight, int(self.padding[0]))
        return output if bias is None else output + bias[:, None, None]


class EdgeConv(nn.Conv2d):
    """Pads by repeating the edge. Zeros would tell a network where in the picture it is."""

    def forward(self, input: Tensor) -> Tensor:
        rows, columns = map(int, self.padding)
        with torch.autocast("cpu", enabled=False):  # or it would pad a float32 copy
            x = F.pad(input, (columns, columns, rows, rows), mode="replicate")
        return F.conv2d(x, self.weight, self.bias, self.stride, 0, self.dilation, self.groups)


class Conv(Conv2d):
    """A convolution padded to keep the size (divided by its stride), by mirror or with zeros.

    A norm cancels the bias of the convolution before it, so with `before_norm` the bias is never
    added. It stays a parameter, so that counts and weight files match the published networks.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 3,
        *,
        stride: int = 1,
        mirror: bool = False,
        before_norm: bool = False,
    ) -> None:
        margin = (kernel - 1) // 2
        super().__init__(inputs, outputs, kernel, stride, padding=0 if mirror else margin)
        self.mirror = margin if mirror else 0
        self.before_norm = before_norm

    def forward(self, input: Tensor) -> Tensor:
        x = reflect(input, self.mirror) if self.mirror else input
        return self._conv_forward(x, self.weight, None if self.before_norm else self.bias)


class UpConv(nn.ConvTranspose2d):
    """A 3×3 transposed convolution that doubles the size. Its bias is left to a norm to cancel."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, stride=2, padding=1, output_padding=1)

    def forward(self, input: Tensor, output_size: list[int] | None = None) -> Tensor:
        x = (
            input.contiguous() if self.weight.is_contiguous() else input
        )  # keep to the weight's layout
        return F.conv_transpose2d(x, self.weight, None, stride=2, padding=1, output_padding=1)


def enlarge(x: Tensor, factor: int = 2) -> Tensor:
    """Bilinear, which leaves no checkerboard."""
    return F.interpolate(x, scale_factor=factor, mode="bilinear").to(x.dtype)


class ResizeConv(Conv):
    """What `UpConv` does, by enlarging and then convolving (Odena et al. 2016)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, mirror=True, before_norm=True)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(enlarge(input))


class _Clamp(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        context.save_for_backward(x)
        return x.clamp(-1, 1)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        (x,), (gradient,) = context.saved_tensors, gradients
        return gradient * ((x.abs() <= 1) | (gradient * x > 0))


def clamp(x: Tensor) -> Tensor:
    """To [-1, 1], letting through a gradient that leads back inside, so that no pixel is stuck."""
    return _Clamp.apply(x)


def conv_norm(
    inputs: int,
    outputs: int,
    kernel: int = 3,
    *,
    stride: int = 1,
    mirror: bool = False,
    slope: float | None = 0.0,
) -> nn.Sequential:
    """Convolution, instance norm and ReLU, which leaks by `slope` or, for None, is left out."""
    conv = Conv(inputs, outputs, kernel, stride=stride, mirror=mirror, before_norm=True)
    block = nn.Sequential(conv, InstanceNorm())
    if slope is not None:
        block.append(nn.LeakyReLU(slope) if slope else nn.ReLU())
    return block


def reach(layers: nn.Module) -> int:
    """At most how far from a pixel of its output a chain of convolutions reads, in input pixels."""
    total, step = 0, 1
    for layer in layers.modules():
        if isinstance(layer, nn.Conv2d | nn.MaxPool2d | nn.AvgPool2d):
            sizes = layer.kernel_size, layer.stride, getattr(layer, "dilation", 1)
            kernel, stride, dilation = (max(n) if isinstance(n, tuple) else n for n in sizes)
            total += step * dilation * (kernel // 2)
            step *= stride if kernel > 1 else 1  # a strided 1×1 is a shortcut beside another
    return total


def kaiming[C: nn.Conv2d](conv: C, gain: float = 1.0) -> C:
    """Draw weights that keep a signal's size through a leaky ReLU, for networks without norms."""
    nn.init.kaiming_normal_(conv.weight, a=0.2).detach().mul_(gain)
    if conv.bias is not None:
        nn.init.zeros_(conv.bias)
    return conv


def initialise[M: nn.Module](network: M, init: Init = "normal") -> M:
    """Zero the biases. Draw weights from N(0, 0.02²), Xavier's normal at gain 0.02, or He's."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            if init == "normal":
                nn.init.normal_(layer.weight, std=0.02)
            elif init == "xavier":
                nn.init.xavier_normal_(layer.weight, gain=0.02)
            else:
                nn.init.kaiming_normal_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
    return network
