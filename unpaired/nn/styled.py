"""Generators that are told what style to draw in."""

import torch
from torch import Tensor, nn

KEPT_STYLES = 8


class Styled(nn.Module):
    """Its `forward` takes images and their style: a row of numbers, for each of them or for all."""

    def style_of(self, images: Tensor) -> Tensor:
        """A row for each image of the domain that it translates into."""
        raise NotImplementedError

    def style_for(self, seed: int) -> Tensor:
        """The one row that is used when no image is given."""
        raise NotImplementedError


class StyleBank(Styled):
    """A seed picks among the styles, of `length` numbers, of some of the target's training images.

    Those go into the model file, and the images themselves do not.
    """

    def __init__(self, length: int) -> None:
        super().__init__()
        self.styles = nn.Buffer(torch.zeros(KEPT_STYLES, length))

    def remember(self, images: Tensor) -> None:
        """The most typical comes first, and is the default."""
        styles = torch.cat([self.style_of(image) for image in images.split(1)])
        self.styles.copy_(styles[(styles - styles.mean(0)).norm(dim=1).argsort()])

    def style_for(self, seed: int) -> Tensor:
        return self.styles[seed % KEPT_STYLES, None]
