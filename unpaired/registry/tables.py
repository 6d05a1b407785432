"""The registry: one table of named entries for each kind of thing."""

import inspect
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ..messages import UserError, described, unknown
from .catalogue import Archive, Catalogue, Task, Weights
from .hooks import Target

BY_HAND = "Registry.add"


@dataclass(frozen=True)
class Component:
    """A constructor, perhaps not yet imported."""

    target: Callable[..., Any] | str
    summary: str
    origin: str

    @classmethod
    def of(cls, target: Target, summary: str, origin: str) -> "Component":
        if callable(target):
            summary = summary or (inspect.getdoc(target) or "").partition("\n")[0]
        return cls(target if callable(target) else str(target), summary, origin)

    def load(self) -> Callable[..., Any]:
        if not isinstance(self.target, str):
            return self.target
        try:
            return pkgutil.resolve_name(self.target)
        except (Exception, SystemExit) as error:
            raise UserError(
                f"In the plugin {self.origin}: {self.target} failed to import: {described(error)}"
            ) from error


@dataclass(frozen=True)
class RecipeFile:
    path: Path
    summary: str


class Summarised(Protocol):
    @property
    def summary(self) -> str: ...


class Table[T: Summarised]:
    """Entries of one kind by name, each with the plugin or file that it came from."""

    def __init__(self, noun: str) -> None:
        self.noun = noun
        self.origins: dict[str, str] = {}
        self._entries: dict[str, T] = {}

    def add(self, name: str, entry: T, origin: str, *, override: bool = False) -> None:
        if name in self._entries and not override:
            raise UserError(
                f"the {self.noun} {name!r} already comes from {self.origins[name]}, which keeps it"
            )
        self._entries[name] = entry
        self.origins[name] = origin

    def __getitem__(self, name: str) -> T:
        if name not in self._entries:
            raise UserError(unknown(self.noun, name, self))
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)


class Registry:
    """Everything that a recipe or a command can name. `load_registry` makes a full one."""

    def __init__(self) -> None:
        self.recipes = Table[RecipeFile]("recipe")
        self.tasks = Table[Task]("task")
        self.generators = Table[Component]("generator")
        self.discriminators = Table[Component]("discriminator")
        self.losses = Table[Component]("loss")
        self.edges = Table[Component]("edge detector")
        self.datasets = Table[Component]("dataset")
        self.methods = Table[Component]("method")
        self.rules = Table[Component]("rule")
        self.metrics = Table[Component]("metric")
        self.loggers = Table[Component]("logger")
        self.importers = Table[Component]("importer")
        self.archives = Table[Archive]("archive")
        self.weights = Table[Weights]("weights")
        self.files: tuple[list[str], list[str]] = ([], [])
        """The user's plugin files and catalogue files."""
        self.versions: dict[str, str] = {}
        """By origin: an installed plugin's version, or a hash of a plugin file."""

    def add(
        self, kind: str, name: str, target: Target, summary: str = "", *, origin: str = BY_HAND
    ) -> None:
        """What a hook's `register` does. From a notebook, a cell may add its name again."""
        kinds = self.tables.keys() - Catalogue.model_fields.keys()
        if kind not in kinds:
            raise UserError(unknown("kind", kind, kinds))
        table = self.tables[kind]
        entry: Summarised = Component.of(target, summary, origin)
        if kind == "recipes":
            entry = RecipeFile(Path(str(target)), summary)
        table.add(name, entry, origin, override=table.origins.get(name) == origin == BY_HAND)

    @property
    def flags(self) -> list[str]:
        """The arguments that give another command the same registry."""
        named = zip(("--plugin", "--registry"), self.files, strict=True)
        return [word for flag, files in named for file in files for word in (flag, file)]

    @property
    def tables(self) -> dict[str, Table[Any]]:
        return {kind: table for kind, table in vars(self).items() if isinstance(table, Table)}
