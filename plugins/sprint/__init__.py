"""The quickest recipe to a good picture: a light decoder and light judges, on frozen features."""

from pathlib import Path

from unpaired.plugin import Register, hookimpl


@hookimpl
def register_generators(register: Register) -> None:
    register("sprint", f"{__name__}.generator:Sprint", "A light decoder on a frozen timm network")


@hookimpl
def register_losses(register: Register) -> None:
    register("structure", f"{__name__}.losses:Structure", "Keeps the source's edges, up to a point")


@hookimpl
def register_recipes(register: Register) -> None:
    register("sprint", Path(__file__).with_name("recipe.yaml"), "A good model in minutes on a CPU")
