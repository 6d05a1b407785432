"""Scoring one model, or one folder of translations."""

from collections.abc import Sequence
from pathlib import Path

from ..evaluation.evaluation import Bench, Evaluation
from ..evaluation.folders import score_folders
from ..evaluation.scorer import Scorer
from ..hardware import Device, Hardware, pick_device
from ..registry import Registry, load_registry
from ..training.request import Place
from ..tuning import reusing_memory
from .candidates import candidates
from .exam import Given, exam_for


def evaluate(
    model: Place,
    *,
    data: Place | None = None,
    source: Place | None = None,
    target: Place | None = None,
    reverse: bool = False,
    metrics: Sequence[str] = (),
    size: int | None = None,
    device: Device = None,
    registry: Registry | None = None,
) -> Evaluation:
    """Score a run or a model file on its test split, or on the images given."""
    registry, hardware = registry or load_registry(), Hardware.pick(device)
    (entry,) = candidates(model)
    translator = entry.load(registry, hardware)
    translator.generator(reverse)
    exam = exam_for([entry], Given(data, source, target), reverse, size, registry)
    with reusing_memory(hardware.device):
        scorer = Scorer(registry, metrics, exam.size, hardware.device).load()
        return Bench(scorer, exam.inputs, exam.real, exam.views).evaluate_model(translator, reverse)


def score(
    generated: Place,
    real: Place,
    *,
    sources: Place | None = None,
    metrics: Sequence[str] = (),
    size: int | None = None,
    device: Device = None,
    registry: Registry | None = None,
) -> Evaluation:
    """Score a folder of translations against one of real images. `sources` holds their inputs."""
    chosen, inputs = pick_device(device), Path(sources) if sources else None
    with reusing_memory(chosen):
        return score_folders(
            Path(generated), Path(real), inputs, metrics, size, chosen, registry or load_registry()
        )
