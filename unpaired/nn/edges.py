"""Edge detectors: images in [-1, 1] to one channel in [0, 1], float32, with bright edges."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from .frozen import Pretrained
from .layers import Conv2d


class Sobel(nn.Module):
    """The magnitude of the Sobel gradient of brightness. A step from black to white gives 1."""

    def forward(self, images: Tensor) -> Tensor:
        red, green, blue = images.float().split(1, dim=1)
        grey = F.pad(0.299 * red + 0.587 * green + 0.114 * blue, [1] * 4, mode="replicate")
        across, down = grey[..., 2:] - grey[..., :-2], grey[..., 2:, :] - grey[..., :-2, :]
        dx = across[..., :-2, :] + 2 * across[..., 1:-1, :] + across[..., 2:, :]
        dy = down[..., :-2] + 2 * down[..., 1:-1] + down[..., 2:]
        return (torch.sqrt(dx.square() + dy.square() + 1e-4) / 8).clamp(max=1)


class BipedDetector(Pretrained):
    """A detector of Soria et al. It takes BGR in 0–255 less a mean, and returns logits."""

    multiple = 1

    def __init__(self, weights: str, make: Callable[[], nn.Module]) -> None:
        super().__init__(weights, make)
        self.mean = nn.Buffer(torch.tensor([103.939, 116.779, 123.68]).view(3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[2:]
        x = (self.ready(images).flip(1) + 1) * 127.5 - self.mean
        if height % self.multiple or width % self.multiple:
            x = F.pad(x, (0, -width % self.multiple, 0, -height % self.multiple), mode="replicate")
        return torch.sigmoid(self.layers(x)[..., :height, :width].float())


class DexiNed(BipedDetector):
    """The detector of the DLP-GAN paper, as kornia builds it."""

    def __init__(self) -> None:
        from kornia.models import dexined  # slow to import, and only this detector needs it

        super().__init__("dexined", lambda: dexined.DexiNed(pretrained=False))

    def fill(self, path: Path) -> None:
        """Load the weights, then fold each batch norm into the convolution before it."""
        super().fill(path)
        self.layers.float()
        for block in list(self.layers.modules()):
            for (conv_name, conv), (norm_name, norm) in pairwise(list(block.named_children())):
                applied = getattr(block, "use_bn", True)  # the last block has a norm that it skips
                if applied and isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    folded = fuse_conv_bn_eval(conv, norm)
                    folded.__class__ = Conv2d  # the same layer, with a quicker forward pass
                    setattr(block, conv_name, folded)
                    setattr(block, norm_name, nn.Identity())
        self.layers.requires_grad_(False).eval()
