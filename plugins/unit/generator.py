"""The generator. G is X's encoder with Y's decoder, and F is Y's encoder with X's decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unpaired.plugin import (
    Conv,
    Depth,
    ResidualBlock,
    Width,
    clamp,
    conv_norm,
    enlarge,
    initialise,
)

from .layers import Doubling, LayerNorm


class Coder(nn.Module):
    """An encoder and a decoder of `blocks` residual blocks each, with `width` channels outermost.

    For short runs, `skip` carries the input's finest detail past the code.
    """

    multiple = 4

    def __init__(self, *, width: Width = 64, blocks: Depth = 4, skip: bool = False) -> None:
        super().__init__()
        self.skip, wide, kernel = skip, 4 * width, 3 if skip else 7
        self.encoder = nn.Sequential(
            conv_norm(3, width, kernel, mirror=True),
            conv_norm(width, 2 * width, 4, stride=2, mirror=True),
            conv_norm(2 * width, wide, 4, stride=2, mirror=True),
            *(ResidualBlock(wide) for _ in range(blocks)),
        )
        self.trunk = nn.ModuleList(
            conv_norm(wide, wide, mirror=True, slope=None) for _ in range(2 * blocks)
        )
        self.decoder = nn.Sequential()
        for channels in (2 * width, width):
            self.decoder.extend([Doubling(2 * channels, channels), LayerNorm(channels), nn.ReLU()])
        self.decoder.append(Conv(width, 3, kernel, mirror=True))
        self.margin = 28 + 16 * blocks
        initialise(self, "kaiming")

    def forward(self, image: Tensor) -> Tensor:
        return self.decode(self.encode(image), image)

    def encode(self, image: Tensor) -> Tensor:
        return self.encoder(image)

    def decode(self, code: Tensor, image: Tensor, affine: Tensor | None = None) -> Tensor:
        """Draw the `code` of an `image`. `affine` holds shifts, then scales, for each norm."""

        def layer(number: int, x: Tensor) -> Tensor:
            x = self.trunk[number](x)
            if affine is None:
                return x
            shift, scale = (
                affine.to(x.dtype)
                .view(-1, len(self.trunk), 2, x.shape[1], 1, 1)[:, number]
                .unbind(1)
            )
            return x * scale + shift

        for first in range(0, len(self.trunk), 2):
            code = layer(first + 1, F.relu(layer(first, code))) + code
        drawn = torch.tanh(self.decoder(code).float())
        return clamp(drawn + image - enlarge(F.avg_pool2d(image, 4), 4)) if self.skip else drawn
