"""Reading settings files, and validating them with messages that name the key and its line."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    InstanceOf,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from ..messages import UserError, unknown
from .yaml_parser import NUMBER_HINT, find_key, format_location, parse_yaml

MAX_BYTES = 2**20
Settings = InstanceOf[dict[str, Any]]
"""A field that pydantic does not copy, so that its keys keep their file and line."""


class InvalidKeyError(ValueError):
    """A validator's error about `key_path`, which is relative to the model being validated."""

    def __init__(self, message: str, *key_path: str) -> None:
        super().__init__(message)
        self.key_path = key_path


class Document(BaseModel):
    """A mapping with known keys. A misspelt key is answered with the nearest valid ones."""

    model_config = ConfigDict(
        allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True, protected_namespaces=()
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and cls.model_config.get("extra") != "allow":
            for key in values:
                if key not in cls.model_fields:
                    raise InvalidKeyError(unknown("key", key, cls.model_fields), key)
        return values

    @field_validator("*", mode="wrap")
    @classmethod
    def _convert_field(
        cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        """Accept a number as a path, and reject conversions that change a value's meaning."""
        annotation = cls.model_fields[str(info.field_name)].annotation
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if is_number and annotation in (Path, Path | None):
            value = str(value)
        converted = handler(value)
        _check_conversion(value, converted)
        return converted

    @classmethod
    def checked(cls, values: Any, where: str) -> Self:
        """Validate `values`, or raise a UserError that names `where` and each wrong key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = []
            for problem in error.errors():
                key = ".".join(map(str, problem["loc"]))
                text = problem["msg"].removeprefix("Value error, ")
                if problem["type"] not in ("value_error", "missing"):
                    text += f", not {problem['input']!r}"
                if problem["type"] == "string_type" and isinstance(problem["input"], bool):
                    text += ". Put yes, no, on, off, true and false in quotes to make them text."
                subkeys = getattr(problem.get("ctx", {}).get("error"), "key_path", ())
                text += format_location(_find_deepest_key(values, (*problem["loc"], *subkeys)))
                problems.append(f"{key}: {text}" if key else text)
            raise UserError(f"In {where}, " + "\n  ".join(problems)) from None


def _check_conversion(value: Any, converted: Any) -> None:
    """Raise a ValueError if pydantic converted a boolean to a number, or `10.000` to 10."""
    if value is converted:
        return
    if isinstance(value, bool) and type(converted) in (int, float):
        raise ValueError(f"expected a number, not the boolean {value} (yes, no, on or off)")
    if type(converted) is int and re.fullmatch(r"[1-9]\d{0,2}\.000", str(value)):
        raise ValueError(f"{value!s} is ambiguous for an integer. {NUMBER_HINT}")
    if isinstance(value, Mapping) and isinstance(converted, Mapping):
        value, converted = list(value.values()), list(converted.values())
    if isinstance(value, list | tuple) and isinstance(converted, list | tuple):
        for item, converted_item in zip(value, converted, strict=False):
            _check_conversion(item, converted_item)


def _find_deepest_key(values: Any, key_path: Iterable[str | int]) -> str | None:
    """Return the last key of `key_path` that `values` has. Union tags and indices are skipped."""
    key = None
    for name in key_path:
        if isinstance(values, Mapping) and name in values:
            key, values = find_key(values, name), values[name]
    return key


def read_settings(path: Path) -> dict[str, Any]:
    """Read a hand-written mapping. Its keys keep their location, and its numbers their text."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is past {MAX_BYTES // 2**20} MB, the limit for settings.")
        values = parse_yaml(path.read_bytes(), str(path), path)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    if not isinstance(values, dict):
        raise UserError(f"{path} should hold `key: value` lines.")
    return values
