"""The test images on which models are judged. All get the same, and none has trained on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..data.directory_scan import scan_directory
from ..data.duplicates import DECODE_SIZE
from ..data.folders import existing_folder
from ..data.image_checker import MAX_DECODED_COUNT, ImageChecker
from ..data.record import changed, listed
from ..data.split import split_both
from ..data.split_names import group_by_split
from ..evaluation.folders import list_image_names
from ..evaluation.scorer import check_size
from ..files import fingerprint
from ..messages import UserError, say
from ..recipe.layers import merge, nest
from ..recipe.parts import Parts
from ..recipe.recipe_file import resolve_data_paths
from ..recipe.schema import SIDES, Recipe, View
from ..registry import Registry
from ..training.needs import datasets
from ..training.request import Place, folder_settings, swap_domains
from .candidates import Candidate

REMEDY = "Give the images with --data DIR, or with --source DIR --target DIR."
Sides = list[list[Path]]  # the files of the source domain, and those of the target


@dataclass(frozen=True)
class Given:
    """Images that the user names, in place of each run's own test split."""

    data: Place | None = None
    source: Place | None = None
    target: Place | None = None

    def __post_init__(self) -> None:
        if bool(self.source) != bool(self.target) or (self.data and self.source):
            raise UserError("Give --data, or both --source and --target.")


@dataclass(frozen=True)
class Exam:
    inputs: list[Path]
    real: list[Path]
    size: int
    title: str
    views: list[View]
    """Of the inputs and of the real images, as the first model saw them."""


def exam_for(
    entries: Sequence[Candidate], given: Given, reverse: bool, size: int | None, registry: Registry
) -> Exam:
    """Refuse models that would not be judged alike."""
    first = entries[0]
    if size is None:
        size = first.recipe.data.size
        for other in entries:
            if other.recipe.data.size != size:
                raise UserError(
                    f"{first.name} was trained at {size} px and {other.name} at "
                    f"{other.recipe.data.size} px. Choose one size for all with --size."
                )
    check_size(size)
    if given.source and given.target:
        each = [[_list_test_files(x) for x in (given.source, given.target)]] * len(entries)
    else:
        reported: set[Path] = set()
        each = [_test_files(entry, given, registry, reported) for entry in entries]
    for other, sides in zip(entries, each, strict=True):
        if _opposed(first.recipe, other.recipe):
            raise UserError(f"{first.name} and {other.name} translate in opposite directions.")
        if sides != each[0] and any(
            Counter(map(fingerprint, a)) != Counter(map(fingerprint, b))
            for a, b in zip(sides, each[0], strict=True)
        ):
            raise UserError(
                f"{first.name} and {other.name} have different test images, so they cannot be "
                "ranked. To judge them on the same ones, give --source DIR --target DIR."
            )
    sides = each[0] if given == Given() else _unseen(each[0], entries)
    if not all(sides):
        raise UserError(f"There are no test images for {first.name}. {REMEDY}")
    inputs, real = sides[::-1] if reverse else sides
    data = first.recipe.data
    return Exam(inputs, real, size, data.title(reverse), data.views[:: -1 if reverse else 1])


def _list_test_files(given: Place) -> list[Path]:
    """Return the images in a directory, or those in its test subdirectories if it has any."""
    directory = existing_folder(given)
    names = list_image_names(directory)
    if 0 < len(test_names := group_by_split(names)["test"]) < len(names):
        say(f"Using the {len(test_names):,} test images in {directory}, such as {test_names[0]}.")
    return [directory / name for name in test_names or names]


def _test_files(entry: Candidate, given: Given, registry: Registry, reported: set[Path]) -> Sides:
    """`reported` collects the test directories whose skipped files have been reported."""
    recipe = entry.recipe
    if entry.run and not given.data:
        try:
            domains = entry.run.domains(Parts(recipe, registry))
        except UserError as error:
            raise UserError(
                f"The images of {entry.name} cannot be had: {error}\n{REMEDY}"
            ) from None
        if lost := [file for domain in domains for file in changed(domain, domain.test)]:
            raise UserError(f"These test images are gone or changed: {listed(lost)}. {REMEDY}")
        for domain in domains:
            if (directory := domain.folders.test) and directory not in reported:
                reported.add(directory)
                scan_directory(directory).report_skipped()
        return [domain.test for domain in domains]
    values = recipe.model_dump(mode="json")
    if not entry.run and recipe.task and recipe.task in registry.tasks:
        task = resolve_data_paths(nest(registry.tasks[recipe.task].settings).get("data", {}))
        task = swap_domains(task) if recipe.data.reversed else task
        values = merge(values, {"data": {side: task.get(side) for side in SIDES}})
        recipe = Recipe.checked(values, "the recipe")
    if given.data:
        named = set(recipe.data.names) != {"A", "B"}
        folders = folder_settings(recipe.data, named, registry, given.data)
        recipe = Recipe.checked(merge(values, {"data": folders}), "the recipe")
    if not recipe.data.source:
        raise UserError(f"A model file does not say where its images are. {REMEDY}")
    return test_split(recipe, registry)


def test_split(recipe: Recipe, registry: Registry) -> Sides:
    sources = datasets(Parts(recipe, registry))
    return [domain.test for domain in split_both([x.folders() for x in sources], recipe.data)]


def _unseen(sides: Sides, entries: Sequence[Candidate]) -> Sides:
    """Leave out what any run trained or validated on, wherever it lies now."""
    seen: set[str] = set()
    for entry in entries:
        if not entry.run:
            say(f"{entry.name} does not say which images it was trained on. Leave those out.")
            continue
        for split in entry.run.record["split"]:
            seen.update(split["train"].values(), split["validation"].values())
    unseen = [[f for f in side if fingerprint(f) not in seen] for side in sides]
    for index, side in enumerate(SIDES):
        if originals := _list_local_training_files(entries, side):
            copies = ImageChecker(DECODE_SIZE).find_copies(unseen[index], originals)
            unseen[index] = [file for file in unseen[index] if file not in copies]
    if count := sum(map(len, sides)) - sum(map(len, unseen)):
        say(f"Left out {count:,} images that were used in training.")
    return unseen


def _list_local_training_files(entries: Sequence[Candidate], side: str) -> list[Path]:
    """Return the runs' training and validation files of `side`, if local and few enough."""
    files: set[Path] = set()
    for entry in entries:
        if entry.run and (path := entry.recipe.data.places.get((side, "path"))):
            split = entry.run.record["split"][SIDES.index(side)]
            if len(split["train"]) <= MAX_DECODED_COUNT:
                train = {Path(path, name) for name in split["train"]}
                held_out = split["validation"] if split.get("validation_held_out", True) else ()
                files |= train.union(Path(path, name) for name in held_out)
    return sorted(file for file in files if file.is_file())


def _opposed(first: Recipe, second: Recipe) -> bool:
    """Whether two were trained the opposite way round."""

    def sides(recipe: Recipe) -> list[object]:
        return [
            part and part.options.get("path") for part in (recipe.data.source, recipe.data.target)
        ]

    pairs = (sides(first), sides(second)), (list(first.data.names), list(second.data.names))
    return any(a != b and a == b[::-1] for a, b in pairs)
