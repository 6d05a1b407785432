"""MUNIT (Huang, Liu, Belongie and Kautz, 2018)."""

from pathlib import Path

from unpaired.plugin import Register, hookimpl


@hookimpl
def register_generators(register: Register) -> None:
    register("munit", f"{__name__}.generator:StyledCoder", "UNIT's generator, with a style code")


@hookimpl
def register_losses(register: Register) -> None:
    register("content-code", f"{__name__}.losses:ContentCode", "L1 of a translation's content code")
    register("style-code", f"{__name__}.losses:StyleCode", "L1 of a translation's style code")


@hookimpl
def register_methods(register: Register) -> None:
    register(
        "content-style", f"{__name__}.method:ContentStyle", "Swaps styles between content codes"
    )


@hookimpl
def register_recipes(register: Register) -> None:
    recipe = Path(__file__).with_name("recipe.yaml")
    register("munit", recipe, "MUNIT: one content, in a sampled or a given style")
