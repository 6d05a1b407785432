"""Training the variants of a recipe under the same seeds and budget, and comparing them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..evaluation.comparison import Comparison
from ..evaluation.scorer import Scorer
from ..hardware import Device, pick_device
from ..job_environment import read_job_environment
from ..messages import UserError, say
from ..output_files import OutputFiles
from ..recipe.parts import Parts
from ..recipe.schema import Recipe
from ..registry import Registry, load_registry
from ..report.comparison import PAGE, list_comparison_paths
from ..training.finding import differences, format_run_name
from ..training.jobs import train_request
from ..training.needs import fetch_needs, needs_of
from ..training.request import Place, Request
from ..training.run import Run
from ..training.signals import Stopped
from .compare import compare
from .exam import test_split
from .variants import Vary, plan


def ablate(
    method: Place,
    vary: Vary,
    *,
    seeds: int = 1,
    out: Place | None = None,
    metrics: Sequence[str] = (),
    overwrite: bool = False,
    device: Device = None,
    devices: int = 1,
    registry: Registry | None = None,
    **arguments: Any,
) -> Comparison:
    """`arguments` are those of `train`. The identical call goes on where this one stopped.

    `vary` names sets of the recipe's `ablations`, or maps keys to their values. `overwrite`
    applies to the files of the comparison, never to a run.
    """
    if read_job_environment().world_size > 1:
        raise UserError("An ablation does not run under torchrun. Use --devices N.")
    registry = registry or load_registry()
    requests = plan(Request(method, **arguments), vary, seeds, registry)
    recipes = [request.resolve(registry) for request in requests.values()]
    folder = Path(out).expanduser() if out else _default_folder(recipes[0], vary)
    for name, recipe in zip(requests, recipes, strict=True):
        run = Run(folder / name)
        if Run(folder).begun or (run.begun and differences(run, recipe, registry)):
            raise UserError(f"{folder} holds runs with other settings. Choose another --out.")

    # All that can go wrong is found now, not after hours of training.
    size = min(recipe.data.size for recipe in recipes)
    variants = recipes[: len(recipes) // seeds]
    OutputFiles(list_comparison_paths(folder, len(variants)), overwrite=overwrite).check_conflicts()
    for recipe, request in zip(variants, requests.values(), strict=False):
        fetch_needs(needs_of(Parts(recipe, registry)), request, registry)
    counts = _test_counts(variants, registry)
    Scorer(registry, metrics, size, pick_device(device, devices)).load().check_counts(*counts)

    runs = []
    for number, (name, request) in enumerate(requests.items(), start=1):
        say(f"Run {number} of {len(requests)}: {name}")
        try:
            runs.append(train_request(request, folder / name, device, devices, registry))
        except Stopped:
            raise Stopped(f"Stopped and saved in {name}. Repeat the command to go on.") from None
    comparison = compare(
        runs,
        folder,
        metrics=metrics,
        size=size,
        overwrite=overwrite,
        device=device,
        registry=registry,
    )
    say(f"Tables and pictures: {folder / PAGE}")
    return comparison


def _test_counts(recipes: Sequence[Recipe], registry: Registry) -> list[int]:
    distinct = {recipe.data.model_dump_json(): recipe for recipe in recipes}
    first, *others = (test_split(recipe, registry) for recipe in distinct.values())
    if any(other != first for other in others) or not all(first):
        raise UserError(
            "The variants would not have the same test images, or would have none. Give a --data "
            "folder with a test split, such as testA and testB."
        )
    return [len(side) for side in first]


def _default_folder(recipe: Recipe, vary: Vary) -> Path:
    keys = [text.partition("=")[0] for text in ([vary] if isinstance(vary, str) else vary)]
    words = [format_run_name(recipe), "ablation", *keys]
    return Path("runs", re.sub(r"[^\w.-]", "", "-".join(filter(None, words)))[:80])
