"""The option schemas of constructors that are not a plain `__init__`."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Literal

import pydantic
import pytest

from unpaired import UserError
from unpaired.recipe.options import schema_of


@dataclasses.dataclass
class DataclassOptions:
    sizes: list[int] = dataclasses.field(default_factory=lambda: [1])
    path: Path | None = None


class PydanticOptions(pydantic.BaseModel):
    sizes: list[int] = pydantic.Field(default_factory=lambda: [1])


class NestedAlias:
    Mode = Literal["a", "b"]

    def __init__(self, mode: Mode = "a"): ...


@pytest.mark.parametrize("constructor", [DataclassOptions, PydanticOptions])
def test_a_default_factory_supplies_the_default(constructor):
    assert schema_of(constructor).checked({}, "options").model_dump(mode="json")["sizes"] == [1]


def test_an_inherited_field_is_resolved_in_the_module_of_its_base():
    derived = dataclasses.dataclass(type("Derived", (DataclassOptions,), {"__module__": "math"}))
    assert schema_of(derived).checked({"path": "a"}, "options").path == Path("a")


def test_an_annotation_may_name_a_class_attribute():
    with pytest.raises(UserError, match="'a' or 'b'"):
        schema_of(NestedAlias).checked({"mode": "c"}, "options")
