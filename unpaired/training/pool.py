"""A history of generated images for a discriminator (Shrivastava et al.)."""

import torch
from torch import Tensor, nn


class ImagePool(nn.Module):
    """Until it is full, keeps and returns each image. Then half are swapped for a stored one.

    Its choices are made in tensors, so that the host never waits for the GPU.
    """

    def __init__(self, capacity: int, size: int) -> None:
        super().__init__()
        self.images = nn.Buffer(torch.zeros(capacity, 3, size, size))
        self.count = nn.Buffer(torch.zeros(1, dtype=torch.long))

    def forward(self, batch: Tensor) -> Tensor:
        if not len(self.images):
            return batch
        result = torch.empty_like(batch)
        for image, returned in zip(batch.split(1), result.split(1), strict=True):
            full = self.count >= len(self.images)
            swap = full & (torch.rand(1, device=batch.device) < 0.5)
            slot = torch.where(full, torch.randint_like(self.count, len(self.images)), self.count)
            keep = (swap | ~full) & image.isfinite().all()
            stored = self.images.index_select(0, slot)
            self.images.index_copy_(0, slot, torch.where(keep, image, stored))
            self.count.add_(keep & ~full)
            returned.copy_(torch.where(swap, stored, image))
        return result
