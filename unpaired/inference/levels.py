"""Between the values that images are stored in, and the floats in [-1, 1] that networks use.

A large image stays as it is stored, and is converted a piece at a time.
"""

import torch
from torch import Tensor


def to_floats(images: Tensor) -> Tensor:
    if images.is_floating_point():
        return images.float()
    return images.float().div_(torch.iinfo(images.dtype).max / 2).sub_(1)


def to_levels(images: Tensor, dtype: torch.dtype) -> Tensor:
    if dtype.is_floating_point:
        return images.to(dtype)
    half = torch.iinfo(dtype).max / 2
    return images.add(1).mul_(half).round_().clamp_(0, 2 * half).to(dtype)
