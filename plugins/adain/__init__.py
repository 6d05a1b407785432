"""AdaIN (Huang and Belongie, 2017)."""

from pathlib import Path

from unpaired.plugin import Register, hookimpl


@hookimpl
def register_generators(register: Register) -> None:
    register(
        "adain", f"{__name__}.generator:AdaIN", "Decodes VGG features given a style's statistics"
    )


@hookimpl
def register_losses(register: Register) -> None:
    register("adain-content", f"{__name__}.losses:Content", "MSE between features and their goal")
    register("adain-style", f"{__name__}.losses:Style", "MSE of VGG's means and deviations")


@hookimpl
def register_methods(register: Register) -> None:
    register(
        "style-decoder",
        f"{__name__}.method:StyleDecoder",
        "Each target image is a source image's style",
    )


@hookimpl
def register_recipes(register: Register) -> None:
    recipe = Path(__file__).with_name("recipe.yaml")
    register("adain", recipe, "AdaIN: any style from one image, by a trained decoder")
