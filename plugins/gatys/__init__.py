"""Neural style transfer (Gatys, Ecker and Bethge, 2016)."""

from pathlib import Path

from unpaired.plugin import Register, hookimpl


@hookimpl
def register_generators(register: Register) -> None:
    register(
        "gatys",
        f"{__name__}.generator:Optimiser",
        "Optimises pixels toward a style's Gram matrices",
    )


@hookimpl
def register_methods(register: Register) -> None:
    register("untrained", f"{__name__}.method:Untrained", "Trains nothing")


@hookimpl
def register_recipes(register: Register) -> None:
    recipe = Path(__file__).with_name("recipe.yaml")
    register("gatys", recipe, "Gatys et al.: optimises each image, with no training")
