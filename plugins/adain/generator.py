"""Adaptive instance normalisation, between a frozen VGG and a decoder."""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from unpaired.plugin import (
    VGG,
    Conv,
    InstanceNorm,
    StyleBank,
    VGGName,
    Width,
    clamp,
    image_moments,
    initialise,
    reach,
)

# The decoder's layers after each doubling, in multiples of its width.
WIDTHS = ([4, 4, 4, 2], [2, 1], [1])
COLOURS = 6  # numbers at the end of a style


def statistics(features: Tensor) -> Tensor:
    """Each channel's mean, then each channel's deviation."""
    mean, variance = image_moments(features)
    return torch.cat([mean, (variance + 1e-5).sqrt()], dim=1).flatten(1)


class AdaIN(StyleBank):
    """Gives the features at relu`stages`_1 of `vgg` a style's mean and deviation, and decodes
    them. Outside training it moves them only a share `alpha` of the way. The decoder's last layers
    have `width` channels.

    For short runs, `skip` adds what is decoded to the input, given the style's colours likewise.
    """

    def __init__(
        self,
        *,
        vgg: VGGName = "vgg19",
        stages: Literal[2, 3, 4] = 4,
        width: Width = 64,
        alpha: Annotated[float, Field(ge=0, le=1)] = 1.0,
        skip: bool = False,
    ) -> None:
        encoder = VGG(vgg, [f"relu{stage + 1}_1" for stage in range(stages)], mirror=True)
        super().__init__(2 * encoder.channels[-1] + COLOURS)
        self.encoder, self.norm, self.alpha, self.skip = encoder, InstanceNorm(), alpha, skip
        self.scale = nn.Buffer(torch.ones(sum(encoder.channels), 1, 1))
        inputs = width * 2 ** (stages - 2)
        self.decoder = nn.Sequential(Conv(encoder.channels[-1], inputs, mirror=True), nn.ReLU())
        for multiples in WIDTHS[4 - stages :]:
            self.decoder.append(nn.Upsample(scale_factor=2))
            for outputs in (width * multiple for multiple in multiples):
                self.decoder.extend([Conv(inputs, outputs, mirror=True), nn.ReLU()])
                inputs = outputs
        self.decoder.append(Conv(inputs, 3, mirror=True))
        nn.init.normal_(initialise(self.decoder, "kaiming")[-1].get_parameter("weight"), std=0.002)
        self.multiple, self.margin = 2 ** (stages - 1), 2 * reach(encoder)

    def calibrate(self, images: Tensor) -> None:
        """Scale each channel to a mean of about 1, as in the "normalised" VGG of the paper."""
        means = [x.float().mean((0, 2, 3)) for x in self.encoder(images)]
        self.scale.copy_(torch.cat([1 / (x + 0.2 * x.mean() + 1e-6) for x in means])[:, None, None])

    def features(self, images: Tensor) -> list[Tensor]:
        pairs = zip(self.encoder(images), self.scale.split(self.encoder.channels), strict=True)
        return [x * scale.to(x.dtype) for x, scale in pairs]

    def style_of(self, images: Tensor, deepest: Tensor | None = None) -> Tensor:
        """The statistics of their `deepest` features, then those of their colours."""
        deepest = self.features(images)[-1] if deepest is None else deepest
        return torch.cat([statistics(deepest), statistics(images)], dim=1)

    def restyle(self, x: Tensor, wanted: Tensor) -> Tensor:
        mean, deviation = wanted.to(x.dtype)[..., None, None].chunk(2, dim=1)
        styled = self.norm(x) * deviation + mean
        return styled if self.training else x + self.alpha * (styled - x)

    def paint(self, image: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        """The translation, and the features that it should have."""
        goal = self.restyle(self.features(image)[-1], style[:, :-COLOURS])
        drawn = self.decoder(goal).float()
        return clamp(drawn + self.restyle(image, style[:, -COLOURS:]) if self.skip else drawn), goal

    def forward(self, image: Tensor, style: Tensor) -> Tensor:
        return self.paint(image, style)[0]
