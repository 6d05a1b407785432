"""Checks of loss terms. They download nothing."""

from typing import Any

import torch
from torch import Tensor

from ..losses.adversarial import Adversarial
from ..losses.term import IMAGES, Images, Term
from ..recipe.parts import Parts
from ..recipe.schema import Part, Recipe
from ..registry import Registry
from ..training.request import Request
from .bench import check_gradient, check_half_precision, check_state, fresh, pictures
from .meta_device import check_meta_pass
from .recipes import check_gradients, small


def check_loss(name: str, registry: Registry, **options: Any) -> None:
    """A term that reads what only its own method offers is checked in a recipe that has it."""
    recipe = _host(name, registry)

    def build() -> Term:
        return fresh(Parts(recipe, registry).build("losses", Part(type=name, **options)))

    def value(term: Term, rows: slice = slice(None)) -> Tensor:
        given = Images(**{key: images[key][rows] for key in term.needs})
        if isinstance(term, Adversarial):
            given.discriminator = lambda x: [x.mean(1)]
        return term(given)

    torch.manual_seed(0)
    term = build()
    if unusual := set(term.needs) - set(IMAGES):
        users = [loss for loss in recipe.losses.values() if loss.type == name]
        assert users, f"It needs {', '.join(unusual)}, and no registered recipe has it."
        for entry in users:
            entry.options.update(options)
        check_gradients(Parts(recipe, registry))
        return
    made = ("translation", "reconstruction", "identity")
    images = {key: pictures(2, 67, 70).requires_grad_(key in made) for key in IMAGES}
    loss = value(term)
    assert loss.ndim == 0, f"It must return one number, not {tuple(loss.shape)}."
    check_gradient(loss, [images[key] for key in made], "the term to the generated images")
    if isinstance(term, Adversarial):
        scores = torch.randn(2, 1, 1, 4, 4, requires_grad=True)
        check_gradient(term.discriminator_loss(*scores), [scores], "the discriminator's side")
    if term.batchable:
        apart = (value(term, slice(1)) + value(term, slice(1, 2))) / 2
        assert torch.allclose(loss, apart, 1e-3), "It is `batchable`, but no mean over images."
    check_state(term, build, value)
    check_half_precision(term, lambda: value(term))

    def compute_from(*batches: Tensor) -> Tensor:
        images.update(zip(IMAGES, batches, strict=True))
        return value(term)

    check_meta_pass(term, compute_from, *images.values())


def _host(name: str, registry: Registry) -> Recipe:
    """A recipe of the same plugin that has the term, or else the first one."""
    origin = registry.losses.origins[name]
    for method in registry.recipes:
        if registry.recipes.origins[method] == origin:
            recipe = small(Request(method), registry).resolve(registry)
            if any(loss.type == name for loss in recipe.losses.values()):
                return recipe
    return small(Request(next(iter(registry.recipes))), registry).resolve(registry)
