"""The dual-consistency loss (section 3.3). The recipe weights the terms as in equations 1 and 9."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

from unpaired.plugin import LPIPS, VGG16, Factor, Images, Parts, Term, shrink


class Feature(Term):
    """Equation 7: ‖VGG_relu3_3(x) − VGG_relu3_3(F(G(x)))‖₁.

    Images are first made `reduce` times smaller; the paper has 1.
    """

    needs = ("source", "reconstruction")
    batchable = True

    def __init__(self, parts: Parts, *, reduce: Factor = 1) -> None:
        super().__init__()
        self.vgg = parts.shared(VGG16)
        self.reduce = reduce

    def relu3_3(self, images: Tensor) -> Tensor:
        return self.vgg(shrink(images, self.reduce), stages=3)[-1].float()

    def forward(self, images: Images) -> Tensor:
        return (self.relu3_3(images.source) - self.relu3_3(images.reconstruction)).abs().mean()


class Semantic(Term):
    """Equation 8: LPIPS(Dex(x), Dex(G(x))), with the detector `edges` as Dex.

    Edge maps are first made `reduce` times smaller, and LPIPS uses VGG's first `stages`; the paper
    has 1 and 5.
    """

    needs = ("source", "translation")
    batchable = True

    def __init__(
        self,
        parts: Parts,
        *,
        edges: str = "dexined",
        reduce: Factor = 1,
        stages: Annotated[int, Field(ge=1, le=5)] = 5,
    ) -> None:
        super().__init__()
        self.detector = parts.edges(edges)
        self.lpips = LPIPS(parts.shared(VGG16), stages)
        self.reduce = reduce

    def edge_map(self, images: Tensor) -> Tensor:
        """As a grey picture in [-1, 1]."""
        return 2 * shrink(self.detector(images), self.reduce).expand(-1, 3, -1, -1) - 1

    def forward(self, images: Images) -> Tensor:
        return self.lpips(self.edge_map(images.source), self.edge_map(images.translation))
