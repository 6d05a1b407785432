"""TEED, the tiny edge detector of Soria et al. (2023). Layer names are those of its weight file."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .edges import BipedDetector


class TEED(BipedDetector):
    """A 600th the size of DexiNed. Its map is about 0.44, not 0, where there is no edge."""

    multiple = 4

    def __init__(self) -> None:
        super().__init__("teed", _Network)


def _smish(x: Tensor) -> Tensor:
    return x * torch.tanh(torch.log1p(torch.sigmoid(x)))


class _Smish(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return _smish(x)


def _named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


def _pair(first: nn.Module, second: nn.Module) -> nn.Sequential:
    return _named(conv1=first, smish=_Smish(), conv2=second)


def _upsampler(inputs: int, widths: list[int], kernel: int) -> nn.Sequential:
    features = nn.Sequential()
    for width in widths:
        double = nn.ConvTranspose2d(width, width, kernel, stride=2, padding=kernel // 2 - 1)
        features.extend([nn.Conv2d(inputs, width, 1), _Smish(), double])
        inputs = width
    return _named(features=features)


class _Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        conv = nn.Conv2d
        self.block_1 = _pair(conv(3, 16, 3, stride=2, padding=1), conv(16, 16, 3, padding=1))
        self.block_2 = _pair(conv(16, 32, 3, padding=1), conv(32, 32, 3, padding=1))
        self.side_1 = _named(conv=conv(16, 32, 1, stride=2))
        self.pre_dense_3 = _named(conv=conv(32, 48, 1))
        self.dblock_3 = _named(denselayer1=_pair(conv(32, 48, 3, padding=2), conv(48, 48, 3)))
        self.up_block_1 = _upsampler(16, [1], 2)
        self.up_block_2 = _upsampler(32, [1], 2)
        self.up_block_3 = _upsampler(48, [16, 1], 4)
        self.block_cat = _named(
            DWconv1=conv(3, 24, 3, padding=1, groups=3),
            DWconv2=conv(24, 24, 3, padding=1, groups=24),
        )

    def forward(self, x: Tensor) -> Tensor:
        first = _smish(self.block_1(x))
        second = self.block_2(first)
        pooled = F.max_pool2d(second, 3, stride=2, padding=1)
        third = (self.pre_dense_3(pooled) + self.dblock_3(_smish(pooled + self.side_1(first)))) / 2
        maps = [self.up_block_1(first), self.up_block_2(second), self.up_block_3(third)]
        spread = self.block_cat[0](_smish(torch.cat(maps, dim=1)))
        refined = self.block_cat[1](_smish(spread))
        return _smish((spread + refined).float().sum(1, keepdim=True))
