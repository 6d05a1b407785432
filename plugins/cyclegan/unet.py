"""The U-Net generator."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from unpaired.plugin import Conv, InstanceNorm, Width, conv_norm, initialise


class UNet(nn.Module):
    """Halves the image `levels` times and doubles it back, with a skip connection at each level.

    The defaults give pix2pix's unet_256. `width` is the first layer's channels.
    """

    def __init__(
        self, *, width: Width = 64, levels: Annotated[int, Field(ge=2, le=10)] = 8
    ) -> None:
        super().__init__()
        self.multiple, self.margin = 2**levels, 2 ** (levels + 1)
        widths = [3, *(width * min(2**level, 8) for level in range(levels))]
        self.down, self.up = nn.ModuleList(), nn.ModuleList()
        for level in range(levels):
            outer, inner = widths[level : level + 2]
            outermost, innermost = level == 0, level == levels - 1
            if outermost or innermost:
                self.down.append(Conv(outer, inner, 4, stride=2))
            else:
                self.down.append(conv_norm(outer, inner, 4, stride=2, slope=None))
            double = nn.ConvTranspose2d(inner if innermost else 2 * inner, outer, 4, 2, padding=1)
            self.up.append(double if outermost else nn.Sequential(double, InstanceNorm()))
        initialise(self)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for level, down in enumerate(self.down):
            skips.append(x)
            x = down(F.leaky_relu(x, 0.2) if level else x)
        for level in reversed(range(len(self.up))):
            x = self.up[level](F.relu(x))
            if level:
                x = torch.cat([skips[level], x], dim=1)
        return torch.tanh(x.float())
