"""Finding images in folders as people keep them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..messages import UserError
from .directory_scan import is_data_directory, scan_directory
from .split_names import Split, are_splits_of_one_dataset, normalize_name, parse_split_name

_REMEDY = "Or use --source DIR --target DIR."


class Folders(NamedTuple):
    """One domain's directories. A split with no directory is taken from `train`."""

    train: Path
    test: Path | None = None
    validation: Path | None = None


def existing_folder(path: str | os.PathLike[str]) -> Path:
    folder = Path(path).expanduser()
    if not folder.is_dir():
        problem = "is a file, not a folder" if folder.exists() else "does not exist"
        raise UserError(f"{folder} {problem}. Give a folder of images.")
    return folder.resolve()


def find_images(folder: Path) -> list[str]:
    """Return the sorted relative paths of the images at any depth, without their annotations."""
    return scan_directory(folder).images


def find_domains(root: Path, names: Sequence[str] = ()) -> dict[str, Folders]:
    """The two domains in a data directory by name, the source first.

    It holds trainA and trainB, or train/A and train/B (test and val likewise), or any two
    directories. Those are taken in alphabetical order, unless they match `names` in reverse.
    """
    directories = _list_subdirectories(root)
    splits = _index_splits(directories)
    if ("train", "a") in splits and ("train", "b") in splits:
        order = "ba" if list(map(normalize_name, names)) == ["trainb", "traina"] else "ab"
        return {x.upper(): _get_split_directories(splits, x) for x in order}
    qualifiers = [qualifier for split, qualifier in splits if split == "train"]
    if "train" in directories or ("" in qualifiers and len(splits) == len(directories)):
        train, *held_out = _get_split_directories(splits, "")
        tests, validations = (_list_subdirectories(x) if x else {} for x in held_out)
        domains = {
            key: Folders(directory, tests.get(key), validations.get(key))
            for key, directory in _list_subdirectories(train).items()
        }
    elif len(qualifiers) == 2 and len(splits) == len(directories):  # cats_train, dogs_train
        found = (_get_split_directories(splits, qualifier) for qualifier in qualifiers)
        domains = {normalize_name(x.train.name): x for x in found}
    else:
        domains = {key: Folders(directory) for key, directory in directories.items()}
    if len(domains) == 1 and _list_subdirectories(only := next(iter(domains.values())).train):
        return find_domains(only, names)  # an archive that unpacked into a directory of its own
    _check_domain_pair(root, directories, domains)
    keys = sorted(domains)
    if any(key.startswith(normalize_name(x)) for key, x in zip(keys[::-1], names, strict=False)):
        keys.reverse()
    return {domains[key].train.name: domains[key] for key in keys}


def find_unused_directories(root: Path) -> list[Path]:
    """Return the directories with images, such as trainC, that `find_domains` does not select."""
    selected = {x for folders in find_domains(root).values() for x in folders if x}
    ancestors = {parent for x in selected for parent in x.parents if parent.is_relative_to(root)}
    siblings = {x for parent in ancestors for x in _list_subdirectories(parent).values()}
    return sorted(x for x in siblings - selected - ancestors if find_images(x))


def _check_domain_pair(
    root: Path, directories: dict[str, Path], domains: dict[str, Folders]
) -> None:
    names = [x.name for x in directories.values()]
    for candidates in (
        names if len(domains) != 2 else [],
        [x.train.name for x in domains.values()],
    ):
        if len(candidates) in (2, 3) and all(
            are_splits_of_one_dataset(candidates[0], name) for name in candidates[1:]
        ):
            raise UserError(
                f"In {root}, {', '.join(candidates[:-1])} and {candidates[-1]} are splits of one "
                "dataset, not two domains. Put a directory for each domain in each split. "
                f"{_REMEDY}"
            )
    if len(domains) != 2 or any(re.fullmatch("(train|test|val)[ab]", key) for key in domains):
        raise UserError(
            f"Cannot tell the two domains in {root}, which holds "
            f"{', '.join(names) or 'no folders'}. It should hold trainA and trainB, train/A and "
            f"train/B, or just two folders. {_REMEDY}"
        )


def _index_splits(directories: dict[str, Path]) -> dict[tuple[Split, str], Path]:
    """Index the directories named for a split. Of `train` and `training`, the shorter wins."""
    splits: dict[tuple[Split, str], Path] = {}
    for key in sorted(directories, key=len):
        if parsed := parse_split_name(directories[key].name) or parse_split_name(key):
            splits.setdefault(parsed, directories[key])
    return splits


def _get_split_directories(splits: dict[tuple[Split, str], Path], qualifier: str) -> Folders:
    test, validation = splits.get(("test", qualifier)), splits.get(("validation", qualifier))
    return Folders(splits["train", qualifier], test, validation)


def _list_subdirectories(directory: Path) -> dict[str, Path]:
    """Return the data directories in `directory` by normalized name."""
    try:
        paths = [x for x in sorted(directory.iterdir()) if x.is_dir() and is_data_directory(x)]
    except OSError as error:
        raise UserError(f"Cannot read the directory {directory}: {error.strerror}.") from None
    by_name = {normalize_name(path.name): path for path in paths}
    if len(by_name) < len(paths):
        raise UserError(
            f"{directory} holds folders of nearly one name. Use --source DIR --target DIR."
        )
    return by_name
