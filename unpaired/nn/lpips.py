"""The LPIPS distance of Zhang et al., on a VGG-16 that other losses can share."""

from importlib.metadata import distribution
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from .vgg import VGG16
from .weights_file import load_state_dict_file


class LPIPS(nn.Module):
    """The mean perceptual distance between two batches in [-1, 1], over VGG's first `stages`.

    Five stages give the published metric. The learned weights come with the `lpips` package.
    """

    def __init__(self, vgg: VGG16, stages: int = 5) -> None:
        super().__init__()
        self.vgg = vgg
        self.channels = vgg.channels[:stages]
        file = distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth")
        state = load_state_dict_file(Path(str(file)))
        heads = [state[f"lin{stage}.model.1.weight"][0] for stage in range(stages)]
        self.heads = nn.Buffer(torch.cat(heads), persistent=False)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        return self.each(first, second).mean()

    def each(self, first: Tensor, second: Tensor) -> Tensor:
        """The distance of each pair."""
        stages = len(self.channels)
        heads = self.heads.split(self.channels)
        # Recomputing the float32 copies in the backward pass saves a gigabyte at 512 px.
        distances = [
            checkpoint(_distance, *stage, use_reentrant=False, preserve_rng_state=False)
            for stage in zip(self.vgg(first, stages), self.vgg(second, stages), heads, strict=True)
        ]
        return torch.stack(distances).sum(0)


def _distance(first: Tensor, second: Tensor, head: Tensor) -> Tensor:
    return ((_unit(first.float()) - _unit(second.float())).square() * head).sum(1).mean((1, 2))


def _unit(features: Tensor) -> Tensor:
    return features * torch.rsqrt(features.square().sum(1, keepdim=True) + 1e-20)
