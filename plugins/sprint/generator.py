"""A generator that starts from its input, and from a network that already knows what is in it."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from unpaired.plugin import (
    Depth,
    EdgeConv,
    Features,
    Width,
    clamp,
    compute_local_mean,
    enlarge,
    kaiming,
    reach,
)

STEPS = [2, 4, 8, 16]


def conv(inputs: int, outputs: int, kernel: int, gain: float = 1.0) -> nn.Conv2d:
    kind = EdgeConv if kernel > 1 else nn.Conv2d
    return kaiming(kind(inputs, outputs, kernel, padding=kernel // 2), gain)


def leaky(x: Tensor) -> Tensor:
    return F.leaky_relu(x, 0.2, inplace=True)


class Level(nn.Module):
    """Joins one feature map and the picture's colours to what came from the coarser levels."""

    def __init__(self, features: int, width: int, finer: int, blocks: int, draws: bool) -> None:
        super().__init__()
        self.features, self.colours = conv(features, width, 1, 0.5), conv(3, width, 1, 0.7)
        self.mix, self.onward = conv(width, width, 3), conv(width, finer, 1, 0.7)
        self.blocks = nn.ModuleList(
            nn.Sequential(conv(width, width, 3), nn.LeakyReLU(0.2), conv(width, width, 3, 0.3))
            for _ in range(blocks)
        )
        self.change = conv(width, 4, 1, 0)
        self.pattern = kaiming(nn.Conv2d(width, 4 * finer, 1, bias=False), 0.5) if draws else None

    def forward(self, coarser: Tensor, features: Tensor, colours: Tensor) -> tuple[Tensor, Tensor]:
        x = leaky(self.mix(leaky(self.features(features) + self.colours(colours) + coarser)))
        for block in self.blocks:
            x = x + block(x)
        finer = enlarge(self.onward(x))
        if self.pattern:
            # Pixel shuffle draws stripes. Fed only what varies, it leaves no grid on a flat area.
            varying = x - compute_local_mean(x, 3)
            finer = finer + F.pixel_shuffle(self.pattern(varying), 2)
        return finer, self.change(x).float()


class Sprint(nn.Module):
    """A decoder of `width` to 4 × `width` channels on a frozen timm ResNet, `backbone`, with
    `blocks` residual blocks at its two middle levels.

    Each level adds to a change of colour and of local contrast, which begins at zero. Nothing is
    normalised by the picture's own statistics, so a pixel depends only on those around it.
    """

    multiple, channels_last = STEPS[-1], True

    def __init__(
        self, *, backbone: str = "resnet18.a1_in1k", width: Width = 32, blocks: Depth = 1
    ) -> None:
        super().__init__()
        self.encoder = Features.of_resnet(backbone)
        widths = [width // 2, *(width * n for n in range(1, 5))]
        depths = [0, blocks, blocks, 0]  # at the coarsest they would see the border from everywhere
        self.levels = nn.ModuleList(
            Level(features, own, finer, depth, draws=step < STEPS[-1])
            for features, (finer, own), depth, step in zip(
                self.encoder.channels, pairwise(widths), depths, STEPS, strict=True
            )
        )
        self.detail, self.change = conv(3, widths[0], 3), conv(widths[0], 4, 3, 0)
        decoder = sum(step * (reach(x) + 2) for step, x in zip(STEPS, self.levels, strict=True))
        self.margin = reach(self.encoder) + decoder

    def forward(self, image: Tensor) -> Tensor:
        colours = [F.avg_pool2d(image, step) for step in STEPS]
        detail = image - enlarge(colours[2], STEPS[2])
        x = change = image.new_zeros(())
        for level, *inputs in [*zip(self.levels, self.encoder(image), colours, strict=True)][::-1]:
            x, own = level(x, *inputs)
            change = enlarge(change + own)
        change = 0.3 * (change + self.change(leaky(x + self.detail(3 * detail))))
        shift, contrast = torch.split(change, [3, 1], dim=1)
        return clamp(image + shift + 2 * contrast * detail)
