"""FID and KID: how far a set of translations is from a set of real images."""

import torch
from torch import Tensor
from torch_fidelity.metric_fid import (
    KEY_METRIC_FID,
    fid_features_to_statistics,
    fid_statistics_to_metric,
)
from torch_fidelity.metric_kid import (
    KEY_METRIC_KID_MEAN,
    KEY_METRIC_KID_STD,
    kid_features_to_metric,
)

from ..nn.extractors import Dino, Inception, StandardInception
from ..recipe.parts import Builder
from .metric import SetMetric

LARGEST_SUBSET = 1000


class FID(SetMetric):
    """The Fréchet distance of Heusel et al. It is biased: compare it only at equal counts."""

    def distance(self, translations: Tensor, real: Tensor) -> tuple[float, None]:
        features = torch.cat([translations, real]).double()
        if len(features) < features.shape[1]:
            # A rotation changes no distance, and this one leaves only as many axes as images.
            features = torch.linalg.qr(features.T, mode="r").R.T
        sides = features.split([len(translations), len(real)])
        result = fid_statistics_to_metric(*map(fid_features_to_statistics, sides), verbose=False)
        return max(0.0, result[KEY_METRIC_FID]), None


class KID(SetMetric):
    """The kernel distance of Bińkowski et al.: the mean and the spread of 100 subsets.

    Each holds half the images, since halves vary about as much as the whole would if drawn anew.
    """

    def distance(self, translations: Tensor, real: Tensor) -> tuple[float, float]:
        size = min(len(translations) // 2, len(real) // 2, LARGEST_SUBSET)
        result = kid_features_to_metric(
            translations, real, kid_subsets=100, kid_subset_size=size, rng_seed=0, verbose=False
        )
        return result[KEY_METRIC_KID_MEAN], result[KEY_METRIC_KID_STD]


def fid_tv(parts: Builder) -> FID:
    return FID(parts.shared(Inception))


def kid_tv(parts: Builder) -> KID:
    return KID(parts.shared(Inception))


def kid_dino(parts: Builder) -> KID:
    return KID(parts.shared(Dino))


def fid_standard(parts: Builder) -> FID:
    return FID(parts.shared(StandardInception), by_default=False)


def kid_standard(parts: Builder) -> KID:
    return KID(parts.shared(StandardInception), by_default=False)
