"""What the user asks for, and the recipe that it comes to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from ..data.folders import Folders, existing_folder, find_domains
from ..inference.hub import on_hub
from ..messages import UserError
from ..recipe.layers import LayerStack, Values, merge, nest
from ..recipe.options import schema_of
from ..recipe.parts import complete
from ..recipe.recipe_file import read_recipe, resolve_data_paths, resolve_path, to_path
from ..recipe.schema import BUDGETS, SIDES, Data, Recipe
from ..registry import Registry
from .warm_start import with_generators_of

Place = str | PathLike[str]


@dataclass(frozen=True)
class Request:
    """The arguments of `unpaired run` that decide what is learned."""

    method: Place
    task: str | None = None
    data: Place | None = None
    source: Place | None = None
    target: Place | None = None
    preset: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    steps: int | None = None
    epochs: float | None = None
    minutes: float | None = None
    seed: int | None = None
    start_from: Place | None = None
    reverse: bool = False

    def resolve(self, registry: Registry) -> Recipe:
        """Lay the preset, the task, the settings and the flags over the recipe, in that order.

        All of these describe the domains in their original order. `reverse` swaps them last.
        """
        stack, is_untrained = self._merge_layers(registry)
        values = stack.values
        values = merge(values, {"train": budget_flags(self.steps, self.epochs, self.minutes)})
        if is_untrained:  # a budget that was given to all methods alike does not concern it
            values = merge(values, {"train": {"steps": 0}})
        if self.seed is not None:
            values = merge(values, {"train": {"seed": self.seed}})
        values["data"] = self._resolve_data(
            values, Recipe.checked(values, "the recipe").data, registry
        )
        recipe = Recipe.checked(values, "the recipe")
        complete(recipe, registry)
        resolved = recipe.model_dump()
        if recipe.data.reversed:
            resolved["data"] = swap_domains(resolved["data"])
        stack.check_nulls(resolved)
        return recipe.model_copy(deep=True)  # converts the parser's keys and numbers to built-ins

    def _resolve_data(self, values: Values, data: Data, registry: Registry) -> Values:
        """Return the `data` section of `values`, validated as `data`, with the flags applied."""
        is_reversed, data.reversed = data.reversed != self.reverse, False
        named = "names" in values.get("data", {})
        folders = folder_settings(data, named, registry, self.data, self.source, self.target)
        section = merge(values, {"data": {**folders, "reversed": is_reversed}})["data"]
        section = resolve_data_paths(section)  # so that it resumes from anywhere
        return swap_domains(section) if is_reversed else section

    def _merge_layers(self, registry: Registry) -> tuple[LayerStack, bool]:
        """Merge recipe, preset, task and settings. Also return whether the recipe has 0 steps."""
        file, settings = read_recipe(self.method, registry), nest(self.settings)
        flags = {"preset": self.preset, "task": self.task}
        settings |= {key: value for key, value in flags.items() if value}
        task = settings.get("task")
        task_settings = {} if task is None else nest(registry.tasks[str(task)].settings)
        preset = file.select_preset(settings, task_settings, registry)
        base, *layers = file.list_layers(preset)
        stack = LayerStack(base)
        for layer in layers:
            stack.apply_layer(layer)
        if isinstance(stored := stack.values.get("data"), dict) and stored.get("reversed"):
            stack.values["data"] = swap_domains(stored)  # the recipe of a reversed run
        is_untrained = isinstance(own := stack.values.get("train"), dict) and own.get("steps") == 0
        stack.apply_layer(task_settings)
        if self.start_from:
            settings = nest({**settings, "train.start_from": self.start_from})
        merged = merge(stack.values, settings)
        train = merged.get("train")
        if isinstance(train, dict) and train.get("start_from"):
            path = to_path(train["start_from"])
            model = path.as_posix() if on_hub(path) else resolve_path(train, "start_from")
            data = Data.checked(merged.get("data", {}), "data")
            names = self._resolve_data(merged, data, registry)["names"]
            stack.values = with_generators_of(model, stack.values, list(map(str, names)), registry)
            settings = nest({**settings, "train.start_from": model})
        stack.apply_layer(settings | {"preset": preset})
        return stack, is_untrained


def swap_domains(data: Values) -> Values:
    """Return a `data` section with the datasets, names and per-domain settings exchanged."""
    opposite = dict(zip(SIDES, SIDES[::-1], strict=True))
    swapped = {}
    for key, value in data.items():
        if key == "names" and isinstance(value, list | tuple):
            value = value[::-1]
        elif key not in SIDES and isinstance(value, dict):
            value = {opposite.get(domain, domain): x for domain, x in value.items()}
        swapped[opposite.get(key, key)] = value
    return swapped


def folder_settings(
    current: Data,
    named: bool,
    registry: Registry,
    data: Place | None,
    source: Place | None = None,
    target: Place | None = None,
) -> Values:
    """What --data, --source and --target stand for. Domains that are `named` keep their names."""
    layer: Values = {}
    names = list(current.names)
    if data and (source or target):
        raise UserError("Give --data, or --source and --target, but not both.")
    if data:
        order = slice(None, None, -1 if current.reversed else 1)
        found = find_domains(existing_folder(data), names[order] if named else ())
        names = list(found)[order]
        for side, directories in zip(SIDES[order], found.values(), strict=True):
            part = getattr(current, side)  # a task's dataset stays, if it reads folders
            options = schema_of(registry.datasets[part.type].load()).model_fields if part else {}
            kind = part.type if "path" in options else "folder"
            layer[side] = _folder(kind, directories)
            if kind != "folder" and "validation" not in options:
                del layer[side]["validation"]
    for index, given in enumerate((source, target)):
        if given:
            folder = existing_folder(given)
            layer[SIDES[index]], names[index] = _folder("folder", Folders(folder)), folder.name
    if source and target and names[0] == names[1]:  # day/train and night/train
        components = (reversed(Path(layer[side]["path"]).parts) for side in SIDES)
        names = next(([a, b] for a, b in zip(*components, strict=False) if a != b), names)
    return layer if named else {**layer, "names": names}


def budget_flags(steps: int | None, epochs: float | None, minutes: float | None) -> Values:
    given = {k: v for k, v in zip(BUDGETS, (steps, epochs, minutes), strict=True) if v is not None}
    if len(given) > 1:
        raise UserError("Give one of --steps, --epochs and --minutes.")
    return given


def _folder(kind: str, directories: Folders) -> Values:
    path, test, validation = (x and str(x) for x in directories)
    return {"type": kind, "path": path, "test": test, "validation": validation, "download": None}
