"""The KL term of the two variational autoencoders."""

from torch import Tensor

from unpaired.plugin import Images, Term


class CodePrior(Term):
    """The mean square of the source's code, plus that of the translation's."""

    needs = ("code", "translation_code")

    def forward(self, images: Images) -> Tensor:
        return images.code.float().square().mean() + images.translation_code.float().square().mean()
