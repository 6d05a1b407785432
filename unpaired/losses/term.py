"""What a loss term is, and what it is given."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

IMAGES = ("source", "target", "translation", "reconstruction", "identity")
Factor = Annotated[int, Field(ge=1, le=8)]  # for `shrink`


class Images:
    """The images of one direction that a term asked for, as float32 NCHW batches in [-1, 1].

    Forward, with G: X → Y and F: Y → X, they are as below. In reverse the letters change places.
    A method may offer others.
    """

    source: Tensor  # x
    target: Tensor  # y, a real image that has nothing to do with x
    translation: Tensor  # G(x)
    reconstruction: Tensor  # F(G(x))
    identity: Tensor  # G(y)
    discriminator: Callable[[Tensor], list[Tensor]]  # D_Y's heads, for adversarial terms alone

    def __init__(self, **images: Any) -> None:
        for name, image in images.items():
            setattr(self, name, image)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"A loss term read images.{name}, which is not in its `needs`.")


class Term(nn.Module):
    """One term of the generators' loss. `forward` returns a scalar, unweighted."""

    needs: tuple[str, ...] = ("source", "translation")
    """Which of the `Images` it reads. A method computes only those that some term needs."""

    batchable: bool = False
    """True if it is a mean over images taken one by one, so that directions can share a batch."""

    def forward(self, images: Images) -> Tensor:
        raise NotImplementedError


def shrink(images: Tensor, factor: int) -> Tensor:
    """Average blocks of `factor` × `factor` pixels, to spare a costly term most of its work."""
    return F.avg_pool2d(images, factor) if factor > 1 else images
