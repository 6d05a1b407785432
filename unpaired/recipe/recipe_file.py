"""Recipe files: inheritance, presets, and paths relative to the file."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from ..messages import UserError, unknown
from ..registry import Registry
from ..registry.documents import read_settings
from ..registry.yaml_parser import SourceKey, find_key, format_location
from .schema import PATH_OPTIONS, SIDES, Values

DEFAULT_PRESET = "paper"


class RecipeFile(NamedTuple):
    """A recipe and those that it extends. The lists have one entry per file, base first."""

    layers: list[Values]
    presets: dict[str, list[Values]]
    ablations: Values

    def list_layers(self, preset: str | None) -> Iterator[Values]:
        """Yield each file's values, then its part of `preset`. A file thus overrides its base."""
        for index, layer in enumerate(self.layers):
            yield layer
            if preset in self.presets:
                yield self.presets[preset][index]

    def select_preset(
        self, settings: Values, task_settings: Values, registry: Registry
    ) -> str | None:
        """Return the preset that `settings`, the file or the task names, in that priority."""
        for layer in (settings, *reversed(self.layers)):
            if "preset" in layer:
                if layer["preset"] is None:
                    break
                # A resolved recipe has no presets. Its `preset` records the one already applied.
                recorded = self.layers[0].get("preset")
                names = list(self.presets) or ([] if recorded is None else [str(recorded)])
                return _check_preset(layer, names, f"preset of {self.layers[-1]['name']}")
        if task_settings.get("preset") is not None:
            if (preset := str(task_settings["preset"])) in self.presets:
                return preset
            # A task's preset applies to the recipes that have it, so at least one must.
            _check_preset(task_settings, [*self.presets, *_list_presets(registry)], "preset")
        return DEFAULT_PRESET if DEFAULT_PRESET in self.presets else None


def _check_preset(layer: Values, names: list[str], description: str) -> str:
    if (preset := str(layer["preset"])) not in names:
        location = format_location(find_key(layer, "preset"))
        raise UserError(unknown(description, preset, names) + location)
    return preset


def _list_presets(registry: Registry) -> Iterator[str]:
    for name in registry.recipes:
        with suppress(UserError):  # another plugin's invalid recipe must not stop this run
            yield from read_recipe(name, registry).presets


def read_recipe(method: str | PathLike[str], registry: Registry) -> RecipeFile:
    """A registered recipe or a recipe file, with all that it extends."""
    path = Path(method)
    registered = str(method) in registry.recipes or not path.is_file()
    if registered and path.suffix.lower() not in (".yaml", ".yml"):
        return _read(registry.recipes[str(method)].path, str(method), registry)
    return _read(path, path.stem, registry)


def _read(path: Path, name: str, registry: Registry, below: tuple[Path, ...] = ()) -> RecipeFile:
    if path in below:
        raise UserError(f"The recipe {name} extends itself, in {path}.")
    values = read_settings(path)
    values.setdefault("name", name)
    own_presets, ablations = (_pop_section(values, key) for key in ("presets", "ablations"))
    base = RecipeFile([], {}, {})
    location = format_location(find_key(values, "extends"))
    if (extends := values.pop("extends", None)) is not None:
        if (base_name := str(extends)) not in registry.recipes:
            raise UserError(unknown("recipe", base_name, registry.recipes) + location)
        base = _read(registry.recipes[base_name].path, base_name, registry, (*below, path))
    # Only a resolved recipe records its task. Elsewhere these keys would be labels with no effect.
    if base.layers or own_presets:
        _reject_key(values, "task", "A recipe file cannot select a task. Pass --task.")
    for layer in own_presets.values():
        for key in ("task", "preset"):
            _reject_key(layer, key, f"A preset cannot select a {key}.")
    presets = {
        str(preset): [
            *base.presets.get(preset, [{} for _ in base.layers]),
            own_presets.get(preset, {}),
        ]
        for preset in base.presets | own_presets
    }
    return RecipeFile([*base.layers, values], presets, base.ablations | ablations)


def _reject_key(values: Values, name: str, message: str) -> None:
    if values.get(name) is not None:
        raise UserError(message + format_location(find_key(values, name)))


def _pop_section(values: Values, name: str) -> Values:
    location = format_location(find_key(values, name))
    section = values.pop(name, {})
    if not isinstance(section, dict) or not all(isinstance(x, dict) for x in section.values()):
        raise UserError(f"{name} should map each name to its settings.{location}")
    return section


def resolve_path(values: Mapping[str, Any], name: str) -> str:
    """Return the path `values[name]` as absolute. One from a file is relative to that file."""
    key = find_key(values, name)
    directory = key.file.parent if isinstance(key, SourceKey) else Path()
    return str((directory / to_path(values[name]).expanduser()).resolve())


def to_path(value: object) -> Path:
    """Convert a path-like object, such as a `Run`, or a scalar from YAML."""
    return Path(value if isinstance(value, PathLike) else str(value))


def resolve_data_paths(data: Values) -> Values:
    """Return a `data` section with absolute dataset paths, except for those inside a download."""
    resolved = dict(data)
    for side in SIDES:
        if isinstance(options := data.get(side), dict) and not options.get("download"):
            resolved[side] = options | {
                name: resolve_path(options, name)
                for name in PATH_OPTIONS
                if isinstance(value := options.get(name), str | int | float | Path)
                and not isinstance(value, bool)
                and value != ""
            }
    return resolved
