"""Building the components that a recipe names."""

from collections.abc import Callable, Iterator
from typing import Any

from ..messages import UserError, say, unknown
from ..registry import Registry
from ..registry.yaml_parser import format_location
from .options import schema_of, takes_parts
from .schema import SIDES, Part, Recipe


class Builder:
    """Builds components. A constructor with a `parts` parameter is given this."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._shared: dict[object, Any] = {}

    def build(self, kind: str, part: Part | str) -> Any:
        """A new component of a kind such as "generators", from its entry or just its name."""
        part = Part(type=part) if isinstance(part, str) else part
        constructor = self.registry.tables[kind][part.type].load()
        options = dict(schema_of(constructor).checked(part.options, f"the options of {part.type}"))
        if takes_parts(constructor):
            options["parts"] = self
        return constructor(**options)

    def every(self, kind: str) -> dict[str, Any]:
        """Each registered component of a kind. One that cannot be built is named and left out."""
        built, table = {}, self.registry.tables[kind]
        for name in table:
            try:
                built[name] = self.build(kind, name)
            except Exception as error:
                say(f"Leaving out the {table.noun} {name}, from {table.origins[name]}: {error}")
        return built

    def shared[T](self, constructor: Callable[[], T]) -> T:
        """The one instance of a frozen network, however many terms ask for it."""
        if constructor not in self._shared:
            self._shared[constructor] = constructor()
        return self._shared[constructor]

    def edges(self, name: str) -> Any:
        """The one instance of a registered edge detector."""
        if name not in self._shared:
            self._shared[name] = self.build("edges", name)
        return self._shared[name]


class Parts(Builder):
    """The builder of one recipe's components."""

    def __init__(self, recipe: Recipe, registry: Registry) -> None:
        super().__init__(registry)
        self.recipe = recipe


def entries(recipe: Recipe) -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    """The key, kind, registered name and (live) options of each component in a recipe."""
    yield "method", "methods", recipe.method.type, recipe.method.options
    for kind in ("generators", "discriminators", "losses"):
        for name, part in getattr(recipe, kind).items():
            yield f"{kind}.{name}", kind, part.type, part.options
    for kind in ("rules", "loggers"):
        for name, options in getattr(recipe, kind).items():
            yield f"{kind}.{name}", kind, name, options
    for side in SIDES:
        if part := getattr(recipe.data, side):
            yield f"data.{side}", "datasets", part.type, part.options


def complete(recipe: Recipe, registry: Registry) -> None:
    """Check every component's options and write in its defaults, which may change later."""
    registry.metrics[recipe.train.validation_metric]
    for entry in entries(recipe):
        complete_part(registry, *entry)


def complete_part(
    registry: Registry, key: str, kind: str, name: str, options: dict[str, Any]
) -> None:
    schema = schema_of(registry.tables[kind][name].load())
    fixed = ("type", "weight", "mu") if kind == "losses" else ("type",)
    for option in options.keys() - schema.model_fields.keys():
        problem = unknown("key", option, [*schema.model_fields, *fixed])
        raise UserError(f"In {key}, {problem}{format_location(option)}")
    checked = schema.checked(options, key)
    for option, value in checked:  # a component may be made of others of its kind
        for member, part in value.items() if isinstance(value, dict) else ():
            if isinstance(part, Part):
                complete_part(registry, f"{key}.{option}.{member}", kind, part.type, part.options)
    options.update(checked.model_dump(mode="json"))
