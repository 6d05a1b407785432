"""The multi-scale discriminator."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from unpaired.plugin import Conv, Layers, Staged, Width, compute_local_mean, initialise


class MultiScale(Staged):
    """A network without norms for each of `scales` sizes of the image, each half the last.

    Each halves its image `layers` times. `width` is the first layer's channels.
    """

    def __init__(self, *, width: Width = 64, layers: Layers = 4, scales: Layers = 3) -> None:
        super().__init__()
        self.length, self.smallest = scales, 2 ** (layers + scales - 1)
        widths = [3, *(width * min(2**level, 8) for level in range(layers))]
        self.networks = nn.ModuleList()
        for _ in range(scales):
            network = nn.Sequential()
            for inputs, outputs in pairwise(widths):
                network.extend([Conv(inputs, outputs, 4, stride=2, mirror=True), nn.LeakyReLU(0.2)])
            self.networks.append(network.append(Conv(widths[-1], 1, 1)))
        initialise(self)

    def describe(self, images: Tensor) -> list[Tensor]:
        sizes = [images]
        while len(sizes) < self.length:
            sizes.append(compute_local_mean(sizes[-1], 3, stride=2))
        return sizes

    def judge(self, description: Sequence[Tensor]) -> list[Tensor]:
        return [network(x) for network, x in zip(self.networks, description, strict=True)]
