"""The edge-retaining loss."""

from torch import Tensor
from torch.nn import functional as F

from unpaired.plugin import Images, Parts, Term


class EdgeRetaining(Term):
    """‖E(x) − E(G(x))‖₁, with the detector `edges` as E."""

    needs = ("source", "translation")
    batchable = True

    def __init__(self, parts: Parts, *, edges: str = "sobel") -> None:
        super().__init__()
        self.detector = parts.edges(edges)

    def forward(self, images: Images) -> Tensor:
        return F.l1_loss(self.detector(images.translation), self.detector(images.source))
