"""Terms that set a generator against a discriminator."""

import torch
from pydantic import PositiveFloat
from torch import Tensor

from .term import Images, Term


class Adversarial(Term):
    """A term with two sides, both functions of the discriminator's float32 scores.

    The term's weight applies to the generator's side alone. Each side is averaged over the
    discriminator's heads.
    """

    needs = ("translation",)

    def generator_loss(self, fake: Tensor) -> Tensor:
        raise NotImplementedError

    def discriminator_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, images: Images) -> Tensor:
        heads = images.discriminator(images.translation)
        return torch.stack([self.generator_loss(fake) for fake in heads]).mean()


class LeastSquares(Adversarial):
    """LSGAN (Mao et al.). `factor` multiplies the generator's side: CycleGAN has 1, DLP-GAN ½.

    `judge_factor` multiplies the sum of the discriminator's two errors.
    """

    def __init__(self, *, factor: PositiveFloat = 1.0, judge_factor: PositiveFloat = 0.5) -> None:
        super().__init__()
        self.factor, self.judge_factor = factor, judge_factor

    def generator_loss(self, fake: Tensor) -> Tensor:
        return self.factor * (fake - 1).square().mean()

    def discriminator_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        return self.judge_factor * ((real - 1).square().mean() + fake.square().mean())
