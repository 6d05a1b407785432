"""Translating files to files."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from tqdm import tqdm

from ..data.images import ImageError, Picture, read
from ..data.scans import LARGE
from ..data.writing import check_size, check_writable, write
from ..files import writable_folder
from ..hardware import out_of_memory
from ..messages import say
from ..nn.winograd import unchanging_weights
from ..output_files import OutputConflictError, OutputFiles
from ..threads import ahead
from ..tuning import reusing_memory
from .batch_outputs import BatchOutputs, compute_translation_digest
from .input_files import collect_input_files
from .inputs import check_input_file
from .manner import Manner
from .outputs import is_video, mark_if_among, plan_outputs
from .translator import Translator

Job = tuple[Path, Any]  # an input, and what has come of it so far: perhaps an ImageError


@dataclass
class Outcome:
    """By input: the file that was written or was already there, or why there is none."""

    written: dict[Path, Path] = field(default_factory=dict)
    skipped: dict[Path, Path] = field(default_factory=dict)
    failed: dict[Path, str] = field(default_factory=dict)
    """Also holds each directory that cannot be listed."""
    ignored: Counter[str] = field(default_factory=Counter)
    """The number of files that were not taken as inputs, by format name or kind."""


def translate_files(
    model: Translator,
    inputs: str | PathLike[str] | Iterable[str | PathLike[str]],
    out: str | PathLike[str],
    *,
    reverse: bool = False,
    format: str | None = None,
    skip_existing: bool = False,
    overwrite: bool = False,
    **how: Unpack[Manner],
) -> Outcome:
    """Translate images, folders of them and videos into `out`. A bad file does not stop the rest.

    With `skip_existing`, an input is skipped if the same model and options made its output from the
    same content. `overwrite` allows replacing files that are not unchanged outputs of unpaired.
    """
    style, how = how.get("style"), model.settled(how, reverse)
    given = [inputs] if isinstance(inputs, str | PathLike) else inputs
    paths = [Path(place).expanduser() for place in given]
    styles = [Path(style).expanduser()] if isinstance(style, str | PathLike) else []
    input_files = collect_input_files(paths)
    plan = plan_outputs(input_files.relative_names, Path(out).expanduser(), format)
    outputs = OutputFiles(plan.values(), inputs=[*plan, *styles], overwrite=overwrite)
    batch = BatchOutputs(plan, outputs, compute_translation_digest(model, reverse, how))
    outcome = Outcome(skipped=batch.find_up_to_date() if skip_existing else {})
    outputs.check_conflicts(excluded=set(outcome.skipped.values()))
    mark_if_among(paths, writable_folder(Path(out)))
    outcome.ignored = input_files.ignored_counts
    for directory, cause in input_files.unreadable_directories.items():
        outcome.failed[directory] = f"{directory}: cannot list this directory ({cause})"
        say(f"Failed {outcome.failed[directory]}")
    plan = {source: file for source, file in plan.items() if source not in outcome.skipped}
    jobs = _results(model, plan, batch, reverse, how)
    with reusing_memory(model.hardware.device), unchanging_weights():
        for source, result in tqdm(jobs, total=len(plan), unit="file", disable=None, leave=False):
            if isinstance(result, ImageError):
                named = str(result).startswith(str(source))
                outcome.failed[source] = str(result) if named else f"{source}: {result}"
                say(f"Failed {outcome.failed[source]}")
            else:
                outcome.written[source] = plan[source]
    return outcome


def _results(
    model: Translator, plan: dict[Path, Path], batch: BatchOutputs, reverse: bool, how: Manner
) -> Iterator[Job]:
    """What the headers rule out comes first, then small images, large ones and videos.

    Other threads decode and encode the small ones. Only one large one is in memory at a time.
    """

    def measure(source: Path, _: None) -> int:
        width, height = check_input_file(source)
        check_size(width, height, plan[source])
        return width * height

    def decode(source: Path, _: int) -> Picture:
        batch.hash_input(source)
        picture = read(source)
        check_writable(picture, plan[source])
        return picture

    def film(source: Path, _: None) -> None:
        from .video import translate_video

        batch.hash_input(source)
        with batch.stage_output(source) as temporary_path:
            translate_video(model, source, temporary_path, reverse, how)

    def encode(source: Path, picture: Picture) -> None:
        with batch.stage_output(source) as temporary_path:
            write(picture, temporary_path)

    def through(jobs: list[Job], each: Callable[..., Iterator[Job]]) -> Iterator[Job]:
        translate = _step(lambda _, picture: model.translate_picture(picture, reverse, **how))
        return each(_step(encode), map(translate, each(_step(decode), jobs)))

    sizes = list(ahead(_step(measure), ((x, None) for x in plan if not is_video(x))))
    sound = [job for job in sizes if isinstance(job[1], int)]
    return chain(
        (job for job in sizes if isinstance(job[1], ImageError)),
        through([job for job in sound if job[1] < LARGE], ahead),
        through([job for job in sound if job[1] >= LARGE], map),
        map(_step(film), ((x, None) for x in plan if is_video(x))),
    )


def _step(work: Callable[[Path, Any], object]) -> Callable[[Job], Job]:
    return partial(_attempt, work)


def _attempt(work: Callable[[Path, Any], object], job: Job) -> Job:
    source, value = job
    try:
        return job if isinstance(value, ImageError) else (source, work(source, value))
    except (ImageError, OutputConflictError) as error:
        return source, ImageError(str(error))  # its traceback would keep the picture in memory
    except OSError as error:
        return source, ImageError(f"{error.strerror} ({error.filename})")
    except (RuntimeError, MemoryError) as error:
        if not out_of_memory(error):
            raise
        return source, ImageError(
            "too large for the memory here; try --scale trained or --tile 256"
        )
