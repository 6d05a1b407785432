"""What a training method is. It declares phases; only the trainer steps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from ..inference.translator import Translator
from ..messages import UserError
from ..recipe.parts import Parts


@dataclass
class Batch:
    """One step's real images, float32 NCHW in [-1, 1]. All phases of the step get the same one."""

    source: Tensor
    target: Tensor
    shared: dict[str, Any] = field(default_factory=dict)
    """Where `begin` leaves what the phases share, and a phase leaves detached tensors."""


@dataclass(frozen=True)
class Phase:
    """Modules that learn together, and the function whose named losses they minimise the sum of.

    The recipe's `optimizers.<name>` sets the phase's optimiser.
    """

    name: str
    modules: list[nn.Module]
    losses: Callable[[Batch], dict[str, Tensor]]


class Method(nn.Module):
    """A translator, all else that training it needs, and the phases of one step.

    Keep state in parameters and buffers, and checkpoints will hold it.
    """

    def __init__(self, parts: Parts) -> None:
        super().__init__()
        self.translator = Translator(parts)

    def begin(self, batch: Batch) -> None:
        """Make passes that several phases share. One of those may take gradients through them."""

    def phases(self) -> list[Phase]:
        """In order. A method with none trains nothing: its run only makes the model file."""
        raise NotImplementedError

    def generators(self, names: str, having: str) -> list[Any]:
        """The generators "G" or, alike, "GF", for a method that calls their `having` directly."""
        recipe, found = self.translator.recipe, self.translator.generators
        if "".join(found) != names:
            listed = " and ".join(f"generators.{name}" for name in names)
            raise UserError(f"The method {recipe.method.type} has {listed}, no more and no fewer.")
        for name, generator in found.items():
            if not hasattr(generator, having):
                raise UserError(
                    f"The method {recipe.method.type} cannot train {recipe.generators[name].type} "
                    f"as generators.{name}, since that has no `{having}`."
                )
            if recipe.data.size % (multiple := getattr(generator, "multiple", 1)):
                raise UserError(f"For {recipe.method.type}, data.size is a multiple of {multiple}.")
        if recipe.generators["G"] != recipe.generators[names[-1]]:
            raise UserError(f"For {recipe.method.type}, give generators.G and F the same options.")
        return list(found.values())


def mixes_images(network: nn.Module) -> bool:
    """Whether an image's result depends on the rest of its batch."""
    norms = (x for x in network.modules() if isinstance(x, nn.modules.batchnorm._BatchNorm))
    return any(norm.training for norm in norms)  # a frozen network's are not


def together(
    network: Callable[[Tensor], Tensor], batches: Mapping[str, Tensor], *, apart: bool = False
) -> dict[str, Tensor]:
    """Apply a network to several equal batches, in one pass unless they must be kept `apart`."""
    if apart or len(batches) < 2:
        return {name: network(batch) for name, batch in batches.items()}
    results = network(torch.cat(list(batches.values()))).chunk(len(batches))
    return dict(zip(batches, results, strict=True))
