"""Directory names that denote a training, validation or test split."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from string import digits
from typing import Literal, NamedTuple

Split = Literal["train", "validation", "test"]

_PATTERN = re.compile(
    r"(?P<prefix>.*[-_ .])?"
    r"(?:(?P<train>train(?:ing|val)?|imagestr)|(?P<test>test(?:ing)?|imagests|h[eo]ld[-_ ]?out)"
    r"|(?P<validation>val(?:id(?:ation)?)?|eval(?:uation)?|dev))"
    r"(?:[-_ ]?(?:set|data))?(?P<suffix>[a-z]|[-_ .\d].*)?",
    re.IGNORECASE,
)
_AMBIGUOUS_NAMES = ("valid", "dev", "eval", "evaluation")


class SplitName(NamedTuple):
    split: Split
    qualifier: str
    """The rest of the name, normalized: "a" for `trainA`, "cats" for `cats_test`."""


def normalize_name(name: str) -> str:
    """Lowercase `name` and remove its separators."""
    return re.sub(r"[-_ ]", "", name).lower()


def parse_split_name(name: str) -> SplitName | None:
    """Parse a name such as `testing`, `valB` or `train2017`. Return None for other names."""
    if not (match := _PATTERN.fullmatch(name)):
        return None
    split: Split = "train" if match["train"] else "test" if match["test"] else "validation"
    return SplitName(split, normalize_name((match["prefix"] or "") + (match["suffix"] or "")))


def are_splits_of_one_dataset(first_name: str, second_name: str) -> bool:
    """Return whether two names differ only in the split, as `training` and `testing` do."""
    first, second = parse_split_name(first_name), parse_split_name(second_name)
    if not first or not second:
        return False
    return first.qualifier == second.qualifier and first.split != second.split


def group_by_split(paths: Sequence[str]) -> dict[Split, list[str]]:
    """Group relative POSIX file paths by the split that one of their directories is named for.

    A path with no such directory is in "train".
    """
    by_directory = defaultdict(list)
    for path in paths:
        by_directory[path.rpartition("/")[0]].append(path)
    components = {directory: tuple(directory.split("/")) for directory in by_directory}
    train_qualifiers = defaultdict(set)  # by parent directory
    for parts in components.values():
        for depth, name in enumerate(parts):
            if (parsed := parse_split_name(name)) and parsed.split == "train":
                train_qualifiers[parts[:depth]].add(parsed.qualifier)
    groups: dict[Split, list[str]] = {"train": [], "validation": [], "test": []}
    for directory, parts in components.items():
        splits = (_get_split(x, train_qualifiers[parts[:depth]]) for depth, x in enumerate(parts))
        groups[next((x for x in splits if x != "train"), "train")] += by_directory[directory]
    return {split: sorted(group) for split, group in groups.items()}


def _get_split(name: str, train_qualifiers: Collection[str]) -> Split:
    """A name that may be a category, such as `test_tubes` or `valid`, needs a `train` sibling."""
    if not (parsed := parse_split_name(name)):
        return "train"
    is_unambiguous = not parsed.qualifier and name.lower() not in _AMBIGUOUS_NAMES
    qualifiers = parsed.qualifier, parsed.qualifier.rstrip(digits)  # `test1` is beside `train`
    has_sibling = any(qualifier in train_qualifiers for qualifier in qualifiers)
    return parsed.split if is_unambiguous or has_sibling else "train"
