"""The layers with which the decoder enlarges."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unpaired.plugin import image_moments


class Doubling(nn.Conv2d):
    """Repeat each pixel 2×2, then convolve by 5×5, with the edge repeated.

    Those 25 pixels are copies of nine. So each of the four outputs is a 3×3 convolution of the
    small map with sums of the weights, which takes 36% of the arithmetic.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 5)
        copied = (torch.arange(2)[:, None] + torch.arange(5)) // 2
        self.sums = nn.Buffer(F.one_hot(copied, 3).float(), persistent=False)

    def forward(self, input: Tensor) -> Tensor:
        assert self.bias is not None
        with torch.autocast("cpu", enabled=False):  # or it would pad a float32 copy
            weight = torch.einsum("oikl,akp,blq->oabipq", self.weight, self.sums, self.sums)
            padded = F.pad(input, [1] * 4, mode="replicate")
        bias = self.bias[:, None].expand(-1, 4).flatten()
        return F.pixel_shuffle(F.conv2d(padded, weight.flatten(0, 2), bias), 2)


class LayerNorm(nn.Module):
    """Normalises each image over all its channels and pixels, then scales each channel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.rand(channels, 1, 1))
        self.bias = nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        means, variances = image_moments(x)
        mean = means.mean(1, keepdim=True)
        variance = (variances + (means - mean).square()).mean(1, keepdim=True)
        scale = self.gain / (torch.sqrt(variance + 1e-12) + 1e-5)
        return (self.bias - mean * scale).to(x.dtype).addcmul(x, scale.to(x.dtype))
