"""Switching between training and eval mode without losing the mode of each submodule."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn


def enable_training_mode(module: nn.Module) -> None:
    """Call `train()`, but keep in eval mode the submodules that were individually set to it."""
    frozen_modules = [x for x in module.modules() if module.training and not x.training]
    module.train()
    for frozen_module in frozen_modules:
        frozen_module.training = False


@contextmanager
def use_eval_mode(module: nn.Module) -> Iterator[None]:
    """Put a module that is training in eval mode for the block, then restore every mode."""
    if not module.training:
        yield
        return
    modes = {submodule: submodule.training for submodule in module.modules()}
    module.eval()
    try:
        yield
    finally:
        module.train()  # an override may do more than set the flags
        for submodule, mode in modes.items():
            submodule.training = mode
