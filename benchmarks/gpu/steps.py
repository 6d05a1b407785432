"""Step time and peak memory: eager, compiled and as a CUDA graph, against the plain baseline."""

import gc
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from unpaired.data import scenes
from unpaired.data.images import Pixels
from unpaired.recipe.parts import Parts
from unpaired.training.replay import WARM_UP, Replay
from unpaired.training.trainer import Trainer
from unpaired.tuning import tuned_for_training

from ..baseline.steps import DLPGAN, CycleGAN
from ..weights import DEXINED, VGG
from .context import FAILED, Context, build_independent_method

RECIPES = (("cyclegan", None), ("dlpgan", None), ("sprint", None), ("dlpgan", "quick"))
# Of the total loss in half precision, by step index. The first steps never replay a CUDA graph.
# The later one is the second replay, so it depends on the first replay's update.
LOSS_TOLERANCES = {0: 0.05, WARM_UP + 1: 0.15}


class StepMeasurement(NamedTuple):
    seconds: float
    reserved_bytes: int  # by the CUDA allocator; 0 on other devices

    def __str__(self) -> str:
        memory = f", {self.reserved_bytes / 1e9:.2f} GB" if self.reserved_bytes else ""
        return f"{1e3 * self.seconds:.1f} ms{memory}"


def measure_steps(context: Context, take_step: Callable[[int], object]) -> StepMeasurement:
    """Return the median over groups of steps, after warm-up steps that record any CUDA graph."""
    warm_up_count, group_count, group_size = (1, 1, 1) if context.is_short else (6, 5, 8)
    is_cuda = context.device.type == "cuda"
    synchronize = torch.get_device_module(context.device).synchronize
    for step in range(warm_up_count):
        take_step(step)
    if is_cuda:  # the workspaces that cuDNN tried are not needed by a step
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    durations = []
    for group in range(group_count):
        synchronize()
        start = time.perf_counter()
        for index in range(group_size):
            take_step(warm_up_count + group * group_size + index)
        synchronize()
        durations.append((time.perf_counter() - start) / group_size)
    reserved_bytes = torch.cuda.max_memory_reserved() if is_cuda else 0
    return StepMeasurement(statistics.median(durations), reserved_bytes)


def measure_baseline(context: Context, name: str, pixels: Pixels) -> StepMeasurement:
    weights = [context.catalog_path.with_name(file) for file in (VGG, DEXINED)]
    model = (DLPGAN(weights[0], weights[1]) if name == "dlpgan" else CycleGAN()).to(context.device)
    source, target = (torch.from_numpy(pixels).permute(0, 1, 4, 2, 3) / 127.5 - 1).contiguous()
    return measure_steps(
        context, lambda _: model.step(source.to(context.device), target.to(context.device))
    )


def measure_trainer(
    context: Context, parts: Parts, pixels: Pixels
) -> tuple[StepMeasurement, float, list[float]]:
    """Return the measurement, the seconds of compilation and autotuning, and each step's loss."""
    trainer = Trainer(build_independent_method(parts), parts.recipe, context.hardware)
    trainer.set_up(lambda: pixels)
    start = time.perf_counter()
    trainer.warm_up(lambda: pixels)
    warm_up_seconds = time.perf_counter() - start
    losses = []
    measurement = measure_steps(context, lambda step: losses.append(trainer.step(pixels, step, 0)))
    if parts.recipe.train.compile and not trainer.is_compiled:
        raise RuntimeError("Compilation fell back to eager execution.")
    if isinstance(trainer._run, Replay) and trainer._run.obstacle:
        raise RuntimeError(f"No CUDA graph was recorded: a step {trainer._run.obstacle}.")
    if not losses[-1].isfinite().all():
        raise RuntimeError(f"The losses are not finite: {losses[-1].tolist()}.")
    return measurement, warm_up_seconds, torch.stack(losses).sum(1).tolist()


def find_loss_mismatch(actual: list[float], expected: list[float]) -> str | None:
    """Describe the first step whose loss differs from eager mode's by more than its tolerance."""
    for step, tolerance in LOSS_TOLERANCES.items():
        if step < len(expected) and not abs(actual[step] / expected[step] - 1) <= tolerance:
            return (
                f"step {step} has loss {actual[step]:.4g}, and {expected[step]:.4g} in eager mode"
            )
    return None


def release_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()


def compare_steps(context: Context, name: str, preset: str | None, *, compiled: bool) -> None:
    """Add a row without and with a CUDA graph. The reference is the baseline, if there is one."""
    parts = context.resolve_recipe(name, preset, {"data.size": 32} if context.is_short else {})
    recipe, size = parts.recipe, parts.recipe.data.size
    seeds = range(recipe.data.batch)
    pixels = np.array([[scenes.draw(style, n, size) for n in seeds] for style in ("ink", "photo")])
    title = f"`{name}` {recipe.preset or ''} step, {size} px"

    def measure_mode(compile: bool, cuda_graph: bool) -> tuple[StepMeasurement, float, list[float]]:
        recipe.train.compile, recipe.train.cuda_graph = compile, cuda_graph
        release_memory()
        return measure_trainer(context, parts, pixels)

    eager = measure_mode(compile=False, cuda_graph=False)
    reference, reference_name = eager[0], "eager"
    if recipe.preset == "paper":
        release_memory()
        reference, reference_name = measure_baseline(context, name, pixels), "baseline"
    for cuda_graph in (False, True) if context.device.type == "cuda" else (False,):
        mode = f"{'compiled' if compiled else 'eager'}{' + CUDA graph' * cuda_graph}"
        with context.report_errors(f"{title}, {mode}"):
            actual, warm_up_seconds, losses = (
                measure_mode(compiled, cuda_graph) if compiled or cuda_graph else eager
            )
            result = f"{reference.seconds / actual.seconds:.2f}× as fast"
            if mismatch := find_loss_mismatch(losses, eager[2]):
                result += f"; {FAILED}: {mismatch}"
            measured = f"{actual}; {warm_up_seconds:.0f} s to warm up"
            context.add_row(f"{title}, {mode}", measured, f"{reference_name}: {reference}", result)


def time_steps(context: Context, *, compiled: bool) -> None:
    if context.is_short and compiled:
        context.add_row("compiled steps", "", "", "not run in the short form")
        return
    # The last two recipes end before compilation would pay.
    for name, preset in RECIPES[: 1 if context.is_short else 2 if compiled else None]:
        with (
            context.report_errors(f"`{name}` step"),
            tuned_for_training(context.device, compiled=compiled),
        ):
            compare_steps(context, name, preset, compiled=compiled)


time_eager_steps = partial(time_steps, compiled=False)
time_compiled_steps = partial(time_steps, compiled=True)
