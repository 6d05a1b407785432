"""YAML for hand-written settings: decimal numbers, keys with line numbers, no implicit nulls."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from ..messages import UserError

MAX_VALUES = 10_000
INT, FLOAT, NULL, TIMESTAMP = (
    f"tag:yaml.org,2002:{kind}" for kind in ("int", "float", "null", "timestamp")
)
NUMBER_HINT = "Write numbers with a decimal point and no thousands separator: 0.5, 10000."


class SourceKey(str):
    """A mapping key that records the file and line on which it was written.

    Copying or pickling it gives a plain `str`, as it gives a plain number for `_SourceNumber`.
    """

    file: Path
    line: int

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


class _SourceNumber:
    """A number whose `str` is its source text, so that a text field reads `007` as "007"."""

    text: str

    def __str__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple[Any, ...]:
        return int if isinstance(self, int) else float, (self.text,)


class _SourceInt(_SourceNumber, int): ...


class _SourceFloat(_SourceNumber, float): ...


def find_key(keys: Iterable[Any], name: object) -> Any:
    """Return the element of `keys` that equals `name`, which may be a `SourceKey`, or None."""
    return next((key for key in keys if key == name), None)


def copy_location(key: object, name: str) -> str:
    """Return `name` with the file and line of `key`, if `key` has them."""
    return _create_key(name, key.file, key.line) if isinstance(key, SourceKey) else name


def format_location(key: object) -> str:
    """Return " (FILE, line N)" for a key from a file, and "" for any other."""
    return f" ({key.file}, line {key.line})" if isinstance(key, SourceKey) else ""


def _create_key(name: str, file: Path, line: int) -> SourceKey:
    key = SourceKey(name)
    key.file, key.line = file, line
    return key


class _Loader(yaml.SafeLoader):
    """Reads decimal numbers and no dates. In YAML 1.1, 2e-4 is text, 010 is 8 and 1:30 is 90."""

    file: Path | None = None
    yaml_implicit_resolvers = {
        first: [(tag, form) for tag, form in resolvers if tag not in (INT, FLOAT, TIMESTAMP)]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Construct a dict whose keys are all strings."""
        self.flatten_mapping(node)
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            name = _create_key(key.value, self.file, line) if self.file else key.value
            set_item(mapping, name, self.construct_object(value, deep))
        return mapping

    def construct_number(self, node: yaml.ScalarNode) -> int | float:
        number = _SourceInt(node.value) if node.tag == INT else _SourceFloat(node.value)
        number.text = node.value
        return number


def set_item(mapping: dict[str, Any], key: str, value: Any) -> None:
    """Assign `mapping[key]`, and replace an equal key object so that its location is `key`'s."""
    if key in mapping:
        items = [(key if name == key else name, item) for name, item in mapping.items()]
        mapping.clear()
        mapping.update(items)
    mapping[key] = value


class _Dumper(yaml.SafeDumper):
    """Quotes the text that `_Loader`, or any other, would take for a number."""


for _tag, _form in (
    (INT, r"[-+]?\d+(_\d+)*$"),
    (FLOAT, r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"),
):
    for _kind in (_Loader, _Dumper):
        _kind.add_implicit_resolver(_tag, re.compile(_form), list("-+.0123456789"))
    _Loader.add_constructor(_tag, _Loader.construct_number)


def parse_yaml(text: str | bytes, where: str, file: Path | None = None) -> Any:
    """Parse `text`, or raise a UserError that names `where`. Keys record `file`, if given."""
    try:
        root = yaml.compose(text, _Loader)
        if root is None or _is_empty(root):
            raise UserError(f"{where} is empty, or only a comment. Write a value or `key: value`.")
        _check_tree(root, where)
        loader = _Loader("")
        loader.file = file and file.absolute()
        return loader.construct_document(root)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        if (
            isinstance(error, yaml.reader.ReaderError)
            and isinstance(text, bytes)
            and (error.encoding != "unicode" or error.character == 0)  # UTF-16 without a BOM
        ):
            line = text[: error.position].count(b"\n") + 1
            raise UserError(f"{where}, line {line}: not UTF-8. Save it as UTF-8.") from None
        raise UserError(f"{where} is not valid YAML: {_format_error(error, text)}") from None


def _format_error(error: Exception, text: str | bytes) -> str:
    """Return PyYAML's message, and the line of the first tab and no-break space in `text`."""
    message = re.sub(r'in "<(unicode|byte) string>", ', "", str(error))
    text = text.decode(errors="replace") if isinstance(text, bytes) else text
    for character, name in (("\t", "tab"), ("\N{NO-BREAK SPACE}", "no-break space")):
        if character in text:
            line = text.partition(character)[0].count("\n") + 1
            message += f"\nThere is a {name} in line {line}. Replace it with ordinary spaces."
    return message


def to_yaml(values: Any) -> str:
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def _check_tree(root: yaml.Node, where: str) -> None:
    """Reject valid YAML that is usually a typing error, and unbounded alias expansion."""
    nodes = [root]
    for node in nodes:
        if len(nodes) > MAX_VALUES:
            raise UserError(f"{where} expands to more than {MAX_VALUES:,} values.")
        if isinstance(node, yaml.SequenceNode):
            errors = _find_sequence_errors(node)
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            errors = _find_mapping_errors(node)
            nodes += [value for _, value in node.value]
        else:
            continue
        for invalid_node, message in errors:
            raise UserError(f"{where}, line {invalid_node.start_mark.line + 1}: {message}")


def _is_empty(node: yaml.Node) -> bool:
    return node.tag == NULL and not node.value


def _find_mapping_errors(node: yaml.MappingNode) -> Iterable[tuple[yaml.Node, str]]:
    names = set()
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            yield key, "a key must be text, not a list or a mapping."
        elif key.value in names:
            yield key, f"the key {key.value!r} is repeated."
        elif _is_empty(value):
            hint = "Write a value, {} for no change, or null to remove the key."
            if ":" in key.value or "=" in key.value:
                hint = "Write `key: value`, with a space after the colon."
            elif node.flow_style and key.value[:1].isdigit():
                hint = f"A comma separates entries. {NUMBER_HINT}"
            yield key, f"the key {key.value!r} has no value. {hint}"
        else:
            names.add(key.value)


def _find_sequence_errors(node: yaml.SequenceNode) -> Iterable[tuple[yaml.Node, str]]:
    """Yield empty items, and commas inside numbers: `[10,000]` and `[0,5, 1,5]`, not `[0,1,5]`."""
    for item in filter(_is_empty, node.value):
        yield item, "a list item has no value."
    pairs = list(pairwise(node.value))
    unspaced = [(a, b) for a, b in pairs if b.start_mark.index == a.end_mark.index + 1]
    for left, right in unspaced:
        is_numeric = left.tag == INT and right.tag in (INT, FLOAT)
        if is_numeric and (re.match(r"0\d", right.value) or len(unspaced) < len(pairs)):
            hint = f"{NUMBER_HINT} Between two numbers, put a space after the comma."
            yield left, f"{left.value},{right.value} is ambiguous. {hint}"
