"""Several models on the same test images: their scores, their costs and their pictures."""

import statistics
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..data.images import Pixels
from ..data.squares import readable_squares
from ..evaluation.comparison import Comparison, Outcome
from ..evaluation.evaluation import Bench
from ..evaluation.scorer import Scorer
from ..files import writable_folder
from ..hardware import Device, Hardware
from ..inference.model_file import training_of
from ..inference.tensor_file import read_notes
from ..inference.translator import Translator
from ..messages import say
from ..output_files import OutputFiles
from ..registry import Registry, load_registry
from ..report.comparison import list_comparison_paths, write_comparison
from ..training.request import Place
from ..tuning import reusing_memory
from .candidates import Candidate, by_seed, candidates
from .exam import Given, exam_for

EXAMPLES = 8


def compare(
    runs: Sequence[Place],
    out: Place,
    *,
    data: Place | None = None,
    source: Place | None = None,
    target: Place | None = None,
    reverse: bool = False,
    metrics: Sequence[str] = (),
    size: int | None = None,
    overwrite: bool = False,
    device: Device = None,
    registry: Registry | None = None,
) -> Comparison:
    """Judge runs or model files alike, and write comparison.html, .md and .csv into `out`."""
    registry, hardware = registry or load_registry(), Hardware.pick(device)
    entries = candidates(runs)
    for entry in entries:  # find any that cannot translate before the long part
        entry.load(registry, hardware).generator(reverse)
    exam = exam_for(entries, Given(data, source, target), reverse, size, registry)
    entry_groups = by_seed(entries)
    outputs = OutputFiles(
        list_comparison_paths(Path(out).expanduser(), len(entry_groups)),
        inputs=[*exam.inputs, *exam.real, *(entry.file for entry in entries)],
        overwrite=overwrite,
    )
    outputs.check_conflicts()
    scorer = Scorer(registry, metrics, exam.size, hardware.device).load()
    folder = writable_folder(Path(out))
    bench = Bench(scorer, exam.inputs, exam.real, exam.views)
    examples = readable_squares(exam.inputs, exam.size, EXAMPLES, exam.views[0])
    inputs = np.stack(list(examples.values()))

    def judge(entry: Candidate) -> Outcome:
        say(f"Scoring {entry.name}")
        model = entry.load(registry, hardware)
        return Outcome(
            entry.name,
            entry.recipe.name,
            entry.recipe.train.seed,
            bench.evaluate_model(model, reverse),
            sum(weight.numel() for weight in model.parameters()),
            *training_of(entry.file)[:2],
            entry.progress,
            read_notes(entry.file, "model")["step"],
            _speed(model, inputs[:1], reverse),
            np.concatenate([model.translate_pixels(x[None], reverse) for x in inputs]),
        )

    with reusing_memory(hardware.device):
        groups = {name: list(map(judge, group)) for name, group in entry_groups.items()}
    names = [file.name for file in examples]
    comparison = Comparison(exam.title, str(hardware), groups, names, inputs)
    write_comparison(comparison, folder, outputs)
    return comparison


def _speed(model: Translator, image: Pixels, reverse: bool) -> float:
    """Images a second, from the median of up to 30 passes after one to warm up."""
    times: list[float] = []
    while len(times) < 4 or (len(times) <= 30 and sum(times) < 1):
        began = time.perf_counter()
        model.translate_pixels(image, reverse)
        times.append(time.perf_counter() - began)
    return 1 / statistics.median(times[1:])
