"""The generator G (section 3.2): residual blocks, a dense block, and a fusion block.

The paper's text does not give the dense-fusion block's layers, so there are two layouts.
"""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from unpaired.plugin import Depth, ResidualBlock, Width, conv_norm, generator_around


class DenseA(nn.Module):
    """Units of two half-width layers. Each after the first reads the outputs of all before it."""

    def __init__(self, channels: int, depth: int = 4) -> None:
        super().__init__()
        growth = channels // 2
        self.features = depth * growth
        self.units = nn.ModuleList(
            nn.Sequential(
                conv_norm(index * growth or channels, growth, mirror=True),
                conv_norm(growth, growth, mirror=True, slope=None),
            )
            for index in range(depth)
        )

    def forward(self, x: Tensor) -> Tensor:
        outputs = []
        for unit in self.units:
            outputs.append(unit(x))
            x = torch.cat(outputs, dim=1)
        return x


class DenseB(nn.Module):
    """Full-width layers, as in DenseFuse. Each reads the input and the outputs of all before it."""

    def __init__(self, channels: int, depth: int = 3) -> None:
        super().__init__()
        self.features = (depth + 1) * channels
        self.units = nn.ModuleList(
            conv_norm((index + 1) * channels, channels, mirror=True) for index in range(depth)
        )

    def forward(self, x: Tensor) -> Tensor:
        for unit in self.units:
            x = torch.cat([x, unit(x)], dim=1)
        return x


def dense_fusion(
    *,
    layout: Literal["A", "B"] = "A",
    width: Width = 64,
    blocks: Depth = 2,
    depth: Annotated[int, Field(ge=1, le=16)] | None = None,
    fusion: bool = True,
    skip: bool = False,
    resize: bool = False,
    backbone: str | None = None,
    line_art: bool | None = None,
) -> nn.Module:
    """`blocks` residual blocks, then `depth` dense units (4 in `layout` A, 3 in B), then fusion.

    Without `fusion`, the decoder reads the dense block's outputs directly (Figure 6). `width` is
    the first layer's channels. `skip` starts from the input, for short runs, and with it the trunk
    can also read a frozen timm ResNet, `backbone`, and `line_art` draws in gray on white. `resize`
    enlarges and then convolves, against checkerboards.
    """
    channels = 4 * width
    block = DenseA if layout == "A" else DenseB
    dense = block(channels, depth) if depth else block(channels)
    trunk = nn.Sequential(*(ResidualBlock(channels) for _ in range(blocks)), dense)
    if fusion:
        trunk.append(conv_norm(dense.features, dense.features, mirror=skip))
        trunk.append(conv_norm(dense.features, channels, mirror=skip))
    return generator_around(
        trunk,
        width,
        channels if fusion else dense.features,
        skip=skip,
        resize=resize,
        backbone=backbone,
        line_art=line_art,
    )
