"""Deciding what a recipe leaves to `auto`, for the hardware and the budget at hand."""

import torch

from ..hardware import Hardware
from ..messages import UserError, duration, say
from ..recipe.parts import Parts
from ..recipe.recipe_file import read_recipe
from ..recipe.schema import Train
from .budget import Budget
from .checkpoints import Position
from .estimate import flops_per_second, step_flops
from .needs import QUICK

# Seconds of training from which compiling saves more than it costs.
WORTH_COMPILING = {"cuda": 20 * 60, "cpu": 60 * 60}
LONG = 12 * 3600


def settle(
    parts: Parts, asked: Train, budget: Budget, at: Position, device: torch.device, devices: int
) -> None:
    """Write the precision and whether to compile into the recipe, given what is left to train."""
    recipe = parts.recipe
    hardware = Hardware.pick(device, asked.precision)
    steps = budget.steps_left(at)
    seconds = budget.left(at) if steps is None else 0
    if steps and (flops := step_flops(parts)):
        seconds = steps * flops / flops_per_second(hardware) / devices
    recipe.train.precision = hardware.precision
    recipe.train.compile = asked.compile
    if asked.compile == "auto":
        # In float32 a CPU's time is all in convolutions, and the uncompiled ones are quicker.
        helps = device.type == "cuda" or (device.type == "cpu" and hardware.precision == "bf16")
        recipe.train.compile = helps and seconds >= WORTH_COMPILING[device.type]
    if seconds >= LONG:
        say(f"This run will take about {duration(seconds)} on {hardware}. {_quicker(parts)}")
    elif seconds:
        say(f"This run will take about {duration(max(1, seconds))}.")


def _quicker(parts: Parts) -> str:
    try:
        presets = read_recipe(parts.recipe.name, parts.registry).presets
    except UserError:
        presets = {}
    if QUICK in presets and parts.recipe.preset != QUICK:
        return f"For a result in minutes, use --preset {QUICK}."
    return "To set a limit, use --minutes."
