"""The ResNet generator, with a blur before each halving and bilinear doubling."""

import torch
from torch import Tensor, nn

from unpaired.plugin import (
    Conv,
    Depth,
    Init,
    ResidualBlock,
    Width,
    clamp,
    conv_norm,
    enlarge,
    initialise,
    reach,
    reflect,
)

from .blur import Halve


class Antialiased(nn.Module):
    """`blocks` residual blocks, with `width` channels in the first layer, drawn by `init`.

    For short runs, `skip` learns a change to the input, and has outer kernels of 3 and not 7.
    """

    multiple = 4

    def __init__(
        self, *, width: Width = 64, blocks: Depth = 9, init: Init = "xavier", skip: bool = False
    ) -> None:
        super().__init__()
        self.skip, kernel = skip, 3 if skip else 7
        self.stem, self.halve = conv_norm(3, width, kernel, mirror=True), Halve()
        self.down = nn.ModuleList(conv_norm(n * width, 2 * n * width, mirror=skip) for n in (1, 2))
        self.trunk = nn.Sequential(*(ResidualBlock(4 * width) for _ in range(blocks)))
        self.up = nn.ModuleList(conv_norm(2 * n * width, n * width, mirror=skip) for n in (2, 1))
        self.head = Conv(width, 3, kernel, mirror=True)
        self.margin = 24 + 4 * reach(self.trunk)
        self.tapped = sorted({1, min(5, blocks)}) if blocks else []
        self.tap_channels = [3, 2 * width, 4 * width, *[4 * width] * len(self.tapped)]
        initialise(self, init)
        if skip:
            nn.init.zeros_(self.head.weight)

    def forward(self, image: Tensor) -> Tensor:
        return self.finish(image, self.taps(image, keep=False)[0])

    def taps(self, image: Tensor, *, keep: bool = True) -> tuple[Tensor, list[Tensor]]:
        """Go as far as the fifth block. Return its output, and the maps that CUT compares."""
        x, taps = self.stem(image), [reflect(image, 3)] if keep else []
        for conv, norm, relu in (layer.children() for layer in self.down):
            x = conv(x)
            taps += [x] * keep
            x = self.halve(relu(norm(x)))
        for number, block in enumerate(self.trunk[:5], start=1):
            x = block(x)
            taps += [x] * (keep and number in self.tapped)
        return x, taps

    def finish(self, image: Tensor, x: Tensor) -> Tensor:
        """The rest of the way, from where `taps` stops."""
        x = self.trunk[5:](x)
        for layer in self.up:
            x = layer(enlarge(x))
        drawn = self.head(x).float()
        return clamp(image + drawn) if self.skip else torch.tanh(drawn)
