"""Training a run folder from wherever it has come to."""

from contextlib import ExitStack

import torch

from ..data.record import ImagesLost
from ..hardware import Hardware
from ..messages import UserError, command, say
from ..nn.frozen import pretrained_in, weights_of
from ..recipe.layers import Values
from ..recipe.parts import Parts
from ..registry import Registry
from ..tuning import tuned_for_training
from .checkpoints import Position
from .loop import Loop
from .method import Method
from .randomness import reseed
from .reopen import asking_for_images, reopen
from .replicas import Replicas
from .run import Run
from .shortages import explaining_disk, explaining_memory, noticing_kills
from .signals import Stopped
from .trainer import Trainer


def proceed(
    run: Run, registry: Registry, device: torch.device, replicas: Replicas, changes: Values
) -> None:
    """Make the `changes`, and train to the end of the budget. Raise `Stopped` after a signal."""
    with ExitStack() as stack:

        def open_run() -> Position | None:
            run.check()
            stack.enter_context(run.locked())
            with explaining_disk(run, registry):
                position = reopen(run, registry, device, replicas.count, changes)
                if position:
                    stack.enter_context(noticing_kills(run, registry))
            return position

        position = replicas.from_leader(open_run)
        if position is None:
            return
        recipe = run.recipe
        parts = Parts(recipe, registry)
        replicas.share(recipe.data.batch)
        domains = run.domains(parts)
        hardware = Hardware.pick(device, recipe.train.precision)

        where = f"on {f'{replicas.count} × ' * (replicas.count > 1)}{hardware}"
        if position.step:
            say(f"Resuming {run.path} at step {position.step:,} {where}")
        elif recipe.train.steps != 0:
            say(f"Training {run.path} {where}")
        if recipe.train.compile is True:
            say("Compiling. This takes minutes the first time, and is cached for later runs.")
        stack.enter_context(tuned_for_training(device, compiled=recipe.train.compile is True))
        stack.enter_context(explaining_memory(run, registry))
        trainer = Trainer(build_method(parts), recipe, hardware, replicas)
        stack.enter_context(explaining_disk(run, registry, trainer))
        if position.step:
            run.checkpoints.restore(trainer, position)
        stack.enter_context(asking_for_images(run, registry, ImagesLost))
        if not Loop(run, parts, trainer, domains, position).train():
            again = command("resume", run.path, *registry.flags)
            raise Stopped(f"Stopped and saved at step {position.step:,}. To go on:\n  {again}")


def build_method(parts: Parts) -> Method:
    """The recipe's method as its seed initialises it, with its pretrained networks loaded."""
    reseed(parts.recipe.train.seed)
    method: Method = parts.build("methods", parts.recipe.method)
    files = {name: need.verified() for name, need in weights_of(method, parts.registry).items()}
    for network in pretrained_in(method):
        path, digest = files[network.weights]
        if digest != parts.recipe.weights.get(network.weights, digest):
            raise UserError(f"{path} is not the file that this run began with. Put that one back.")
        network.load(path)
    return method
