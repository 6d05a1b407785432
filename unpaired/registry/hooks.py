"""The hooks that a plugin may implement."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import pluggy

hookspec = pluggy.HookspecMarker("unpaired")
hookimpl = pluggy.HookimplMarker("unpaired")

Target = Callable[..., Any] | str | Path


class Register(Protocol):
    def __call__(self, name: str, target: Target, summary: str = "") -> None:
        """Put a constructor, a "module:Class" string or (for a recipe) a file under a name."""


@hookspec
def register_generators(register: Register) -> None:
    """Register networks that turn an image into an image."""


@hookspec
def register_discriminators(register: Register) -> None:
    """Register networks that score how real an image looks."""


@hookspec
def register_losses(register: Register) -> None:
    """Register loss terms."""


@hookspec
def register_datasets(register: Register) -> None:
    """Register sources of one domain's images."""


@hookspec
def register_edges(register: Register) -> None:
    """Register edge detectors."""


@hookspec
def register_methods(register: Register) -> None:
    """Register training methods."""


@hookspec
def register_rules(register: Register) -> None:
    """Register rules, which settle part of a recipe from the data before a run starts."""


@hookspec
def register_metrics(register: Register) -> None:
    """Register ways to score translations."""


@hookspec
def register_loggers(register: Register) -> None:
    """Register receivers of a run's losses, scores and pictures."""


@hookspec
def register_importers(register: Register) -> None:
    """Register readers of other tools' checkpoints."""


@hookspec
def register_recipes(register: Register) -> None:
    """Register recipe files."""


@hookspec
def register_catalogue(register: Callable[[Path], None]) -> None:
    """Register a file of tasks, archives and weights in the form of registry.yaml."""
