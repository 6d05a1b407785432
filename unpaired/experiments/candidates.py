"""A model that is to be judged, with what is known of how it was trained."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from os.path import commonprefix
from pathlib import Path
from typing import Any

from ..hardware import Hardware
from ..inference.hub import on_hub
from ..inference.model_file import load_model, model_file, recipe_of
from ..inference.translator import Translator
from ..messages import UserError
from ..recipe.layers import nest
from ..recipe.schema import BUDGETS, Recipe
from ..registry import Registry
from ..training.reopen import CHANGEABLE
from ..training.request import Place
from ..training.run import Run

# What a resume may change.
FLUID: Any = nest(
    dict.fromkeys([*CHANGEABLE, *(f"train.{x}" for x in (*BUDGETS, "precision", "compile"))], True)
)


@dataclass(frozen=True)
class Candidate:
    name: str
    file: Path
    run: Run | None
    """The run that wrote the file, if the file still lies in it."""
    recipe: Recipe

    @cached_property
    def progress(self) -> float:
        """The share of its budget that its run has spent."""
        if not self.run or not (delivered := self.run.delivered):
            return 1.0
        return self.run.budget(self.recipe).progress(delivered)

    def load(self, registry: Registry, hardware: Hardware) -> Translator:
        return load_model(self.file, registry).run_on(hardware)


def candidates(models: Place | Sequence[Place]) -> list[Candidate]:
    """Each is named by its path, less the part that all of them share."""
    given = [models] if isinstance(models, str | PathLike) else models
    paths = [path if on_hub(path) else path.expanduser().resolve() for path in map(Path, given)]
    if not paths:
        raise UserError("Give at least one run folder or model file.")
    files = [model_file(path) for path in paths]
    if len(set(files)) < len(files):
        raise UserError(f"{max(files, key=files.count)} is given twice.")
    shared = len(commonprefix([path.parent.parts for path in paths]))  # noqa: RUF071
    names = ["/".join(path.parts[shared:]) for path in paths]
    return list(map(_candidate, names, files))


def _candidate(name: str, file: Path) -> Candidate:
    recipe, run = recipe_of(file), Run(file.parent)
    if run.begun:
        resolved = run.recipe
        # Resuming adds the options that are newer than the file, with the value None.
        of_run, of_file = (
            x.model_dump(exclude=FLUID, exclude_none=True) for x in (resolved.shareable(), recipe)
        )
        if of_run == of_file:
            return Candidate(name, file, run, resolved)
    return Candidate(name, file, None, recipe)


def by_seed(entries: Sequence[Candidate]) -> dict[str, list[Candidate]]:
    """Gather those that differ in nothing but their seed, under one name, if they are finished."""

    kinds: list[tuple[object, list[Candidate]]] = []
    for entry in entries:
        settings = entry.recipe.model_dump(exclude={"train": {"seed"}, "loggers": True})
        kind = settings, entry.run and entry.file.name, entry.progress < 1 and entry.name
        for known, group in kinds:
            seeds = [other.recipe.train.seed for other in group]
            if known == kind and entry.recipe.train.seed not in seeds:
                group.append(entry)
                break
        else:
            kinds.append((kind, [entry]))
    groups = [group for _, group in kinds]
    lists = [[entry.name for entry in group] for group in groups]
    short = [_shared_name(names) for names in lists]
    return {
        name if name and short.count(name) == 1 else ", ".join(names): group
        for name, names, group in zip(short, lists, groups, strict=True)
    }


def _shared_name(names: list[str]) -> str:
    """`full/seed-0` and `full/seed-1` are `full`."""
    stems = {
        re.sub(r"[-_ /]*(seed)?[-_= ]?\d+(?=$|/\w+\.safetensors$)", "", name) for name in names
    }
    return stems.pop() if len(stems) == 1 and len(names) > 1 else ", ".join(names)
