"""The check before a run: all the data and weights that it needs and cannot have, at once."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from torch import nn

from ..data.datasets import Dataset
from ..data.downloads import ArchiveDownload, Download
from ..data.reach import Reach
from ..evaluation.scorer import build_metrics
from ..messages import UserError, command, say
from ..nn.frozen import weights_of
from ..recipe.parts import Parts, entries
from ..recipe.schema import SIDES
from ..registry import Registry
from .method import Method
from .request import Request

QUICK = "quick"


def datasets(parts: Parts) -> list[Dataset]:
    configs = [getattr(parts.recipe.data, side) for side in SIDES]
    if not all(configs):
        raise UserError(
            "Say which images to train on: --task NAME (try demo), --data DIR, "
            "or --source DIR --target DIR."
        )
    return [parts.build("datasets", config) for config in configs]


def needs_of(parts: Parts, method: Method | None = None) -> list[Download]:
    archives = {need.name: need for dataset in datasets(parts) for need in dataset.downloads}
    method = method or parts.build("methods", parts.recipe.method)
    return [*archives.values(), *weights_of(method, parts.registry).values()]


def fetch_needs(needs: list[Download], request: Request, registry: Registry) -> None:
    """Download all that a request needs, or else explain all that is out of reach."""
    reach = Reach()
    if missing := reach.missing(needs):
        lines = ["This run needs files that are not here and cannot be downloaded now.", ""]
        lines += map(reach.explain, missing)
        lines += _format_detector_alternatives(missing, request, registry)
        no_data = any(isinstance(need, ArchiveDownload) for need in missing)
        for other in _alternatives(request, registry, keep_data=not no_data):
            with suppress(UserError):
                if not reach.missing(needs_of(Parts(other.resolve(registry), registry))):
                    lines += ["", "This works here now:", f"  {_command(other, registry)}"]
                    break
        raise UserError("\n".join(lines))
    for need in needs:
        try:
            need.get()
        except UserError as error:
            lines = [str(error), *_format_detector_alternatives([need], request, registry)]
            raise UserError("\n".join(lines)) from error


def fetch_metrics(parts: Parts) -> list[Path]:
    """Get the weights of validation and evaluation, if they are in reach. A run can do without."""
    chosen = parts.build("metrics", parts.recipe.train.validation_metric)
    metrics = nn.ModuleList([chosen, *build_metrics(parts.registry).values()])
    needs, reach = list(weights_of(metrics, parts.registry).values()), Reach()
    for need in reach.missing(needs):
        say(f"Without this, some scores will be left out:\n{reach.explain(need)}")
    return [need.kept() for need in needs if not reach.problem(need)]


def _format_detector_alternatives(
    missing: list[Download], request: Request, registry: Registry
) -> list[str]:
    """Message lines with the --set flags that replace each edge detector in `missing`."""
    builder = Parts(request.resolve(registry), registry)
    keys_by_detector: dict[str, list[str]] = {}
    for key, _, _, options in entries(builder.recipe):
        for option, value in options.items():
            if option == "edges" and isinstance(value, str) and value in registry.edges:
                keys_by_detector.setdefault(value, []).append(f"{key}.{option}")
    lines = []
    for detector, keys in keys_by_detector.items():
        if any(x in missing for x in weights_of(builder.edges(detector), registry).values()):
            overridden = all(key in request.settings for key in keys)
            caveat = "" if overridden else ", which departs from the paper"
            lines += ["", f"Or replace {detector} with another edge detector{caveat}:"]
            for name in registry.edges:
                if name != detector:
                    flags = " ".join(f"--set {key}={name}" for key in keys)
                    lines.append(f"  {flags}  # {registry.edges[name].summary}")
    return lines


def _alternatives(request: Request, registry: Registry, *, keep_data: bool) -> Iterator[Request]:
    """Runs that need less, the nearest first. None passes other data off as the user's."""
    options = {key: getattr(request, key) for key in ("steps", "minutes", "reverse")}
    plain = Request(request.method, preset=QUICK, **options)
    if keep_data:
        sources = {key: getattr(request, key) for key in ("task", "data", *SIDES)}
        runs = [replace(plain, **sources)]
    else:
        # A task with a preset of its own is made to be tried at once.
        tasks = [name for name in registry.tasks if registry.tasks[name].preset]
        runs = [replace(plain, task=name, preset=None) for name in tasks]
    for method in (request.method, *registry.recipes):
        yield from (replace(run, method=method) for run in runs)


def _command(request: Request, registry: Registry) -> str:
    flags = ("task", "data", *SIDES, "preset", "steps", "minutes")
    given = [x for flag in flags if (value := getattr(request, flag)) for x in (f"--{flag}", value)]
    given += ["--reverse"] if request.reverse else []
    return command("run", request.method, *given, *registry.flags)
