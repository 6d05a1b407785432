"""UNIT (Liu, Breuel and Kautz, 2017)."""

from pathlib import Path

from unpaired.plugin import Register, hookimpl


@hookimpl
def register_generators(register: Register) -> None:
    register("unit", f"{__name__}.generator:Coder", "One domain's encoder and the other's decoder")


@hookimpl
def register_discriminators(register: Register) -> None:
    register(
        "multiscale", f"{__name__}.discriminator:MultiScale", "A network for each of three scales"
    )


@hookimpl
def register_losses(register: Register) -> None:
    register("code-prior", f"{__name__}.losses:CodePrior", "Mean square of the latent codes")


@hookimpl
def register_methods(register: Register) -> None:
    register(
        "shared-code", f"{__name__}.method:SharedCode", "Either decoder reads either encoder's code"
    )


@hookimpl
def register_recipes(register: Register) -> None:
    recipe = Path(__file__).with_name("recipe.yaml")
    register("unit", recipe, "UNIT: two autoencoders with one latent space")
