"""Equations 12 and 13."""

import torch
from torch import Tensor
from torch.nn import functional as F

from unpaired.plugin import Images, Term

from .generator import statistics


class Content(Term):
    """The MSE between the translation's deepest features and those that it was decoded from."""

    needs = ("goal", "translation_features")

    def forward(self, images: Images) -> Tensor:
        return F.mse_loss(images.translation_features[-1].float(), images.goal.float())


class Style(Term):
    """Summed over VGG's stages, the MSE of the channels' means plus that of their deviations."""

    needs = ("target_features", "translation_features")

    def forward(self, images: Images) -> Tensor:
        pairs = zip(images.translation_features, images.target_features, strict=True)
        return 2 * torch.stack([F.mse_loss(statistics(a), statistics(b)) for a, b in pairs]).sum()
