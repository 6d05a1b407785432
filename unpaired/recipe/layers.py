"""Merging layers of settings: recipe, preset, task, then whatever the caller adds."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..messages import UserError, unknown
from ..registry.yaml_parser import copy_location, format_location, parse_yaml, set_item
from .schema import BUDGETS, SIDES, View
from .schema import Values as Values

KeyPath = tuple[str, ...]


class LayerStack:
    """Merges layers that users wrote, and checks that each of their nulls names a key."""

    def __init__(self, values: Values) -> None:
        self.values = values
        self._unmatched_nulls: list[tuple[KeyPath, Any]] = []

    def apply_layer(self, layer: Values) -> None:
        key_paths = list(_find_unmatched_nulls(self.values, layer))
        self.values = merge(self.values, layer)
        for key_path in key_paths:
            self._unmatched_nulls.append((key_path, _get_parent(self.values, key_path).get("type")))

    def check_nulls(self, resolved: Values) -> None:
        """Raise a UserError for a null that removed nothing and is not a key of `resolved`.

        `resolved` includes defaults. A null in an entry that was later replaced is not checked.
        """
        for key_path, parent_type in self._unmatched_nulls:
            parent, key = _get_parent(resolved, key_path), key_path[-1]
            is_replaced = parent is _MISSING or parent.get("type") != parent_type
            if not is_replaced and key not in parent:
                section = ".".join(key_path[:-1]) or "the recipe"
                problem = unknown("key", key, parent) + format_location(key)
                raise UserError(f"In {section}, null has nothing to remove. {problem}")


_MISSING: Values = {}


def _get_parent(values: Any, key_path: KeyPath) -> Values:
    for key in key_path[:-1]:
        if not isinstance(values := values.get(key), dict):
            return _MISSING
    return values


def _find_unmatched_nulls(base: Any, layer: Mapping[str, Any]) -> Iterator[KeyPath]:
    base = base if isinstance(base, Mapping) else {}
    for key, value in layer.items():
        if value is None and key not in base:
            yield (key,)
        elif isinstance(value, Mapping):
            yield from ((key, *rest) for rest in _find_unmatched_nulls(base.get(key), value))


def merge(base: Values, layer: Mapping[str, Any], at: KeyPath = ()) -> Values:
    """`base` with `layer` laid over it, key by key.

    A null removes a key. A new `type` drops the old type's options. A budget replaces the other
    kinds of budget.
    """
    merged = dict(base)
    if layer.get("type", base.get("type")) != base.get("type"):
        merged = _drop_type_options(base)
    if at == ("train",) and any(layer.get(budget) is not None for budget in BUDGETS):
        merged = {key: value for key, value in merged.items() if key not in BUDGETS}
    for key, value in layer.items():
        if value is None:
            merged.pop(key, None)
            continue
        if isinstance(value, Mapping):
            default = View._field_defaults.get(key) if at == ("data",) else None
            below = _expand_scalar(merged.get(key, default), (*at, key))
            value = merge(below, value, (*at, key))
        set_item(merged, key, value)
    return merged


def _drop_type_options(entry: Values) -> Values:
    """Return the keys of `entry` that still apply after its `type` changes."""
    return {key: value for key, value in entry.items() if key in ("weight", "mu")}


def _expand_scalar(value: Any, key_path: KeyPath) -> Values:
    """Return `value` as a mapping to merge into: one number covers both directions or domains."""
    if isinstance(value, Mapping):
        return dict(value)
    if value is not None and key_path[-1] == "weight":
        return {"forward": value, "reverse": value}
    if value is not None and key_path in (("data", "zoom"), ("data", "margin")):
        return dict.fromkeys(SIDES, value)
    return {}


def _combine_settings(earlier: Any, later: Any, key_path: KeyPath) -> Any:
    """Return two settings of `key_path` as one. Unlike `merge`, this keeps nulls."""
    if not isinstance(later, Mapping):
        return later
    combined = _expand_scalar(earlier, key_path) if key_path else dict(earlier)
    if "type" in combined and later.get("type", combined["type"]) != combined["type"]:
        combined = _drop_type_options(combined)
    for key, value in later.items():
        set_item(combined, key, _combine_settings(combined.get(key), value, (*key_path, key)))
    return combined


def nest(settings: Mapping[str, Any]) -> Values:
    """Turn `{"a.b": 1}` into `{"a": {"b": 1}}`. A later setting of the same key wins."""
    nested: Values = {}
    for dotted, setting in settings.items():
        # A whole entry with a `type` replaces the earlier settings of that entry.
        is_entry = isinstance(setting, Mapping) and "type" in setting
        for value in (None, setting) if is_entry else (setting,):
            for name in reversed(str(dotted).split(".")):
                value = {copy_location(dotted, name): value}
            nested = _combine_settings(nested, value, ())
    return nested


def parse_settings(assignments: Iterable[str]) -> Values:
    """Read `KEY=VALUE` texts, whose values are YAML."""
    settings: Values = {}
    for assignment in assignments:
        key, _, text = (text.strip() for text in assignment.partition("="))
        if not key or not text:
            raise UserError(f"--set takes KEY=VALUE, such as data.size=256, not {assignment!r}.")
        value = parse_yaml(text, f"The value of --set {key}")
        if " #" in text and text[0] not in "\"'[{" and not isinstance(value, dict | list):
            value = text  # YAML would read the path `scans #2` as `scans` and a comment
        settings[key] = _combine_settings(settings.pop(key, None), value, tuple(key.split(".")))
    return settings
