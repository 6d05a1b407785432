"""Checks of a recipe, and so of its method, by short runs on the CPU."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from ..api import load, resume
from ..data.images import Picture
from ..data.writing import write
from ..inference.levels import to_levels
from ..recipe.parts import Parts
from ..recipe.recipe_file import read_recipe
from ..registry import Registry
from ..training.jobs import train_request
from ..training.log import Log
from ..training.method import Batch, Method
from ..training.needs import QUICK
from ..training.request import Request
from ..training.run import Run
from ..training.trainer import learners
from .bench import check_gradient, fresh, pictures
from .steps import check_fp16_step, check_meta_step

STEPS = 3
SETTINGS = {"data.size": 64, "data.batch": 2, "train.checkpoint_minutes": 0, "train.log_every": 1}


def small(request: Request, registry: Registry) -> Request:
    """On small crops, and with preset `quick` if the recipe has it and no other is named."""
    quick = QUICK if QUICK in read_recipe(request.method, registry).presets else None
    return replace(
        request, preset=request.preset or quick, settings={**SETTINGS, **request.settings}
    )


def check_gradients(parts: Parts) -> None:
    """Each loss of each phase, alone, must teach that phase's modules something."""
    method: Method = fresh(parts.build("methods", parts.recipe.method))
    size = parts.recipe.data.size
    method.begin(batch := Batch(pictures(2, size, size), pictures(2, size, size)))
    for phase in method.phases():
        for name, loss in phase.losses(batch).items():
            check_gradient(loss, learners(phase), f"the loss {name} to the {phase.name}")


def check_recipe(
    name: str,
    registry: Registry,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> None:
    """It trains, so it gets the pretrained weights that the recipe needs."""
    torch.manual_seed(0)
    request = small(Request(name, preset=preset, settings=settings or {}, steps=STEPS), registry)
    recipe = request.resolve(registry)
    for check in (check_gradients, check_meta_step, check_fp16_step):
        check(Parts(recipe, registry))  # each needs its own instances of the shared networks
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        for number, image in enumerate(to_levels(pictures(8, 80, 96), torch.uint8)):
            file = folder / "data" / "AB"[number % 2] / f"{number}.png"
            write(Picture(image.permute(1, 2, 0).numpy()), file)
        for precision in ("float32", "bf16"):
            exact = {**request.settings, "train.precision": precision}
            request = replace(request, data=folder / "data", settings=exact)
            run = train_request(request, folder / precision, "cpu", 1, registry)
            rows = Log(run.log, STEPS).rows()
            assert all(None not in x.values() for x in rows), (
                f"A loss is not finite in {precision}."
            )
            model = load(run, device="cpu", registry=registry)
            assert model.translate(pictures(1, 33, 47)).isfinite().all(), (
                "Its pixels are not finite."
            )
            _check_resuming(run, registry)


def _check_resuming(run: Run, registry: Registry) -> None:
    """Take the last step again, from the checkpoint before."""
    broken = Run(shutil.copytree(run.path, run.path.with_suffix(".broken")))
    broken.model.unlink()
    broken.checkpoints.files()[-1].unlink()
    resume(broken, device="cpu", registry=registry)
    for files in zip(*((x.model, x.checkpoints.files()[-1]) for x in (run, broken)), strict=True):
        first, second = map(load_file, files)
        differing = [key for key in first if not torch.equal(first[key], second[key])]
        assert not differing, (
            f"A resumed run differs from an unbroken one, in {differing[0]}. Keep state in "
            "parameters and buffers, and draw random numbers from the global generators."
        )
