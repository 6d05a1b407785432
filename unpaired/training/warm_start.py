"""Starting a run from a model file's generators."""

import operator
import re
from collections.abc import Sequence
from pathlib import Path

from ..inference.model_file import check_plugins, model_file, recipe_of
from ..inference.tensor_file import read_tensors
from ..inference.translator import Translator
from ..messages import UserError, say
from ..nn.frozen import learned_state
from ..recipe.layers import Values
from ..recipe.parts import Parts
from ..recipe.schema import Recipe
from ..registry import Registry


def match_generators(model_recipe: Recipe, domain_names: Sequence[str]) -> dict[str, str]:
    """Map a run's generator names to those of the model that translate in the same direction.

    G and F are exchanged if a domain name occurs on opposite sides, and none on the same side.
    """
    run_keys, model_keys = map(_get_domain_keys, (domain_names, model_recipe.data.names))
    is_aligned, is_opposed = (
        any(map(operator.and_, run_keys, keys)) for keys in (model_keys, model_keys[::-1])
    )
    pairs = zip("GF", "FG" if is_opposed and not is_aligned else "GF", strict=True)
    return {name: model_name for name, model_name in pairs if model_name in model_recipe.generators}


def _get_domain_keys(names: Sequence[str]) -> list[set[str]]:
    """Normalize each name, with and without the words that both have, as `images` in `a_images`."""
    word_lists = [re.findall(r"[^\W_]+", x.casefold().removeprefix("train")) for x in names]
    shared_words = set.intersection(*map(set, word_lists))
    return [
        {"".join(words), "".join(x for x in words if x not in shared_words)} - {""}
        for words in word_lists
    ]


def with_generators_of(
    model: str, values: Values, domain_names: Sequence[str], registry: Registry
) -> Values:
    """A recipe with the model's generators in place of those of the same direction."""
    file = model_file(Path(model))
    check_plugins(file, registry)
    model_recipe = recipe_of(file)
    entries = {
        name: model_recipe.generators[model_name].model_dump()
        for name, model_name in match_generators(model_recipe, domain_names).items()
    }
    generators = {
        name: entries.get(name, own) for name, own in (values.get("generators") or {}).items()
    }
    return {**values, "generators": generators}


def check_start(model: str, parts: Parts) -> None:
    """Refuse weights that do not fit, and say what of the model the run does not keep."""
    start_from(model, Translator(parts))
    first, recipe = recipe_of(model_file(Path(model))), parts.recipe
    matches = match_generators(first, recipe.data.names)
    used = {name: matches[name] for name in recipe.generators if name in matches}
    directions = f"The model translates {first.data.title()}, and this run {recipe.data.title()}"
    if not used:
        raise UserError(
            f"{directions}, so --from has no generator for this direction. Add or remove "
            "--reverse, or give another model."
        )
    for name, model_name in used.items():
        if name != model_name or first.data.names != recipe.data.names:
            say(f"{directions}: generator {name} starts from the model's {model_name}.")
    for name in first.generators.keys() - used.values():
        say(f"The model's generator {name} is left out, as this recipe has none for its direction.")
    if first.data.size != recipe.data.size:
        say(f"The model was trained at {first.data.size} px; data.size is {recipe.data.size}.")


def start_from(model: str, translator: Translator) -> None:
    """Copy in what the model learned. A frozen encoder stays as it was downloaded."""
    file = model_file(Path(model))
    state, _ = read_tensors(file, "model")
    matches = match_generators(recipe_of(file), translator.recipe.data.names)
    for name in translator.generators.keys() & matches.keys():
        generator, prefix = translator.generators[name], f"generators.{matches[name]}."
        saved = {key.removeprefix(prefix): x for key, x in state.items() if key.startswith(prefix)}
        shapes = [
            {key: x.shape for key, x in each.items()} for each in (saved, generator.state_dict())
        ]
        if shapes[0] != shapes[1]:
            raise UserError(
                f"generators.{name} no longer fits the weights in {file}. With --from, leave "
                "the generators' options as the model has them."
            )
        for key, tensor in learned_state(generator).items():
            tensor.copy_(saved[key])
