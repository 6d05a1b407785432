"""The attention-guided generator."""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from unpaired.plugin import Conv, Depth, ResidualBlock, Width, decoder, encoder, initialise, reach


class Attention(nn.Module):
    """One decoder draws images, through a head of side `kernel`. Another draws `masks` that blend
    them. With `keep_input`, the last of the images is the input itself.

    `blocks` and `width` are the ResNet's. For short runs, `skip` starts with most of the weight on
    the input, and enlarges by resizing.
    """

    multiple = 4

    def __init__(
        self,
        *,
        width: Width = 64,
        blocks: Depth = 9,
        masks: Annotated[int, Field(ge=2, le=32)] = 10,
        kernel: Literal[3, 5, 7] = 7,
        keep_input: bool = True,
        skip: bool = False,
    ) -> None:
        super().__init__()
        self.keep_input = keep_input
        self.encoder = encoder(width)
        self.trunk = nn.Sequential(*(ResidualBlock(4 * width) for _ in range(blocks)))
        images, scores = (
            Conv(width, 3 * (masks - keep_input), kernel, mirror=True),
            Conv(width, masks, 1),
        )
        self.content = decoder(4 * width, width, images, resize=skip)
        self.attention = decoder(4 * width, width, scores, resize=skip)
        self.margin = 20 + 4 * reach(self.trunk)
        initialise(self)
        if skip and scores.bias is not None:
            nn.init.constant_(scores.bias[-1], 2)

    def forward(self, image: Tensor) -> Tensor:
        features = self.trunk(self.encoder(image))
        drawn = torch.tanh(self.content(features).float())
        masks = self.attention(features).float().softmax(dim=1)
        layers = [*drawn.split(3, dim=1), *[image] * self.keep_input]
        blend = torch.zeros_like(image)
        for layer, mask in zip(layers, masks.split(1, dim=1), strict=True):
            blend = blend.addcmul(layer, mask)
        return blend.clamp(-1, 1)
