"""A split as a run writes it down, and finding what has changed since."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..files import fingerprints
from ..messages import UserError, say
from .decoders import DECODER_VERSION, Version1Path
from .folders import Folders, find_images
from .split import Domain

Record = dict[str, Any]
TOLERATED = 0.1  # the share of a domain's training images that may be gone or changed


class ImagesLost(UserError):
    """Too many of a run's images cannot be had."""


def record_of(domain: Domain) -> Record:
    """Each file's relative path, and its fingerprint."""

    def named(files: Sequence[Path], folder: Path, values: dict[Path, Any]) -> Record:
        depth = len(folder.parts)
        return {"/".join(file.parts[depth:]): values[file] for file in files if file in values}

    train, test, validation = domain.folders
    return {
        "decoder_version": DECODER_VERSION,
        "held_out": not test,
        "validation_held_out": not validation,
        "checks_copies_on_load": domain.checks_copies_on_load,
        "files": len(find_images(train)),
        "train": named(domain.train, train, domain.marks),
        "validation": named(domain.validation, validation or train, domain.marks),
        "test": named(domain.test, test or train, domain.marks),
        "scrolls": named(domain.train, train, domain.lengths),
    }


def recorded(folders: Folders, record: Record) -> Domain:
    """The same split, in `folders`. Files added since then are not used."""

    def found(key: str, folder: Path | None) -> dict[Path, Any]:
        path_type = Path if "decoder_version" in record else Version1Path
        return {path_type(folder, name): x for name, x in record[key].items()} if folder else {}

    test_held_out, validation_held_out = record["held_out"], record.get("validation_held_out", True)
    train, scrolls = found("train", folders.train), found("scrolls", folders.train)
    test = found("test", folders.train if test_held_out else folders.test)
    validation = found("validation", folders.train if validation_held_out else folders.validation)
    directories = Folders(
        folders.train,
        None if test_held_out else folders.test,
        None if validation_held_out else folders.validation,
    )
    marks, checks_copies = train | validation | test, record.get("checks_copies_on_load", False)
    return Domain(directories, [*train], [*test], [*validation], scrolls, marks, checks_copies)


def draws_in(record: Record) -> int:
    return len(record["train"]) + sum(length - 1 for length in record["scrolls"].values())


def changed(domain: Domain, files: Sequence[Path]) -> list[Path]:
    return [file for file, mark in fingerprints(files).items() if mark != domain.marks[file]]


def listed(files: Sequence[Path]) -> str:
    more = f" and {len(files) - 3:,} more" if len(files) > 3 else ""
    return ", ".join(map(str, files[:3])) + more


def check_enough(domain: Domain, lost: Sequence[Path]) -> None:
    """A run goes on without a few of its images, but not without many."""
    count = len(domain.train)
    if len(lost) > max(1, TOLERATED * count) or len(lost) == count:
        raise ImagesLost(
            f"{len(lost):,} of the {count:,} images that this run trains on are gone or changed: "
            f"{listed(lost)}."
        )


def check_unchanged(domain: Domain, record: Record) -> None:
    """Name what is gone, changed or new."""
    check_enough(domain, lost := changed(domain, domain.train))
    if lost:
        say(f"These training images are gone or changed, and will be skipped: {listed(lost)}")
    if others := changed(domain, domain.validation + domain.test):
        say(f"These validation or test images are gone or changed: {listed(others)}")
    for split, files in (("test", domain.test), ("validation", domain.validation)):
        if record[split] and not files:
            say(f"The {split} images that went with {domain.folders.train} are gone.")
    if (added := len(find_images(domain.folders.train)) - record["files"]) > 0:
        say(f"{domain.folders.train} has {added:,} more images than at first. They are not used.")
