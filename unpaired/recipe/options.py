"""A constructor's parameters are the schema of its options."""

import builtins
import dataclasses
import inspect
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any, get_type_hints

from pydantic import BaseModel, Field, create_model

from ..messages import UserError
from ..registry.documents import Document


@cache
def schema_of(constructor: Callable[..., Any]) -> type[Document]:
    """A model with a field for each named parameter of `constructor`, other than `parts`."""
    fields: dict[str, Any] = {}
    for name, parameter in _get_signature(constructor).parameters.items():
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if name != "parts" and not variadic:
            default = _get_default(constructor, parameter)
            fields[name] = _resolve_annotation(constructor, parameter), default
    return create_model("Options", __base__=Document, **fields)


def takes_parts(constructor: Callable[..., Any]) -> bool:
    return "parts" in _get_signature(constructor).parameters


def _get_signature(constructor: Callable[..., Any]) -> inspect.Signature:
    """Return the signature. Names imported under TYPE_CHECKING stay forward references."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(constructor, annotation_format=Format.FORWARDREF)
    return inspect.signature(constructor)


def _get_default(constructor: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    """The signature of a dataclass or pydantic model has a placeholder for a `default_factory`."""
    fields: dict[str, Any] = {}
    if dataclasses.is_dataclass(constructor):
        fields = {field.name: field for field in dataclasses.fields(constructor)}
    elif isinstance(constructor, type) and issubclass(constructor, BaseModel):
        fields = dict(constructor.model_fields)
    if callable(factory := getattr(fields.get(parameter.name), "default_factory", None)):
        return Field(default_factory=factory)
    return ... if parameter.default is parameter.empty else parameter.default


def _get_namespace(constructor: Callable[..., Any]) -> dict[str, Any]:
    """The names for its annotations. A dataclass inherits fields from its bases' modules."""
    while isinstance(constructor, partial):
        constructor = constructor.func
    namespace: dict[str, Any] = {}
    for owner in getattr(constructor, "__mro__", [constructor])[::-1]:
        attributes = vars(owner) if isinstance(owner, type) else {}
        module_globals = getattr(sys.modules.get(owner.__module__), "__dict__", {})
        namespace = {**attributes, **namespace, **module_globals}
    function = constructor.__init__ if isinstance(constructor, type) else constructor  # type: ignore[misc]
    function_globals = getattr(inspect.unwrap(function), "__globals__", {})
    return {**namespace, **vars(builtins), **function_globals}


def _resolve_annotation(constructor: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    """Evaluate one option's annotation, so that the other annotations need not be resolvable."""
    if parameter.annotation is parameter.empty:
        return Any
    holder = type("Option", (), {"__annotations__": {"value": parameter.annotation}})
    try:
        return get_type_hints(holder, _get_namespace(constructor), {}, include_extras=True)["value"]
    except NameError as error:
        raise UserError(
            f"The type of the option {parameter.name} of {constructor!r} cannot be resolved "
            f"({error}). Options are validated at run time, so import it outside TYPE_CHECKING."
        ) from None
