"""Resuming, translating files and a scored run, through the public API."""

import time

import torch
from safetensors.torch import load_file

import unpaired
from unpaired.inference.model_file import save_model
from unpaired.training.log import Log

from ..baseline.networks import ResnetGenerator
from ..baseline.translate import translate_directory
from ..inputs import write_domains, write_mixed_sizes
from .context import Context, format_status, has_weights

RESUME_TOLERANCE = 0.2  # of the update, since CUDA's atomic additions have no fixed order


def check_resume(context: Context) -> None:
    """Take a run's last step again from the previous checkpoint, in a new trainer."""
    step_count = 2 if context.is_short else 6
    run = unpaired.train(
        "dlpgan",
        preset="quick",
        data=context.data_directory,
        settings={"train.checkpoint_minutes": 0, "data.train_images": 16, "data.test_images": 2}
        | ({"data.size": 32} if context.is_short else {}),
        steps=step_count,
        out=context.work_directory / "resume",
        device=context.device,
        registry=context.registry,
    )

    def load_parameters(index: int) -> torch.Tensor:
        state = load_file(run.checkpoints.files()[index])
        return torch.cat([x.flatten() for key, x in state.items() if key.startswith("method/")])

    previous, expected = load_parameters(-2), load_parameters(-1)
    run.model.unlink()
    run.checkpoints.files()[-1].unlink()
    unpaired.resume(run, device=context.device, registry=context.registry)
    error = float((load_parameters(-1) - expected).norm() / (expected - previous).norm())
    context.add_row(
        "`dlpgan` quick: resume",
        f"weights differ by {error:.1e} of the last update",
        "the uninterrupted run",
        format_status(error <= RESUME_TOLERANCE),
    )


def time_translation(context: Context) -> None:
    """Files to files with the 9-block ResNet, at each image's own size."""
    count, sides = (2, (32, 48)) if context.is_short else (200, (256, 1024))
    directory = context.work_directory / "translate"
    inputs = write_mixed_sizes(write_domains(directory, 2), directory / "inputs", count, sides)
    save_model(unpaired.build_model("cyclegan"), directory / "model.safetensors")
    model = unpaired.load(directory / "model.safetensors", device=context.device)
    generator = ResnetGenerator(9).to(context.device).eval()
    for network in (model.translate, generator):  # load the kernels
        network(torch.zeros(1, 3, 64, 64, device=context.device))
    baseline_seconds = translate_directory(generator, inputs, directory / "plain", context.device)
    start = time.perf_counter()
    result = unpaired.translate_files(model, inputs, directory / "outputs", scale="native")
    seconds = time.perf_counter() - start
    if len(result.written) != count:
        raise RuntimeError(f"Of {count} files, these failed: {result.failed}")
    context.add_row(
        f"`translate`, {count} files of {sides[0]} to {sides[1]} px",
        f"{seconds:.2f} s",
        f"baseline: {baseline_seconds:.2f} s",
        f"{baseline_seconds / seconds:.2f}× as fast",
    )


def score_sprint(context: Context) -> None:
    minutes = 0.001 if context.is_short else 2
    run = unpaired.train(
        "sprint",
        data=context.data_directory,
        settings={"data.size": 32} if context.is_short else {},
        minutes=minutes,
        out=context.work_directory / "sprint",
        device=context.device,
        registry=context.registry,
    )
    step_count = Log(run.log, 2**62).rows()[-1]["step"]
    title = f"`sprint`, {minutes:g} min, {step_count:,} steps"
    # A distance between seeded features would say nothing about quality.
    extractors = {"kid-tv": "inception-tv", "kid-dino": "dinov2-small"}
    metrics = [name for name, key in extractors.items() if has_weights(context.registry, key)]
    evaluation = unpaired.evaluate(
        run, metrics=[*metrics, "structure"], device=context.device, registry=context.registry
    )
    assert evaluation.untranslated is not None
    for name, score in evaluation.translated.items():
        reference = f"untranslated: {evaluation.untranslated[name].value:.3g}"
        context.add_row(f"{title}: `{name}`", f"{score.value:.3g}", reference, "")
    for name in sorted(extractors.keys() - metrics):
        context.add_row(f"{title}: `{name}`", "", "", "not run: its weights are absent")
