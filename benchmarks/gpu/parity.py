"""Each recipe's losses, gradients and translation on a device, against the CPU's in float32."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from unpaired.hardware import Hardware
from unpaired.recipe.parts import Parts
from unpaired.recipe.recipe_file import read_recipe
from unpaired.registry import Registry
from unpaired.testing.bench import fresh, pictures
from unpaired.training.request import Request
from unpaired.training.trainer import Trainer

from .context import Context, build_independent_method, format_status

CPU = Hardware(torch.device("cpu"))
SIZE, BATCH_SIZE = 64, 2
RANDOM_FACTORIES: list[object] = [torch.rand, torch.randn, torch.randint, torch.randperm]
RANDOM_LIKE_FACTORIES: list[object] = [torch.rand_like, torch.randn_like, torch.randint_like]
# Rounding flips a few ReLUs, which moves a deep network's gradient far more than its loss:
# on the CPU, the memory layout alone moves that of `dlpgan` paper by 0.02.
LOSS_TOLERANCE, GRADIENT_TOLERANCE, PIXEL_TOLERANCE = 1e-3, 0.06, 0.01


class StepResult(NamedTuple):
    losses: list[Tensor]
    gradients: list[Tensor]  # one vector for each phase
    translation: Tensor


class RelativeErrors(NamedTuple):
    """The largest relative L2 error among the loss terms, among the phases, and of the pixels."""

    loss: float
    gradient: float
    pixels: float

    @property
    def is_within_tolerance(self) -> bool:
        limits = LOSS_TOLERANCE, GRADIENT_TOLERANCE, PIXEL_TOLERANCE
        return all(error <= limit for error, limit in zip(self, limits, strict=True))

    def __str__(self) -> str:
        return f"losses {self.loss:.0e}, gradients {self.gradient:.0e}, pixels {self.pixels:.0e}"


class HostRandomMode(TorchFunctionMode):
    """Samples random tensors on the CPU, since each device's generator has its own sequence."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = dict(kwargs or {})
        if func in RANDOM_FACTORIES:
            return func(*args, **kwargs | {"device": "cpu"}).to(kwargs.get("device") or "cpu")
        if func in RANDOM_LIKE_FACTORIES:
            template = args[0].cpu().contiguous()
            template = template.float() if template.is_floating_point() else template
            return func(template, *args[1:], **kwargs).to(args[0])
        return func(*args, **kwargs)


@contextmanager
def disable_tf32() -> Iterator[None]:
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def list_presets(registry: Registry) -> list[tuple[str, str | None]]:
    """Return each recipe's name with its default preset and, if that differs, with `quick`."""
    return [
        (name, preset)
        for name in registry.recipes
        for preset in (None, "quick")
        if preset is None or any(read_recipe(name, registry).presets.get(preset, ()))
    ]


def resolve_small_recipe(name: str, preset: str | None, registry: Registry) -> Parts:
    settings = {"data.size": SIZE, "data.batch": BATCH_SIZE}
    recipe = Request(name, preset=preset, settings=settings).resolve(registry)
    recipe.train.compile = recipe.train.cuda_graph = False
    for optimizer in recipe.optimizers.values():
        # Adam's first update is the gradient's sign, which would amplify rounding into the
        # next phase. Without clipping and decay, its first moment is proportional to the gradient.
        optimizer.lr, optimizer.clip, optimizer.weight_decay = 1e-20, None, 0
    if "evaluations" in (options := recipe.generators["G"].options):
        options["evaluations"] = 2  # L-BFGS amplifies rounding with each evaluation
    return Parts(recipe, registry)


def compute_step(parts: Parts, hardware: Hardware) -> StepResult:
    """Take one seeded step through the trainer, and translate one image."""
    method = fresh(build_independent_method(parts))
    images = pictures(16, SIZE, SIZE)
    pixels = ((images + 1) * 127.5).byte().permute(0, 2, 3, 1).numpy().reshape(2, 8, SIZE, SIZE, 3)
    trainer = Trainer(method, parts.recipe, hardware)
    with HostRandomMode(), disable_tf32():
        trainer.set_up(lambda: pixels)
        translation = trainer.translator.translate(images[:1])
        if not trainer.phases:
            return StepResult([], [], translation)
        losses = trainer.step(np.ascontiguousarray(pixels[:, :BATCH_SIZE]), 0, 0)
    gradients = [
        torch.cat([x.flatten() for key, x in state.items() if key.endswith("exp_avg")]).cpu()
        for state in (optimizer.state_dict() for optimizer in trainer.optimizers.values())
    ]
    return StepResult(list(losses.cpu()), gradients, translation)


def compute_errors(actual: StepResult, expected: StepResult) -> RelativeErrors:
    def compute_max_error(first: list[Tensor], second: list[Tensor]) -> float:
        pairs = zip(first, second, strict=True)
        return float(np.max([0, *(float((a - b).norm() / (b.norm() + 1e-12)) for a, b in pairs)]))

    return RelativeErrors(
        compute_max_error(actual.losses, expected.losses),
        compute_max_error(actual.gradients, expected.gradients),
        compute_max_error([actual.translation], [expected.translation]),
    )


def check_parity(context: Context) -> None:
    presets = [("cut", "quick")] if context.is_short else list_presets(context.registry)
    for name, preset in presets:
        parts = resolve_small_recipe(name, preset, context.registry)
        title = f"`{name}` {parts.recipe.preset or ''}: relative error"
        with context.report_errors(title):
            expected = compute_step(parts, CPU)
            errors = compute_errors(compute_step(parts, Hardware(context.device)), expected)
            measured = f"float32: {errors}"
            passed = errors.is_within_tolerance
            if context.hardware.precision != "float32":
                errors = compute_errors(compute_step(parts, context.hardware), expected)
                measured += f"; {context.hardware.precision}: {errors}"
                passed &= bool(np.isfinite(errors).all())
            context.add_row(title, measured, "CPU, float32", format_status(passed))
