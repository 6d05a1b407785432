"""One `Trainer` step and a translation under the conditions of a GPU, without one."""

from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

from ..data.images import Pixels
from ..hardware import Hardware
from ..inference.levels import to_levels
from ..inference.translator import Translator
from ..nn.styled import KEPT_STYLES, Styled
from ..recipe.parts import Parts
from ..recipe.schema import Recipe
from ..training.method import Method
from ..training.proceed import build_method
from ..training.trainer import Trainer
from .bench import fresh, pictures
from .fp16 import Float32Accumulation
from .meta_device import META, HostReadError, simulate_gpu


def check_meta_step(parts: Parts) -> None:
    """Check on the meta device, which needs no pretrained weights."""
    recipe = parts.recipe
    trainer = _build_trainer(parts.build("methods", recipe.method), recipe, META)
    for optimizer in trainer.optimizers.values():
        optimizer.on_cuda = True  # on other devices it reads whether the step is finite
    with simulate_gpu():
        with suppress(HostReadError):  # `calibrate` runs once, so it may read values
            trainer.set_up(lambda: _make_pixels(recipe, KEPT_STYLES))
        if trainer.phases:
            trainer.step(_make_pixels(recipe, recipe.data.batch), 0, 0)
        for name, generator in trainer.translator.generators.items():
            iterative = getattr(generator, "iterative", False)
            with suppress(*[HostReadError] * iterative):
                _translate_image(trainer.translator, reverse=name == "F")


def check_fp16_step(parts: Parts) -> None:
    """Check on the CPU with the recipe's pretrained weights, which set the activations' range."""
    recipe = parts.recipe
    hardware = Hardware(torch.device("cpu"), "fp16")
    trainer = _build_trainer(fresh(build_method(parts)), recipe, hardware)
    advice = "Its maximum is 65504: take sums, squares and matrix products in float32."
    with Float32Accumulation():
        trainer.set_up(lambda: _make_pixels(recipe, KEPT_STYLES))
        if trainer.phases:
            for optimizer in trainer.optimizers.values():
                # An overflow at a higher loss scale is no error, since the scale then adapts.
                optimizer.load_state_dict({**optimizer.state_dict(), "scale": torch.ones(())})
            losses = trainer.step(_make_pixels(recipe, recipe.data.batch), 0, 0)
            for name, loss in zip(trainer.names, losses, strict=True):
                assert loss.isfinite(), f"The loss {name} is {loss} in fp16. {advice}"
            assert not trainer.bad_steps(), f"A gradient is not finite in fp16. {advice}"
        for name in trainer.translator.generators:
            translation = _translate_image(trainer.translator, reverse=name == "F")
            assert translation.isfinite().all(), (
                f"The output of {name} is not finite in fp16. {advice}"
            )


def _build_trainer(method: Method, recipe: Recipe, hardware: Hardware) -> Trainer:
    train = recipe.train.model_copy(update={"compile": False, "start_from": None})
    return Trainer(method, recipe.model_copy(update={"train": train}), hardware)


def _make_pixels(recipe: Recipe, batch_size: int) -> Pixels:
    """A batch of each domain, as the data loader returns it."""
    size = recipe.data.size
    images = to_levels(pictures(2 * batch_size, size, size), torch.uint8).permute(0, 2, 3, 1)
    return np.stack([domain.numpy() for domain in images.chunk(2)])


def _translate_image(translator: Translator, reverse: bool) -> Tensor:
    """Translate at an odd size. A `Styled` generator takes both a seed's style and an image's."""
    image = translator.hardware.images(pictures(1, 33, 47))
    styles = [None, image] if isinstance(translator.generator(reverse), Styled) else [None]
    return torch.cat([translator.translate(image, reverse, style=style) for style in styles])
