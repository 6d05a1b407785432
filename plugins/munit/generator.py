"""The generator. Its style encoder is of the domain that it translates into."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from unpaired.plugin import Builder, Conv, Depth, Part, Styled, Width, initialise


class StyledCoder(Styled):
    """The generator `unit`, with its `width`, `blocks` and `skip`. A style of `length` numbers sets
    the shifts and scales of its decoder's norms.
    """

    def __init__(
        self,
        parts: Builder,
        *,
        width: Width = 64,
        blocks: Depth = 4,
        length: Width = 8,
        skip: bool = False,
    ) -> None:
        super().__init__()
        options = {"type": "unit", "width": width, "blocks": blocks, "skip": skip}
        self.coder = parts.build("generators", Part.model_validate(options))
        self.length, self.multiple, self.margin = length, self.coder.multiple, self.coder.margin
        wide = 4 * width
        self.stylist = nn.Sequential(Conv(3, width, 3 if skip else 7, mirror=True), nn.ReLU())
        for inputs, outputs in pairwise([width, 2 * width, wide, wide, wide]):
            self.stylist.extend([Conv(inputs, outputs, 4, stride=2, mirror=True), nn.ReLU()])
        self.stylist.extend([nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(wide, length)])
        self.affine = nn.Sequential(
            nn.Linear(length, wide),
            nn.ReLU(),
            nn.Linear(wide, wide),
            nn.ReLU(),
            nn.Linear(wide, 4 * blocks * wide),
        )
        initialise(self, "kaiming")

    def forward(self, image: Tensor, style: Tensor) -> Tensor:
        return self.draw(self.encode(image), image, style)

    def encode(self, image: Tensor) -> Tensor:
        return self.coder.encode(image)

    def draw(self, code: Tensor, image: Tensor, style: Tensor) -> Tensor:
        return self.coder.decode(code, image, self.affine(style))

    def style_of(self, images: Tensor) -> Tensor:
        return self.stylist(images).float()

    def style_for(self, seed: int) -> Tensor:
        return torch.randn(1, self.length, generator=torch.Generator().manual_seed(seed))
