"""Scoring folders of images, whichever tool made them."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from ..data.directory_scan import scan_directory
from ..data.folders import existing_folder
from ..data.images import ImageError, size_of
from ..data.split_names import parse_split_name
from ..data.squares import squares, squares_together
from ..messages import UserError, say
from ..registry import Registry
from ..threads import ahead
from .evaluation import Bench, Evaluation
from .result_names import (
    INPUT_ROLES,
    TARGET_ROLES,
    TRANSLATION_ROLES,
    get_input_name,
    group_by_role,
    select_role,
)
from .scorer import SMALLEST, Pair, Scorer

LARGEST_BY_DEFAULT = 512
Sizes = dict[Path, tuple[int, int]]


def score_folders(
    generated: Path,
    real: Path,
    sources: Path | None,
    metrics: Sequence[str],
    size: int | None,
    device: torch.device,
    registry: Registry,
) -> Evaluation:
    """With no `size`, images are scored at the usual short side of the folder of smaller ones."""
    generated, sources = existing_folder(generated), sources and existing_folder(sources)
    real = existing_folder(real)
    names = {x: list_image_names(x) for x in dict.fromkeys((generated, real, sources)) if x}
    _check_direction(generated, names[generated], real)
    made = _sizes(generated, names[generated], TRANSLATION_ROLES)
    genuine = _sizes(real, names[real], TARGET_ROLES)
    if shared := len(made.keys() & genuine.keys()):
        say(f"Warning: {shared:,} of the translations are the real images' own files.")
    usual = (statistics.median_low(map(min, sizes.values())) for sizes in (made, genuine))
    size = max(SMALLEST, min(*usual, LARGEST_BY_DEFAULT)) if size is None else size
    inputs, paired = [], False
    if sources:
        originals = _sizes(sources, names[sources], INPUT_ROLES)
        inputs = _inputs_of(list(made), generated, sources, originals)
        paired = _aligned(made, originals, inputs)
    scorer = Scorer(registry, metrics, size, device).load(paired=paired)

    def batches() -> Iterator[Pair]:
        if paired:
            groups = zip(inputs, made, strict=True)
            return ((x[0], x[1]) for x in squares_together(groups, scorer.size, scorer.batch))
        return ((None, x) for x in squares(made, scorer.size, scorer.batch))

    bench = Bench(scorer, list(dict.fromkeys(inputs)), list(genuine))
    return bench.evaluate(batches(), len(made))


def image_files(given: Path) -> list[Path]:
    directory = existing_folder(given)
    return [directory / name for name in list_image_names(directory)]


def list_image_names(directory: Path) -> list[str]:
    """Return the relative paths of the images in `directory`, and report the skipped files."""
    scan = scan_directory(directory)
    scan.report_skipped()
    if not scan.images:
        raise UserError(f"There is no image in {directory}.")
    return scan.images


def _check_direction(generated: Path, names: Sequence[str], real: Path) -> None:
    """Refuse to score the fake_B images of a two-way results directory against testA or trainA."""
    split_name = parse_split_name(real.name)
    if split_name and split_name.qualifier == "a" and "fake_A" in group_by_role(names):
        raise UserError(
            f"{generated} is a results directory, of which fake_B is scored, but {real} is named "
            "for domain A. Copy the images to score into a directory of their own."
        )


def _sizes(folder: Path, names: Sequence[str], roles: Sequence[str]) -> Sizes:
    def measure(file: Path) -> Sizes:
        try:
            return {file: size_of(file)}
        except ImageError as error:
            say(f"Left out {error}")
            return {}

    files = [folder / name for name in select_role(folder, names, roles)]
    sizes = {file: s for found in ahead(measure, files) for file, s in found.items()}
    if not sizes:
        raise UserError(f"There is no readable image in {folder}.")
    return sizes


def _inputs_of(made: list[Path], generated: Path, sources: Path, originals: Sizes) -> list[Path]:
    """The input of each translation: the file of the same relative name, whatever its suffix."""
    by_name = {file.relative_to(sources): file for file in originals}
    by_stem, by_input_name = defaultdict(list), defaultdict(list)
    for name, file in by_name.items():
        by_stem[name.with_suffix("")].append(file)
        by_input_name[get_input_name(name.as_posix()) or name.stem].append(file)
    inputs = []
    for file in made:
        name = file.relative_to(generated)
        stem = name.with_suffix("")  # `translate` names a.jpg's output a.jpg.png, if a.png is taken
        found = [by_name[x] for x in (name, stem) if x in by_name][:1] or by_stem[stem]
        if not found and (input_name := get_input_name(name.as_posix())):
            found = by_input_name[input_name]
        if len(found) != 1:
            raise UserError(
                f"{sources} has {len(found) or 'no'} images named like {file}. Each translation "
                "must have its input's name, apart from the suffix; or leave out --sources."
            )
        inputs += found
    return inputs


def _aligned(made: Sizes, originals: Sizes, inputs: list[Path]) -> bool:
    """Whether each translation has its input's proportions, so that their pixels correspond."""
    for (file, (width, height)), source in zip(made.items(), inputs, strict=True):
        across, down = originals[source]
        if abs(width * down / (height * across) - 1) > 0.01 + 1 / min(width, height):
            say(
                f"{file} is {width}×{height} and its input is {across}×{down}. It was cropped or "
                "squashed, so translations are not compared with their inputs."
            )
            return False
    return True
