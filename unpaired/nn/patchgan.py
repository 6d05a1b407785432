"""Discriminators that give a score to each patch of an image."""

from itertools import pairwise
from typing import Annotated

from pydantic import Field
from torch import nn

from .layers import Conv, Init, conv_norm, initialise, kaiming
from .resnet import Width

Layers = Annotated[int, Field(ge=1, le=8)]


class PatchGAN(nn.Sequential):
    """The discriminator of Isola et al. It halves the image `layers` times; three see 70 px.

    With `sigmoid`, scores lie in [0, 1]. `init` draws the first weights.
    """

    def __init__(
        self, *, width: Width = 64, layers: Layers = 3, sigmoid: bool = False, init: Init = "normal"
    ) -> None:
        super().__init__(Conv(3, width, 4, stride=2), nn.LeakyReLU(0.2))
        self.smallest = 3 * 2**layers
        widths = [width * min(2**level, 8) for level in range(layers + 1)]
        for level, (inputs, outputs) in enumerate(pairwise(widths), start=1):
            stride = 2 if level < layers else 1
            self.append(conv_norm(inputs, outputs, 4, stride=stride, slope=0.2))
        self.append(Conv(widths[-1], 1, 4))
        if sigmoid:
            self.append(nn.Sigmoid())
        initialise(self, init)


class PlainPatchGAN(nn.Sequential):
    """A light PatchGAN for short runs. It has no norms, which would hide colour and contrast.

    It halves the image `layers` times; five see all of 128 px.
    """

    def __init__(self, *, width: Width = 32, layers: Layers = 5) -> None:
        super().__init__()
        self.smallest = 2**layers
        widths = [3, *(width * min(2**level, 4) for level in range(layers))]
        convs = [Conv(inputs, outputs, 4, stride=2) for inputs, outputs in pairwise(widths)]
        for conv in (*convs, Conv(widths[-1], widths[-1])):
            self.extend([conv, nn.LeakyReLU(0.2)])
        self.append(Conv(widths[-1], 1))
        for layer in initialise(self):
            if isinstance(layer, Conv):
                kaiming(layer)
