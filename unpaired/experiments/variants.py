"""From `--vary` to the runs of an ablation."""

import itertools
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..messages import UserError, say, unknown
from ..recipe.layers import Values
from ..recipe.recipe_file import read_recipe
from ..recipe.schema import Ablation
from ..registry import Registry
from ..registry.yaml_parser import parse_yaml
from ..training.request import Request

MOST_RUNS = 200
Vary = str | Sequence[str] | Mapping[str, Sequence[Any]]


def plan(request: Request, vary: Vary, seeds: int, registry: Registry) -> dict[str, Request]:
    """Each run by its folder, `<variant>/seed-<n>`. All variants come before the next seed."""
    axes = _axes(vary, read_recipe(request.method, registry).ablations)
    count = seeds * math.prod(len(axis.variants) for axis in axes)
    if not 1 <= count <= MOST_RUNS:
        raise UserError(f"That is {count:,} runs. An ablation has from 2 to {MOST_RUNS}.")
    if not (request.task or request.data or request.source or request.target):
        request = replace(request, task=next((axis.task for axis in axes if axis.task), None))

    variants: dict[str, Request] = {}
    recipes: dict[str, str] = {}
    for choice in itertools.product(*(axis.variants.items() for axis in axes)):
        label = ",".join(label for label, _ in choice)
        settings = {"data.validation_images": 0, **request.settings}
        for _, changes in choice:  # last, so that they win over a --set of the same section
            settings = {k: v for k, v in settings.items() if k not in changes} | changes
        if labels := settings.keys() & {"name", "task"}:
            raise UserError(f"An ablation cannot vary the {labels.pop()}. Use `unpaired compare`.")
        preset = settings.pop("preset", request.preset)
        variant = replace(request, preset=preset, settings={**settings, "train.deliver": "last"})
        if (recipe := variant.resolve(registry).model_dump_json()) in recipes:
            say(f"Leaving out {label}, which is the same recipe as {recipes[recipe]}.")
        else:
            recipes[recipe] = label
            variants[_folder_name(label, list(variants))] = variant
    if seeds > 1 and any("train.seed" in x for axis in axes for x in axis.variants.values()):
        raise UserError("Use --seeds, or vary train.seed, but not both.")
    if len(variants) < 2:
        raise UserError("--vary gives only one recipe. Vary a key that no other option sets.")
    first = {name: variant.resolve(registry).train.seed for name, variant in variants.items()}
    return {
        f"{name}/seed-{first[name] + turn}": replace(variant, seed=first[name] + turn)
        for turn in range(seeds)
        for name, variant in variants.items()
    }


def _axes(vary: Vary, named: Values) -> list[Ablation]:
    if isinstance(vary, Mapping):
        return [_axis(key, values) for key, values in vary.items()]
    axes, keys = [], set()
    for text in [vary] if isinstance(vary, str) else vary:
        key, assigned, values = (part.strip() for part in text.partition("="))
        if key in keys:
            raise UserError(f"--vary {key} is given twice. List all of its values in one --vary.")
        keys.add(key)
        if assigned:
            axes.append(_axis(key, parse_yaml(f"[{values}]", f"The values of --vary {key}")))
        elif key in named:
            axes.append(Ablation.checked(named[key], f"the ablation {key}"))
        else:
            problem = unknown("ablation", key, named)
            raise UserError(f"{problem} To vary a key, use --vary KEY=V1,V2.")
    return axes


def _axis(key: str, values: Sequence[Any]) -> Ablation:
    if isinstance(values, str) or not isinstance(values, Sequence):
        raise UserError(f"Give a list of values for {key}, not {values!r}.")
    texts = [
        value if isinstance(value, str) else json.dumps(value, default=str) for value in values
    ]
    variants = {f"{key}={text}": {key: value} for text, value in zip(texts, values, strict=True)}
    return Ablation.checked({"variants": variants}, f"--vary {key}")


def _folder_name(label: str, taken: list[str]) -> str:
    """A name that every file system takes, and tells from the others."""
    name = re.sub(r"[^\w=,.+-]+", "_", label.replace(" ", ""))[:80].strip("._") or "variant"
    clash = name.casefold() in map(str.casefold, taken)
    return f"{name}~{len(taken) + 1}" if clash else name
