"""Metrics of how much of its input a translation keeps. Doing nothing wins all of them."""

import torch
from torch import Tensor

from ..nn.likeness import structure
from ..nn.lpips import LPIPS
from ..nn.vgg import VGG16
from ..recipe.parts import Builder
from .metric import PairMetric

STRUCTURE = "structure"


class PSNR(PairMetric):
    """In dB over RGB. It stops at 100, so that an unchanged image has a value."""

    higher_is_better, identical = True, 100.0

    def forward(self, inputs: Tensor, translations: Tensor) -> Tensor:
        from kornia.metrics import psnr  # slow to import, and validation does not need it

        each = [psnr(*pair, max_val=2) for pair in zip(translations, inputs, strict=True)]
        return torch.stack(each).clamp(max=self.identical)


class SSIM(PairMetric):
    """As Wang et al. define it, with a Gaussian window of 11 px; the mean of R, G and B."""

    higher_is_better, identical = True, 1.0

    def forward(self, inputs: Tensor, translations: Tensor) -> Tensor:
        from kornia.metrics import ssim

        return ssim((inputs + 1) / 2, (translations + 1) / 2, 11, padding="valid").mean((1, 2, 3))


class Perceptual(PairMetric):
    """LPIPS (Zhang et al.) on VGG-16."""

    label, identical = "timm/vgg16.tv_in1k", 0.0

    def __init__(self, parts: Builder) -> None:
        super().__init__()
        self.lpips = LPIPS(parts.shared(VGG16))

    def forward(self, inputs: Tensor, translations: Tensor) -> Tensor:
        return self.lpips.each(inputs, translations)


class Structure(PairMetric):
    """The correlation of the two images' smoothed gradient magnitudes, at half size.

    It is blind to colour, contrast and fine texture: 1 keeps every edge, and 0 is unrelated.
    """

    higher_is_better, identical = True, 1.0

    def forward(self, inputs: Tensor, translations: Tensor) -> Tensor:
        return structure(inputs, translations)
