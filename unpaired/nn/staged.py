"""Discriminators in two stages, and those made of other discriminators."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field
from torch import Tensor, nn

from ..recipe.parts import Builder
from ..recipe.schema import Part
from .augment import Augmentation, augment


class Staged(nn.Module):
    """It first describes images, by a stage that learns nothing, and then judges the description.

    So a method can describe a translation once, for the generator and for the discriminator.
    """

    length = 1
    """How many tensors a description has."""
    smallest = 1

    def describe(self, images: Tensor) -> list[Tensor]:
        return [images]

    def judge(self, description: Sequence[Tensor]) -> list[Tensor]:
        """The scores of each of its heads. They count equally."""
        raise NotImplementedError

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.judge(self.describe(images))


def describe(network: nn.Module, images: Tensor) -> list[Tensor]:
    """This and `judge` treat any discriminator as a staged one."""
    return network.describe(images) if isinstance(network, Staged) else [images]


def judge(network: nn.Module, description: Sequence[Tensor]) -> list[Tensor]:
    scores = network.judge(description) if isinstance(network, Staged) else [network(*description)]
    return [score.float() for score in scores]


class Several(Staged):
    """The discriminators named under `of`, side by side. Each head of each counts equally.

    Real and generated images alike first pass through the differentiable `augment` steps.
    """

    def __init__(
        self,
        parts: Builder,
        *,
        of: Annotated[dict[str, Part], Field(min_length=1)],
        augment: tuple[Augmentation, ...] = (),
    ) -> None:
        super().__init__()
        self.members = nn.ModuleList(parts.build("discriminators", of[name]) for name in sorted(of))
        self.steps = augment
        self.counts = [m.length if isinstance(m, Staged) else 1 for m in self.members]
        self.length = sum(self.counts)
        self.smallest = max(getattr(member, "smallest", 1) for member in self.members)

    def describe(self, images: Tensor) -> list[Tensor]:
        images = augment(images, self.steps)
        return [part for member in self.members for part in describe(member, images)]

    def judge(self, description: Sequence[Tensor]) -> list[Tensor]:
        rest = iter(description)
        return [
            score
            for member, count in zip(self.members, self.counts, strict=True)
            for score in judge(member, [next(rest) for _ in range(count)])
        ]
