"""Checks of generators, discriminators and edge detectors. They download nothing."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..inference.model_file import load_model, save_model
from ..inference.translator import Translator
from ..nn.staged import describe, judge
from ..nn.styled import StyleBank
from ..recipe.parts import Builder, Parts, complete
from ..recipe.schema import Part, Recipe
from ..registry import Registry
from .bench import check_gradient, check_half_precision, check_state, fresh, pictures
from .meta_device import check_meta_pass

ODD_SIZES = ((1, 1, 1), (2, 33, 47), (1, 70, 5))
LEVEL = 2 / 255


def model_around(name: str, registry: Registry, **options: Any) -> Translator:
    """An untrained model whose G is a registered generator, and changes its input."""
    values = {
        "name": name,
        "method": {"type": "cycle"},
        "generators": {"G": {"type": name, **options}},
        "data": {"size": 32},
        "train": {"steps": 1},
    }
    recipe = Recipe.checked(values, f"the check of {name}")
    complete(recipe, registry)
    model = fresh(Translator(Parts(recipe, registry))).eval()
    if isinstance(generator := model.generator(), StyleBank):
        with torch.no_grad():
            generator.remember(pictures(len(generator.styles), 64, 64))
    return model


def check_generator(name: str, registry: Registry, **options: Any) -> None:
    torch.manual_seed(0)
    model = model_around(name, registry, **options)
    for size in ODD_SIZES:
        result = model(batch := pictures(*size))
        assert result.shape == batch.shape, (
            f"It turns {tuple(batch.shape)} into {tuple(result.shape)}. Is its `multiple` right?"
        )
        assert result.abs().max() <= 1, "Its output leaves [-1, 1]."
    generator, batch = model.generator(), pictures(2, 64, 64)
    if getattr(generator, "margin", None) is not None:
        _check_tiles(model)
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, file := Path(folder, "model.safetensors"))
        again = load_model(file, registry).translate(batch)
    assert torch.allclose(again, model.translate(batch), atol=1e-5), (
        "It translates otherwise after saving and loading. Keep state in parameters and buffers."
    )
    iterative = getattr(generator, "iterative", False)
    if not iterative:
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        loss = model(batch.requires_grad_()).square().mean()
        check_gradient(loss, weights, "its output to its weights")
        check_gradient(loss, [batch], "its output to its input")
    check_half_precision(model, lambda: model(batch))
    if not iterative:
        check_meta_pass(model, model, batch)


def check_discriminator(name: str, registry: Registry, **options: Any) -> None:
    def build() -> nn.Module:
        return fresh(Builder(registry).build("discriminators", Part(type=name, **options)))

    def scores(network: nn.Module, batch: Tensor) -> Tensor:
        heads = judge(network, describe(network, batch))
        assert all(len(x) == len(batch) for x in heads), "It must score each image of a batch."
        return torch.cat([head.flatten() for head in heads])

    torch.manual_seed(0)
    network = build()
    side = max(32, getattr(network, "smallest", 1))
    for size in ((2, side, side), (3, side + 5, side + 18)):
        batch = pictures(*size).requires_grad_()
        loss = (scores(network, batch) - 1).square().mean()
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        check_gradient(loss, weights, "its scores to its weights")
        check_gradient(loss, [batch], "its scores to the images")
    check_state(network, build, partial(scores, batch=batch))
    check_half_precision(network, lambda: scores(network, batch))
    check_meta_pass(network, partial(scores, network), batch)


def check_edges(name: str, registry: Registry, **options: Any) -> None:
    torch.manual_seed(0)
    detector = fresh(Builder(registry).build("edges", Part(type=name, **options)))
    edges = detector(batch := pictures(2, 33, 47).requires_grad_())
    assert edges.shape == (2, 1, 33, 47), f"It gives {tuple(edges.shape)} for 2×3×33×47."
    assert 0 <= edges.min() <= edges.max() <= 1, "Its map leaves [0, 1]."
    check_gradient(edges.mean(), [batch], "its map to the images")
    check_half_precision(detector, lambda: detector(batch))
    check_meta_pass(detector, detector, batch)


def _check_tiles(model: Translator) -> None:
    generator: Any = model.generator()
    image = pictures(1, 77, 2 * generator.margin + 3 * getattr(generator, "multiple", 1) + 201)
    for picture in (image, image.transpose(2, 3)):
        whole, tiles = (model.translate(picture, scale="native", tile=n) for n in (None, 100))
        assert (whole - tiles).abs().max() < 0.1 * LEVEL, (
            "In tiles it gives other pixels. Its `margin` or `multiple` is too small, or it reads "
            "the whole picture by a layer of its own."
        )
