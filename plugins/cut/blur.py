"""Halving without aliasing (Zhang 2019)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unpaired.plugin import reflect


class Halve(nn.Module):
    """Every second pixel, after a blur of [1, 2, 1] each way."""

    def __init__(self) -> None:
        super().__init__()
        taps = torch.tensor([0.25, 0.5, 0.25])
        self.kernel = nn.Buffer(taps.outer(taps), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        blur = self.kernel.to(x.dtype).repeat(x.shape[1], 1, 1, 1)
        return F.conv2d(reflect(x, 1), blur, stride=2, groups=x.shape[1])
