"""A record of a frozen network's own layers, by which later additions are recognized."""

import torch
from torch import Tensor, nn

from ..messages import UserError


class LayerIndex:
    """References to the modules and tensors of `layers`. They stay valid when an adapter wraps a
    layer, which changes the `state_dict` keys.
    """

    def __init__(self, layers: nn.Module) -> None:
        self.modules = set(layers.modules())
        self.tensors = _collect_tensors(layers)
        self.structure = _describe_structure(layers)

    def matches(self, layers: nn.Module) -> bool:
        """Whether no module, hook or tensor was added or replaced, and no parameter unfrozen."""
        return _describe_structure(layers) == self.structure

    def swap_tensors_from(self, filled_layers: nn.Module, weights_name: str) -> None:
        """Move the values of `filled_layers` into the indexed tensors, in place."""
        sources = _collect_tensors(filled_layers)
        if sources.keys() != self.tensors.keys():
            raise UserError(
                f"Loading {weights_name} restructures its layers, so they cannot hold adapters. "
                "Add the adapters outside `layers`."
            )
        for name, tensor in self.tensors.items():
            source = sources[name].detach()
            if isinstance(tensor, nn.Parameter):
                source = nn.Parameter(source, tensor.requires_grad)
            torch.utils.swap_tensors(tensor, source)


def _collect_tensors(layers: nn.Module) -> dict[str, Tensor]:
    return dict(layers.named_parameters()) | dict(layers.named_buffers())


def _describe_structure(layers: nn.Module) -> list[object]:
    modules = [
        (name, module, len(module._forward_pre_hooks), len(module._forward_hooks))
        for name, module in layers.named_modules()
    ]
    return [*modules, *((name, x.requires_grad) for name, x in _collect_tensors(layers).items())]
