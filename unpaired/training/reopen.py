"""Getting a run folder ready to go on, with what may have changed since it stopped."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import torch

from ..data.record import check_unchanged
from ..hardware import Hardware
from ..inference.file_errors import quarantine_file, read_optional_file
from ..messages import UserError, command, say
from ..recipe.layers import Values, merge, nest
from ..recipe.parts import Parts, complete
from ..recipe.schema import SIDES, Recipe
from ..registry import Registry
from .checkpoints import Position
from .provenance import check_provenance
from .request import Place, folder_settings
from .run import Run
from .settle import settle

CHANGEABLE = (
    "data.batch",
    "data.cache_mb",
    "train.checkpoint_minutes",
    "train.log_every",
    "train.compile",
    "train.cuda_graph",
)


def changes_to(
    run: Run,
    registry: Registry,
    budget: Values,
    settings: Mapping[str, Any],
    data: Place | None,
    source: Place | None,
    target: Place | None,
) -> Values:
    """The arguments of `resume`, as settings to lay over the run's recipe."""
    run.check()
    allowed = CHANGEABLE if run.checkpoints.files() else (*CHANGEABLE, "data.size")
    for key in settings.keys() - allowed:
        raise UserError(
            f"This run can change only {', '.join(allowed)}. For another {key}, start a new run; "
            f"--from {run.path} keeps what its generators have learned."
        )
    if budget.get("steps") == 0:
        raise UserError("--steps is at least 1.")
    current = run.recipe.data
    folders = folder_settings(current, True, registry, data, source, target)
    for side in SIDES if not data else ():  # a folder's kind and its test folder stay
        if side in folders and (side, "path") in current.places:
            folders[side] = {"path": folders[side]["path"]}
    return nest({"train": budget, "data": folders, **settings})


def reopen(
    run: Run, registry: Registry, device: torch.device, devices: int, changes: Values
) -> Position | None:
    """Check the run against what is here, and write in the `changes`. None if it is finished.

    Every file that training will replace is read before the first write, so an unreadable file
    stops the command with the run directory unchanged.
    """
    before, record, position = run.recipe, run.record, run.checkpoints.latest()
    if before.train.steps == 0:  # it has nothing to train
        changes = {"data": changes.get("data", {})}
    recipe = Recipe.checked(merge(before.model_dump(mode="json"), changes), "the new settings")
    for log in (run.log, run.validation):
        read_optional_file(log)
    damaged_models = run.find_damaged_models()
    if run.model in damaged_models and not run.checkpoints.files():
        raise UserError(
            f"{damaged_models[run.model]} The run has no checkpoint to restore it from. Put the "
            "model or the checkpoints back, or start a new run with another --out."
        )
    for error in damaged_models.values():
        say(str(error))
    total, delivered = run.budget(recipe), None if run.model in damaged_models else run.delivered
    if delivered and not position.step and total.progress(delivered) < 1:
        raise UserError(
            f"{run.path} has a model but no checkpoints, so it cannot go on. Put them back, or "
            "start a new run with another --out."
        )
    if delivered and total.progress(delivered) == 1 and delivered.step >= position.step:
        _finish(run, Parts(recipe, registry), delivered.step)
        return None
    check_provenance(record, registry)
    complete(recipe, registry)
    complete(before, registry)  # so that an option added since the run began is no change
    _check_data(run, parts := Parts(recipe, registry))
    if run.budget(before).progress(position) == 1 > total.progress(position):
        record["raised_at"] = asdict(position)
    if "compile" in changes.get("train", {}):  # the request stays, since it identifies the run
        record["compile_override"] = recipe.train.compile
    hardware = str(Hardware.pick(device))
    if hardware != record["hardware"]:
        say(f"The run was on {record['hardware']}. From here on its numbers will differ a little.")
    if recipe != before or hardware != record["hardware"]:
        requested = run.request.train
        requested.compile = record.get("compile_override", requested.compile)
        settle(parts, requested, total, position, device, devices)
    run.write(recipe, {**record, "hardware": hardware})
    run.checkpoints.quarantine_after(position)
    for file in damaged_models:
        quarantine_file(file)
    return position


@contextmanager
def asking_for_images(run: Run, registry: Registry, kind: type[UserError]) -> Iterator[None]:
    try:
        yield
    except kind as error:
        raise UserError(
            f"{error}\nPut the images back, or say where they are now (or use --source and "
            f"--target):\n  {command('resume', run.path, '--data', 'DIR', *registry.flags)}"
        ) from None


def _check_data(run: Run, parts: Parts) -> None:
    with asking_for_images(run, parts.registry, UserError):
        for domain, split in zip(run.domains(parts), run.record["split"], strict=True):
            check_unchanged(domain, split)


def _finish(run: Run, parts: Parts, step: int) -> None:
    """Say that it is finished, and whether its model is still of the images that are there."""
    recipe, data = run.recipe, parts.recipe.data
    if data.places != recipe.data.places:
        _check_data(run, parts)
        recipe.data.source, recipe.data.target = data.source, data.target
        run.write(recipe, run.record)
    elif len({side for side, _ in data.places}) == len(SIDES):  # nothing need be downloaded
        try:
            _check_data(run, parts)
        except UserError as error:
            say(f"{str(error).splitlines()[0]} To learn from other images, choose another --out.")
    more = command("resume", run.path, "--steps", 2 * step, *parts.registry.flags)
    further = f"To train it further:\n  {more}" if step else "It trains nothing."
    say(f"{run.path} is finished, at step {step:,}. {further}")
