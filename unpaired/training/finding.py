"""Which folder a request belongs in: that of the same run, or a vacant one."""

import itertools
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..data.record import changed
from ..data.split_names import are_splits_of_one_dataset
from ..files import fingerprint
from ..inference.file_errors import UnreadableFile, is_file, list_directory
from ..inference.model_file import model_file
from ..messages import UserError, command, say
from ..recipe.parts import Parts
from ..recipe.schema import BUDGETS, PATH_OPTIONS, SIDES, Recipe
from ..registry import Registry
from .request import Request
from .run import Run

PLACES = {f"data.{side}.{key}" for side in SIDES for key in PATH_OPTIONS}
SAMPLE = 20  # images of each domain, by which data that has moved is known


def claim(out: Path, asked: Recipe, registry: Registry) -> Run:
    run = Run(out)
    if run.vacant:
        return run
    if not is_file(out / "run.json"):
        raise UserError(f"{out} is not an empty folder or a run. Choose another --out.")
    if keys := differences(run, asked, registry):
        only_budget = all(key in (f"train.{budget}" for budget in BUDGETS) for key in keys)
        flags = [x for b in BUDGETS if (n := getattr(asked.train, b)) for x in (f"--{b}", n)]
        again = command("resume", out, *(flags if only_budget else []), *registry.flags)
        raise UserError(
            f"{out} holds a different run: it differs in {', '.join(keys[:6])}. "
            f"Choose another --out, or go on with that run:\n  {again}"
        )
    return run


def default_folder(asked: Recipe, registry: Registry) -> Run:
    """runs/<method>-<task>[-reverse], with a number after it if other runs have that name."""
    name = format_run_name(asked)
    others: dict[Path, list[str]] = {}
    errors: list[UserError] = []
    for directory in list_directory(Path("runs")):
        try:
            if directory.name.startswith(name) and is_file(directory / "run.json"):
                others[directory] = differences(Run(directory), asked, registry)
                if not others[directory]:
                    return Run(directory)
        except UserError as error:
            errors.append(error)
    for failure in errors:
        if isinstance(failure, UnreadableFile):  # it may be the requested run
            raise UnreadableFile(f"{failure} To start a new run instead, pass --out.")
        say(f"Skipping a run directory: {failure}")
    if others:
        nearest = min(others, key=lambda folder: len(others[folder]))
        say(f"This is a new run. It differs from {nearest} in {', '.join(others[nearest][:6])}.")
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(run for name in names if (run := Run(Path("runs", name))).vacant)


def restore_recorded_domains(request: Request, out: Path | None, registry: Registry) -> Request:
    """Return `request`, with `data` replaced by the domains of the run that it repeats.

    This concerns a run on two directories of `data` that `find_domains` takes for splits.
    """
    if not request.data or request.source or request.target:
        return request
    root = Path(request.data).expanduser().resolve()
    for run in map(Run, [out] if out else sorted(Path("runs").glob("*"))):
        with suppress(UserError, OSError):
            places = run.recipe.data.places if run.begun else {}
            paths = sorted(Path(x) for (_, key), x in places.items() if key == "path")
            if (
                len(paths) == len(SIDES)
                and all(path.is_relative_to(root) for path in paths)
                and are_splits_of_one_dataset(paths[0].name, paths[1].name)
            ):
                restored = replace(request, data=None, source=paths[0], target=paths[1])
                if not differences(run, restored.resolve(registry), registry):
                    return restored
    return request


def format_run_name(recipe: Recipe) -> str:
    words = recipe.name, recipe.task, "reverse" if recipe.data.reversed else None
    return "-".join(Path(word).name for word in words if word)


def differences(run: Run, asked: Recipe, registry: Registry) -> list[str]:
    """The keys in which a request is not that of a run. Its data and first model may have moved."""
    keys = _unequal(run.request.model_dump(), asked.model_dump())
    if PLACES & set(keys) and run.begun and _moved(run, asked, registry):
        keys = [key for key in keys if key not in (*PLACES, "data.names")]
    if len(set(run.request.data.names)) == 1:  # equal names say nothing about the domains
        keys = [key for key in keys if key != "data.names"]
    if (model := first_model(asked)) and model == run.record["first_model"]:
        keys = [key for key in keys if key != "train.start_from"]
    return keys


def first_model(recipe: Recipe) -> str | None:
    """The fingerprint of the model that --from names."""
    return (place := recipe.train.start_from) and fingerprint(model_file(Path(place)))


def _moved(run: Run, asked: Recipe, registry: Registry) -> bool:
    """Whether the run's own images are where `asked` says, and this is no other set with them."""

    def holds(recipe: Recipe) -> bool:
        with suppress(UserError):
            samples = [(x, x.train[:SAMPLE]) for x in run.domains(Parts(recipe, registry))]
            return all(2 * len(changed(domain, files)) < len(files) for domain, files in samples)
        return False

    old, new = (
        {k: x for k, x in r.data.places.items() if "path" in k} for r in (run.recipe, asked)
    )
    if old.keys() != new.keys() or not holds(asked):
        return False
    return all(new[key] in (old[key], run.nearby(*key)) for key in old) or not holds(run.recipe)


def _unequal(first: Any, second: Any, key: str = "") -> list[str]:
    if isinstance(first, dict) and isinstance(second, dict):
        return [
            found
            for name in {**first, **second}
            for found in _unequal(first.get(name), second.get(name), f"{key}.{name}".lstrip("."))
        ]
    return [] if first == second else [key]
