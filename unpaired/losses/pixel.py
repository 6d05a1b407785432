"""Terms that compare pixels."""

from torch import Tensor
from torch.nn import functional as F

from .term import Images, Term


class Cycle(Term):
    """‖F(G(x)) − x‖₁: going there and back should give the picture again."""

    needs = ("source", "reconstruction")

    def forward(self, images: Images) -> Tensor:
        return F.l1_loss(images.reconstruction, images.source)


class Identity(Term):
    """‖G(y) − y‖₁: a picture that is already in the target domain should be left alone."""

    needs = ("target", "identity")

    def forward(self, images: Images) -> Tensor:
        return F.l1_loss(images.identity, images.target)
