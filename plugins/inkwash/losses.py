"""The salient-edge loss."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

from unpaired.plugin import LPIPS, VGG16, Factor, Images, Parts, Term, compute_local_mean, shrink


def saliency(images: Tensor) -> Tensor:
    """From 0 to 1, how far the colour around each pixel is from the picture's mean colour."""
    around = compute_local_mean(images, 9)
    distance = (around - images.mean((2, 3), keepdim=True)).norm(dim=1, keepdim=True)
    return distance / (distance.amax((2, 3), keepdim=True) + 1e-6)


class SalientEdge(Term):
    """LPIPS between the edge maps of a source and its translation, by the detector `edges`.

    With `mask`, both maps fade where the source's colour does not stand out. They are first made
    `reduce` times smaller, and LPIPS uses VGG's first `stages`.
    """

    def __init__(
        self,
        parts: Parts,
        *,
        edges: str = "dexined",
        mask: bool = False,
        reduce: Factor = 1,
        stages: Annotated[int, Field(ge=1, le=5)] = 5,
    ) -> None:
        super().__init__()
        self.detector, self.lpips = parts.edges(edges), LPIPS(parts.shared(VGG16), stages)
        self.mask, self.reduce = mask, reduce

    def forward(self, images: Images) -> Tensor:
        kept = saliency(images.source) if self.mask else 1
        maps = (
            shrink(kept * self.detector(x), self.reduce).expand(-1, 3, -1, -1)
            for x in (images.source, images.translation)
        )
        return self.lpips(*(2 * edges - 1 for edges in maps))
