"""DSTN (Qiao et al., 2019)."""

from pathlib import Path

from unpaired.plugin import Register, hookimpl


@hookimpl
def register_losses(register: Register) -> None:
    register("perceptual", f"{__name__}.losses:Perceptual", "MSE of a translation's VGG features")


@hookimpl
def register_recipes(register: Register) -> None:
    recipe = Path(__file__).with_name("recipe.yaml")
    register("dstn", recipe, "DSTN: CycleGAN with a perceptual loss, for old paintings")
