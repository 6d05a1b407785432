"""DLP-GAN (Gui, Zhang, Li and Yang, arXiv 2403.03456)."""

from pathlib import Path

from unpaired.plugin import Register, hookimpl


@hookimpl
def register_generators(register: Register) -> None:
    register("dense-fusion", f"{__name__}.generator:dense_fusion", "DLP-GAN's generator G")


@hookimpl
def register_losses(register: Register) -> None:
    register("feature", f"{__name__}.losses:Feature", "L1 of a reconstruction's VGG features")
    register("semantic", f"{__name__}.losses:Semantic", "LPIPS between edge maps")


@hookimpl
def register_recipes(register: Register) -> None:
    recipe = Path(__file__).with_name("recipe.yaml")
    register("dlpgan", recipe, "DLP-GAN: Chinese landscape paintings to photos and sketches")
