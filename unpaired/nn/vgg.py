"""The convolutions of VGG-16 and VGG-19."""

from collections.abc import Sequence
from typing import Literal

from torch import Tensor, nn

from ..messages import UserError, unknown
from .frozen import ImageNetScale, Pretrained
from .layers import Conv

VGGName = Literal["vgg16", "vgg19"]
CHANNELS = (64, 128, 256, 512, 512)
CONVOLUTIONS = {"vgg16": (2, 2, 3, 3, 3), "vgg19": (2, 2, 4, 4, 4)}
STAGE_ENDS = ("relu1_2", "relu2_2", "relu3_3", "relu4_3", "relu5_3")


class VGG(Pretrained):
    """From images in [-1, 1] to the activations that `taps` names, such as "relu3_1".

    Later layers are left out. With `mirror`, it pads by mirror and not with zeros.
    """

    def __init__(self, name: VGGName, taps: Sequence[str], *, mirror: bool = False) -> None:
        stages = {
            f"relu{stage + 1}_{layer + 1}": stage
            for stage, count in enumerate(CONVOLUTIONS[name])
            for layer in range(count)
        }
        for tap in set(taps) - set(stages):
            raise UserError(unknown(f"layer of {name}", tap, stages))
        places = {tap: 2 * n + stage + 1 for n, (tap, stage) in enumerate(stages.items())}

        def make() -> nn.Module:
            features, inputs = nn.Sequential(), 3
            for channels, count in zip(CHANNELS, CONVOLUTIONS[name], strict=True):
                for _ in range(count):
                    features.extend([Conv(inputs, channels, mirror=mirror), nn.ReLU(inplace=True)])
                    inputs = channels
                features.append(nn.MaxPool2d(2))
            return nn.ModuleDict({"features": features[: max(map(places.__getitem__, taps)) + 1]})

        super().__init__(name, make)
        self.places = [places[tap] for tap in taps]
        self.channels = [CHANNELS[stages[tap]] for tap in taps]
        self.normalise = ImageNetScale()

    def forward(self, images: Tensor, stages: int | None = None) -> list[Tensor]:
        """With `stages`, only that many of the taps are computed."""
        x, places, found = self.normalise(self.ready(images)), self.places[:stages], {}
        for place, layer in enumerate(self.layers.get_submodule("features").children()):
            if place <= max(places):
                x = layer(x)
            if place in places:
                found[place] = x
        return [found[place] for place in places]


class VGG16(VGG):
    """The last layer of each of its five stages, for `parts.shared`."""

    def __init__(self) -> None:
        super().__init__("vgg16", STAGE_ENDS)
