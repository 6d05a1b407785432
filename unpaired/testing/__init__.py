"""The checks that the bundled parts pass, for plugins' tests. A failure is an AssertionError."""

from typing import Any

from ..messages import UserError, unknown
from ..registry import Registry, load_registry
from .networks import check_discriminator, check_edges, check_generator
from .recipes import check_recipe
from .terms import check_loss

__all__ = ["check", "parts_of"]

CHECKS: dict[str, Any] = {
    "generators": check_generator,
    "discriminators": check_discriminator,
    "edges": check_edges,
    "losses": check_loss,
    "recipes": check_recipe,
}


def parts_of(origin: str, registry: Registry | None = None) -> list[tuple[str, str]]:
    """The kind and name of each part to check, from an origin that `unpaired list` shows."""
    tables = (registry or load_registry()).tables
    known = {place for table in tables.values() for place in table.origins.values()}
    if origin not in known:
        raise UserError(f"{unknown('plugin', origin, known)} Is it installed?")
    return [(kind, x) for kind in CHECKS for x, at in tables[kind].origins.items() if at == origin]


def check(kind: str, name: str, registry: Registry | None = None, **options: Any) -> None:
    """Check a registered part, built with `options`. A recipe's are `preset` and `settings`."""
    if kind not in CHECKS:
        raise UserError(unknown("kind to check", kind, CHECKS))
    CHECKS[kind](name, registry or load_registry(), **options)
