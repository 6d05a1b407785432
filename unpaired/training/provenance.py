"""The software that a run began with, and what has changed when it resumes."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..messages import UserError, say
from ..recipe.parts import entries
from ..recipe.schema import Recipe
from ..registry import Registry

PACKAGES = ("unpaired", "torch", "numpy", "pyvips", "timm", "kornia")


def provenance(recipe: Recipe, registry: Registry) -> dict[str, Any]:
    plugins: dict[str, Any] = {}
    for _, kind, name, _ in entries(recipe):
        origin = registry.tables[kind].origins[name]
        plugins[f"{kind}/{name}"] = {"origin": origin, "version": registry.versions.get(origin)}
    return {"versions": _versions(), "plugins": plugins}


def check_provenance(record: dict[str, Any], registry: Registry) -> None:
    """Refuse to go on without a plugin, and name any software that is not what it was."""
    now = _versions()
    changes = [
        f"{x} {old}, now {now[x]}"
        for x, old in record["versions"].items()
        if now.get(x, old) != old
    ]
    for part, was in record["plugins"].items():
        kind, name = part.split("/", 1)
        table = registry.tables[kind]
        if name not in table:
            raise UserError(
                f"This run needs the {table.noun} {name!r}, from the plugin {was['origin']}. "
                "Install that, or give it with --plugin."
            )
        origin = table.origins[name]
        old, new = _label(**was), _label(origin, registry.versions.get(origin))
        changes += [f"the plugin {old}, now {new}"] * (old != new)
    if changes:
        listed = "; ".join(dict.fromkeys(changes))
        say(f"The run may not go on exactly as it would have. It began with {listed}.")


def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def _label(origin: str, version: str | None) -> str:
    return f"{Path(origin).name} {version or ''}".strip()
