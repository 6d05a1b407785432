"""A translation, encoded again, should give the content and the style that it was drawn from."""

from torch import Tensor
from torch.nn import functional as F

from unpaired.plugin import Images, Term


class ContentCode(Term):
    """L1 between the content codes of the source and of its translation."""

    needs = ("code", "translation_code")

    def forward(self, images: Images) -> Tensor:
        return F.l1_loss(images.translation_code.float(), images.code.float())


class StyleCode(Term):
    """L1 between the sampled style and the style read from the translation."""

    needs = ("style", "translation_style")

    def forward(self, images: Images) -> Tensor:
        return F.l1_loss(images.translation_style, images.style)
