"""The PatchGAN, with a blur in place of each stride."""

from itertools import pairwise

from torch import nn

from unpaired.plugin import Conv, Init, Layers, Width, conv_norm, initialise

from .blur import Halve


class Antialiased(nn.Sequential):
    """It halves the image `layers` times. `width` is the first layer's channels."""

    def __init__(self, *, width: Width = 64, layers: Layers = 3, init: Init = "xavier") -> None:
        super().__init__(Conv(3, width, 4), nn.LeakyReLU(0.2))
        self.smallest = 3 * 2**layers
        widths = [width * min(2**level, 8) for level in range(layers + 1)]
        for inputs, outputs in pairwise(widths):
            self.extend([Halve(), conv_norm(inputs, outputs, 4, slope=0.2)])
        self.append(Conv(widths[-1], 1, 4))
        initialise(self, init)
