"""AttentionGAN v2 (Tang et al., 2021)."""

from pathlib import Path

from unpaired.plugin import Register, hookimpl


@hookimpl
def register_generators(register: Register) -> None:
    register("attention", f"{__name__}.generator:Attention", "Blends the input with drawn images")


@hookimpl
def register_recipes(register: Register) -> None:
    recipe = Path(__file__).with_name("recipe.yaml")
    register("attentiongan", recipe, "AttentionGAN: masks choose what is redrawn")
