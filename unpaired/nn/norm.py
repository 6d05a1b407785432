"""Instance norm that keeps the channels-last layout, which the stock layer drops."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .statistics import given_moments

EPSILON = 1e-5
PIXELS = (2, 3)
# The CPU's channels-last kernel adds pixels one by one in float32. Past this many, by the bytes in
# a value, its error on a flat picture outgrows the rounding of the values themselves.
CPU_SUM_LIMIT = {2: 2**18, 4: 2**14}


class InstanceNorm(nn.Module):
    """`nn.InstanceNorm2d` without parameters. Statistics are taken in float32."""

    def forward(self, x: Tensor) -> Tensor:
        if torch.compiler.is_exporting():  # ONNX has an operator for it
            return F.instance_norm(x, eps=EPSILON)
        if torch.compiler.is_compiling():  # this form fuses with its neighbours
            variance, mean = torch.var_mean(x.float(), PIXELS, correction=0, keepdim=True)
            return ((x - mean) * torch.rsqrt(variance + EPSILON)).to(x.dtype)
        if given := given_moments(x):
            return F.batch_norm(x, *given, eps=EPSILON)
        # Without a float32 weight, the CPU's kernels round their statistics to bf16.
        ones = torch.ones(x.shape[1]) if x.is_cpu and x.dtype.itemsize < 4 else None
        if x.is_contiguous():
            return F.instance_norm(x, weight=ones, eps=EPSILON)
        if x.is_cpu and x.shape[2] * x.shape[3] > CPU_SUM_LIMIT.get(x.dtype.itemsize, 0):
            return _LargeNorm.apply(x)
        # Batch norm of one image is instance norm, and has channels-last kernels.
        if len(x) == 1:
            return F.batch_norm(x, None, None, ones, training=True, eps=EPSILON)
        if x.is_cpu:
            return torch.cat([self.forward(image) for image in x.split(1)])
        return normalize_as_one_image(x)


def normalize_as_one_image(x: Tensor) -> Tensor:
    """Instance norm of channels-last NCHW as one batch norm over N × C channels.

    The number of kernel launches does not grow with N.
    """
    count, channels, height, width = x.shape
    folded = x.permute(2, 3, 0, 1).reshape(1, height, width, count * channels).permute(0, 3, 1, 2)
    folded = F.batch_norm(folded, None, None, training=True, eps=EPSILON)
    # A direct reshape to NCHW would pass the batch norm a gradient that is not channels-last.
    unfolded = folded.permute(0, 2, 3, 1).reshape(height, width, count, channels)
    return unfolded.permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)


class _LargeNorm(torch.autograd.Function):
    """By `mean`, which adds in a tree and stays exact. It keeps only its output for backward."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        y = x - x.mean(PIXELS, keepdim=True, dtype=torch.promote_types(x.dtype, torch.float32))
        scale = torch.rsqrt(y.square().mean(PIXELS, keepdim=True) + EPSILON)
        y = y.mul_(scale).to(x.dtype)
        context.save_for_backward(y, scale)
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, dy: Tensor) -> Tensor:
        y, scale = context.saved_tensors
        along = (dy * y).mean(PIXELS, keepdim=True, dtype=scale.dtype)
        dx = dy - dy.mean(PIXELS, keepdim=True, dtype=scale.dtype)
        return dx.addcmul_(y, along, value=-1).mul_(scale)
