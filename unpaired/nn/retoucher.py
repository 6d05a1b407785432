"""A generator that starts from its input, for runs of minutes."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .backbone import Features
from .layers import Conv, clamp, conv_norm, enlarge, initialise, kaiming, reach, reflect
from .statistics import image_mean


class Surroundings(nn.Module):
    """Two levels below the trunk's. They are cheap, and see enough to tell sky from water."""

    margin = 56

    def __init__(self, wide: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(conv_norm(wide, wide, stride=2, mirror=True) for _ in range(2))
        self.up = nn.ModuleList(conv_norm(wide, wide, mirror=True) for _ in range(2))
        initialise(self)

    def forward(self, image: Tensor, x: Tensor) -> Tensor:
        half = self.down[0](x)
        return enlarge(self.up[1](enlarge(self.up[0](self.down[1](half))) + half))


class Recognition(nn.Module):
    """The same from a frozen ResNet, which knows from the start what is in the picture."""

    def __init__(self, wide: int, backbone: str) -> None:
        super().__init__()
        self.encoder = Features.of_resnet(backbone)
        self.levels = nn.ModuleList(
            kaiming(Conv(n, wide, 1), 0.5) for n in self.encoder.channels[1:]
        )
        self.margin = reach(self.encoder) + 24

    def forward(self, image: Tensor, x: Tensor) -> Tensor:
        maps = self.encoder(image)[1:]
        fine, middle, coarse = (level(x) for level, x in zip(self.levels, maps, strict=True))
        return fine + enlarge(middle + enlarge(coarse))


class Retoucher(nn.Module):
    """A U-Net around `trunk` that learns a change to its input, and begins with no change.

    It shows a sharp picture at once, where an encoder-decoder is a blur for hours. It pads by
    mirror: zeros would plainly tell it where it is, and it would soon draw a horizon.

    With `line_art`, it starts from the input's dark detail on white, and its output is gray.
    """

    multiple = 16

    def __init__(
        self, trunk: nn.Module, width: int, features: int, backbone: str | None, line_art: bool
    ) -> None:
        super().__init__()
        self.stem = conv_norm(3, width, mirror=True)
        self.down = nn.ModuleList(
            conv_norm(n * width, 2 * n * width, stride=2, mirror=True) for n in (1, 2)
        )
        self.trunk = trunk
        self.up = nn.ModuleList(
            [conv_norm(features, 2 * width, mirror=True), conv_norm(2 * width, width, mirror=True)]
        )
        self.head = Conv(width, 2 if line_art else 4, mirror=True)
        # The norms hide overall colour from the rest.
        self.tint = None if line_art else nn.Conv2d(6, 3, 1, bias=False)
        initialise(self)
        self.context = Recognition(4 * width, backbone) if backbone else Surroundings(4 * width)
        self.margin = 20 + self.context.margin + 4 * reach(trunk)
        nn.init.zeros_(self.head.weight)
        if self.tint:
            nn.init.zeros_(self.tint.weight)

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.stem(x)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        features = self.trunk(features + self.context(x, features))
        for layer in self.up:
            features = enlarge(layer(features)) + levels.pop()

        if self.tint is None:
            return render_line_art(x, *self.head(features).float().split(1, dim=1))
        shift, contrast = self.head(features).float().split([3, 1], dim=1)
        mean = image_mean(x)
        tint = self.tint(torch.cat([x - mean, mean.expand_as(x)], dim=1)).float()
        # The factors make these two learn faster than the layers do.
        return clamp(x + shift + 2 * contrast * (x - mean) + 5 * tint)


def render_line_art(image: Tensor, shift: Tensor, contrast: Tensor) -> Tensor:
    """Return the image's dark detail on white, adjusted by the predicted `shift` and `contrast`.

    The local mean is subtracted, so the background color cannot reach the output. It ends in tanh,
    as `clamp` passes only darkening gradients to a white pixel, which turns the background gray.
    """
    gray = image.float().mean(1, keepdim=True)
    fine, coarse = (F.avg_pool2d(reflect(gray, r), 2 * r + 1, stride=1) for r in (1, 3))
    detail = (gray + fine) / 2 - coarse
    detail = detail / (image_mean(detail.abs()) + 0.01)  # so that faint images also have lines
    return torch.tanh(3 + 3 * shift + (1.5 + 3 * contrast) * detail).repeat(1, 3, 1, 1)
