"""A discriminator on frozen features, after the Projected GAN of Sauer et al. (2021)."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, NonNegativeInt
from torch import Tensor, nn

from .backbone import Features
from .layers import kaiming
from .resnet import Width
from .staged import Staged


class FeatureHeads(Staged):
    """A small head on each of the first `levels` feature maps of a timm `backbone`, or on each
    that it lists, counting from 0. A vision transformer has a map for each block.

    The backbone already knows what things look like, so they learn in hundreds of steps. The heads
    on the coarser maps have `width` channels.
    """

    smallest = 32

    def __init__(
        self,
        *,
        backbone: str = "resnet18.a1_in1k",
        levels: Annotated[int, Field(ge=1, le=8)]
        | Annotated[list[NonNegativeInt], Field(min_length=1)] = 5,
        width: Width = 128,
    ) -> None:
        super().__init__()
        self.features = Features(backbone, levels)
        self.length = len(self.features.channels)
        self.heads = nn.ModuleList()
        for channels, step in zip(self.features.channels, self.features.steps, strict=True):
            inner, first = max(2, width * min(step, 8) // 8), 2 if step < 4 else 1
            self.heads.append(
                _head(
                    nn.Conv2d(channels, inner, first, first),
                    nn.Conv2d(inner, inner, 3, 2 if step < 16 else 1, padding=1),
                )
            )

    def describe(self, images: Tensor) -> list[Tensor]:
        return self.features(images)

    def judge(self, description: Sequence[Tensor]) -> list[Tensor]:
        return [head(x) for head, x in zip(self.heads, description, strict=True)]


def _head(*convs: nn.Conv2d) -> nn.Sequential:
    layers = [layer for conv in convs for layer in (kaiming(conv), nn.LeakyReLU(0.2, inplace=True))]
    return nn.Sequential(*layers, kaiming(nn.Conv2d(convs[-1].out_channels, 1, 1), 0.1))
