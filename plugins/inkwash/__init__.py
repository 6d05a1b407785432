"""A reconstruction of Wang et al.'s ink painting GAN, whose own settings were not available."""

from pathlib import Path

from unpaired.plugin import Register, hookimpl


@hookimpl
def register_losses(register: Register) -> None:
    register("salient-edge", f"{__name__}.losses:SalientEdge", "LPIPS between a subject's edges")


@hookimpl
def register_recipes(register: Register) -> None:
    recipe = Path(__file__).with_name("recipe.yaml")
    register("inkwash", recipe, "Wang et al.'s ink painting GAN, reconstructed")
