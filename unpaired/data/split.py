"""Which files train, which validate and which test."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..files import fingerprints
from ..messages import UserError, say
from ..recipe.schema import Data
from .directory_scan import scan_directory
from .duplicates import CopyFinder
from .folders import Folders
from .formats import IMAGE_SUFFIXES
from .image_checker import ImageChecker
from .split_names import Split, group_by_split

HELD_OUT_SHARE, HELD_OUT_MOST = 0.1, 200
VALIDATION_FEWEST, VALIDATION_MOST = 20, 64


@dataclass(frozen=True)
class Domain:
    """The readable images of one domain, split."""

    folders: Folders
    train: list[Path]
    test: list[Path]
    validation: list[Path] = field(default_factory=list)
    lengths: dict[Path, int] = field(default_factory=dict)
    """For each scroll, how many times as long as wide it is."""
    marks: dict[Path, str | None] = field(default_factory=dict)
    """The fingerprint of each file when the run began."""
    checks_copies_on_load: bool = False
    """Whether training must skip copies of held-out images, as not all files were decoded."""
    content_keys: frozenset[object] = field(default=frozenset(), compare=False, repr=False)
    """A key for each distinct training image, equal for equal pixels. A run does not record it."""

    @property
    def draws(self) -> list[Path]:
        """The files that one pass takes a crop from: a scroll once for each square in it."""
        return [file for file in self.train for _ in range(self.lengths.get(file, 1))]

    @property
    def counts(self) -> str:
        validation = f", {len(self.validation):,} validation" if self.validation else ""
        return f"{len(self.train):,} training{validation} and {len(self.test):,} test images"

    @classmethod
    def split(cls, folders: Folders, data: Data, side: int = 0) -> "Domain":
        """Check the files and split them. The split depends on the files, not on any seed."""
        return _Splitter(folders, data, side).build_domain(with_validation=True)


def split_both(folders: Sequence[Folders], data: Data) -> list[Domain]:
    """Validation needs images of both domains. If one has too few, the other trains on all."""
    splitters = [_Splitter(folder, data, side) for side, folder in enumerate(folders)]
    with_validation = all(splitter.validation for splitter in splitters)
    return [splitter.build_domain(with_validation) for splitter in splitters]


def check_domains_differ(source: Domain, target: Domain) -> None:
    """Raise a UserError if most images of each domain are in the other, pixel for pixel.

    Similar images pass: the domains may be aligned pairs, such as noisy and clean.
    """
    shared_count = len(source.content_keys & target.content_keys)
    message = (
        f"{source.folders.train} and {target.folders.train} hold the same pictures: "
        f"{shared_count:,} training images are in both"
    )
    if 2 * shared_count > max(len(source.content_keys), len(target.content_keys)):
        raise UserError(f"{message}, so there is no translation to learn. Give two domains.")
    if 2 * shared_count > min(len(source.content_keys), len(target.content_keys)):
        say(f"Warning: {message}.")


class _Splitter:
    """Splits one domain so that no picture, in any encoding, is in two splits.

    A split with a directory of its own loses its copies of training images. One that is held out
    from the training images keeps its files, and their copies are not trained on.
    """

    def __init__(self, folders: Folders, data: Data, side: int) -> None:
        self.data = data
        self.checker = ImageChecker(data.views[side].short_side(data.size))
        listings = _list_splits(folders)
        validation_count = data.validation_images
        validation_count = VALIDATION_MOST if validation_count is None else validation_count
        test_count = HELD_OUT_MOST if data.test_images is None else data.test_images
        train_count = data.train_images and data.train_images + validation_count
        spare_count = 0 if listings["test"][1] else test_count
        select = self.checker.select_readable
        self.train = select(*listings["train"], train_count and train_count + spare_count)
        if not self.train:
            raise UserError(
                f"There is no readable image in {folders.train}. Put some there "
                f"({', '.join(sorted(IMAGE_SUFFIXES))}), or give another folder."
            )
        self.test = select(*listings["test"], data.test_images)
        self.validation = select(*listings["validation"], validation_count)
        self.marks = fingerprints(self.train + self.test + self.validation)
        self.copies = CopyFinder(self.marks, self.checker.thumbnails)

        self.test = self._exclude(self.test, self.train, "testing", "training")
        self.validation = self._exclude(
            self.validation, self.train + self.test, "validation", "training or test"
        )
        self.folders = Folders(
            folders.train,
            folders.test if self.test and listings["test"][0] == folders.test else None,
            folders.validation
            if self.validation and listings["validation"][0] == folders.validation
            else None,
        )
        if not self.test:
            # The images read for validation must not change which are held out.
            pool = self.train[: data.train_images and data.train_images + test_count]
            distinct = self.copies.select_distinct(pool)
            self.test = distinct[: _held_out(len(distinct), data)]
            self.train = self._exclude(self.train, self.test, "training", "test")[:train_count]
        self.holds_out_validation = not self.validation
        if self.holds_out_validation:
            distinct = self.copies.select_distinct(self.train[::-1])
            self.validation = distinct[: _for_validation(len(distinct), data)][::-1]

    def build_domain(self, with_validation: bool) -> Domain:
        train, validation = self.train, self.validation if with_validation else []
        if self.holds_out_validation:
            train = self._exclude(train, validation, "training", "validation")
        train = train[: self.data.train_images]
        return Domain(
            self.folders if validation else self.folders._replace(validation=None),
            train,
            self.test,
            validation,
            self.checker.scroll_lengths,
            self.marks,
            self._needs_check_on_load(train + self.test + validation),
            frozenset(map(self.copies.get_content_key, train)),
        )

    def _exclude(
        self, files: list[Path], originals: list[Path], split_name: str, originals_name: str
    ) -> list[Path]:
        """Return `files` without `originals` and their copies, and report the copies."""
        if not files:
            return []
        excluded, own = self.copies.find_copies(originals), set(originals)
        if copies := [file for file in files if file in excluded and file not in own]:
            say(
                f"Left out of {split_name}: copies of {originals_name} images "
                f"({len(copies):,}, such as {copies[0]})"
            )
        return [file for file in files if file not in excluded]

    def _needs_check_on_load(self, files: list[Path]) -> bool:
        """False also if the decoded sample repeats so much that most files would be skipped."""
        if all(file in self.checker.thumbnails for file in files):
            return False
        sample = list(self.checker.thumbnails)
        return 4 * len(self.copies.select_distinct(sample)) > 3 * len(sample)


def _list_splits(folders: Folders) -> dict[Split, tuple[Path, list[str]]]:
    """Return each split's directory and relative image paths, and report the skipped files.

    A split with no directory in `folders` takes the subdirectories of `train` named for it.
    """
    scan = scan_directory(folders.train)
    scan.report_skipped()
    names, listings = scan.images, {}
    separate: dict[Split, Path | None] = {"test": folders.test, "validation": folders.validation}
    for split, directory in separate.items():
        if directory and directory != folders.train:
            own_scan = scan_directory(directory)
            own_scan.report_skipped()
            if own_scan.images:
                listings[split] = directory, own_scan.images
            if directory.is_relative_to(folders.train):
                prefix = f"{directory.relative_to(folders.train).as_posix()}/"
                names = [name for name in names if not name.startswith(prefix)]
    groups = group_by_split(names)
    if names and not groups["train"]:
        raise UserError(
            f"{folders.train} holds only test and validation images, such as {names[0]}. To train "
            "on such a subdirectory, give its path as the domain."
        )
    return {split: (folders.train, group) for split, group in groups.items()} | listings


def _for_validation(count: int, data: Data) -> int:
    if data.validation_images is not None:
        return min(data.validation_images, count // 2)
    tenth = int(count * HELD_OUT_SHARE)
    return min(tenth, VALIDATION_MOST) if tenth >= VALIDATION_FEWEST else 0


def _held_out(count: int, data: Data) -> int:
    if count < 4:
        return 0
    if data.test_images is None:
        return min(HELD_OUT_MOST, max(1, round(count * HELD_OUT_SHARE)))
    if data.train_images:  # too few for both: keep the proportion
        share = data.test_images / (data.train_images + data.test_images)
        return min(data.test_images, count - 1, round(count * share))
    return min(data.test_images, count // 2)
