"""From a request to a run folder that is ready to train."""

from pathlib import Path
from typing import Any

import torch

from ..data.folders import existing_folder, find_unused_directories
from ..data.record import record_of
from ..data.split import Domain, check_domains_differ, split_both
from ..hardware import Hardware
from ..messages import UserError, say
from ..nn.frozen import weights_of
from ..recipe.layers import Values, nest
from ..recipe.parts import Parts
from ..recipe.schema import Part, Recipe
from ..registry import Registry
from .budget import Budget
from .checkpoints import Position
from .finding import claim, default_folder, first_model, restore_recorded_domains
from .loggers import Loggers
from .needs import datasets, fetch_needs, needs_of
from .provenance import provenance
from .request import Request
from .run import Run
from .settle import settle
from .shortages import explaining_disk
from .trainer import check_phases
from .warm_start import check_start


def start(
    request: Request, registry: Registry, out: Path | None, device: torch.device, devices: int
) -> tuple[Run, Values]:
    """The folder of the run that `request` describes, old or new, and where its inputs are now."""
    request = restore_recorded_domains(request, out, registry)
    asked = request.resolve(registry)
    run = claim(out, asked, registry) if out else default_folder(asked, registry)
    if not run.begun:
        recipe, record, _ = prepare(request, registry, device, devices)
        with explaining_disk(run, registry), run.locked():
            if not claim(run.path, asked, registry).begun:  # another process may have come first
                run.write(recipe, record)
    places = {f"data.{side}.{key}": x for (side, key), x in asked.data.places.items()}
    return run, nest({**places, "train.start_from": asked.train.start_from})


def prepare(
    request: Request, registry: Registry, device: torch.device, devices: int
) -> tuple[Recipe, dict[str, Any], list[Domain]]:
    """Get and check all that the run needs. Return its resolved recipe, record and images."""
    asked = request.resolve(registry)
    recipe = asked.model_copy(deep=True)
    parts = Parts(recipe, registry)
    method = parts.build("methods", recipe.method)
    check_phases(method, recipe)
    if not method.phases():
        say(f"{recipe.name} has nothing to train, so this run only makes a model and previews.")
    Loggers(parts)  # one that is not installed is found before any download
    fetch_needs(needs_of(parts, method), request, registry)
    recipe.weights = {name: w.verified()[1] for name, w in weights_of(method, registry).items()}

    folders = [dataset.folders() for dataset in datasets(parts)]
    first, second = (folder.train for folder in folders)
    if first.is_relative_to(second) or second.is_relative_to(first):
        raise UserError(f"The domains {first} and {second} overlap. Give two separate folders.")
    if request.data and (unused := find_unused_directories(existing_folder(request.data))):
        say(
            f"Not used: {', '.join(map(str, unused))}. A run has two domains; --source DIR "
            "--target DIR selects others."
        )
    domains = split_both(folders, recipe.data)
    check_domains_differ(*domains)
    for role, name, domain in zip(("From", "To"), recipe.data.names, domains, strict=True):
        say(f"{role} {name}: {domain.counts} ({domain.folders.train})")

    for name, options in recipe.rules.items():
        parts.build("rules", Part(type=name, **options))(recipe, *domains)
    if recipe.train.start_from:
        check_start(recipe.train.start_from, parts)
    if recipe.data.batch % devices:
        recipe.data.batch += -recipe.data.batch % devices
        say(f"data.batch is raised to {recipe.data.batch}, to be shared by {devices} devices.")
    budget = Budget.of(recipe, [len(domain.draws) for domain in domains])
    settle(parts, asked.train, budget, Position(), device, devices)
    record = {
        **provenance(recipe, registry),
        "hardware": str(Hardware.pick(device)),
        "first_model": first_model(asked),
        "request": asked.model_dump(mode="json"),
        "split": [record_of(domain) for domain in domains],
    }
    return recipe, record, domains
