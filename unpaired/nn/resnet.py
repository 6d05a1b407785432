"""The encoder-decoder of Johnson et al. that CycleGAN and its descendants use."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from ..messages import UserError
from .layers import Conv, Init, ResizeConv, UpConv, conv_norm, initialise, reach
from .norm import InstanceNorm
from .retoucher import Retoucher

Width = Annotated[int, Field(ge=2, le=512)]
Depth = Annotated[int, Field(ge=0, le=64)]


class ResidualBlock(nn.Sequential):
    def __init__(self, channels: int) -> None:
        super().__init__(
            conv_norm(channels, channels, mirror=True),
            conv_norm(channels, channels, mirror=True, slope=None),
        )

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) + input  # a sum takes the layout of its first term


def encoder(width: int) -> nn.Sequential:
    """From an image to 4 × `width` channels at a quarter of its size."""
    return nn.Sequential(
        conv_norm(3, width, 7, mirror=True),
        conv_norm(width, 2 * width, stride=2),
        conv_norm(2 * width, 4 * width, stride=2),
    )


def decoder(features: int, width: int, head: nn.Module, *, resize: bool) -> nn.Sequential:
    """From `features` channels to `width` at four times the size, and then through `head`."""
    up = ResizeConv if resize else UpConv
    return nn.Sequential(
        nn.Sequential(up(features, 2 * width), InstanceNorm(), nn.ReLU()),
        nn.Sequential(up(2 * width, width), InstanceNorm(), nn.ReLU()),
        head,
    )


class EncoderDecoder(nn.Module):
    multiple = 4

    def __init__(self, trunk: nn.Module, width: int, features: int, resize: bool, init: Init):
        super().__init__()
        self.margin = 20 + 4 * reach(trunk)
        self.encoder, self.trunk = encoder(width), trunk
        self.decoder = decoder(features, width, Conv(width, 3, 7, mirror=True), resize=resize)
        initialise(self, init)

    def forward(self, x: Tensor) -> Tensor:
        return torch.tanh(self.decoder(self.trunk(self.encoder(x))).float())


def generator_around(
    trunk: nn.Module,
    width: int,
    features: int,
    *,
    skip: bool,
    resize: bool = False,
    backbone: str | None = None,
    init: Init = "normal",
    line_art: bool | None = None,
) -> nn.Module:
    """A generator whose `trunk` takes 4 × `width` channels at a quarter size, and gives `features`.

    It is the published encoder-decoder or, with `skip`, one that starts from its input. That one
    always enlarges by resizing, may read a frozen `backbone`, and with `line_art` draws in gray on
    white; the published one enlarges so with `resize`.
    """
    if skip:
        return Retoucher(trunk, width, features, backbone, bool(line_art))
    if backbone or line_art:
        option = "backbone" if backbone else "line_art"
        raise UserError(f"A generator's `{option}` needs skip: true.")
    return EncoderDecoder(trunk, width, features, resize, init)


def resnet(
    *,
    width: Width = 64,
    blocks: Depth = 9,
    skip: bool = False,
    resize: bool = False,
    init: Init = "normal",
    line_art: bool | None = None,
) -> nn.Module:
    """The ResNet generator: `blocks` residual blocks, with `width` channels in the first layer.

    `skip` starts from the input, for short runs. `resize` enlarges and then convolves, in place
    of the transposed convolutions that leave checkerboards. Without `skip`, `init` draws
    the first weights. With `skip`, `line_art` draws in gray on white.
    """
    trunk = nn.Sequential(*(ResidualBlock(4 * width) for _ in range(blocks)))
    return generator_around(
        trunk, width, 4 * width, skip=skip, resize=resize, init=init, line_art=line_art
    )
