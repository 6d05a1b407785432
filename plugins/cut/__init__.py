"""CUT and FastCUT (Park, Efros, Zhang and Zhu, 2020)."""

from pathlib import Path

from unpaired.plugin import Register, hookimpl


@hookimpl
def register_generators(register: Register) -> None:
    register("antialiased", f"{__name__}.generator:Antialiased", "CUT's anti-aliased ResNet")


@hookimpl
def register_discriminators(register: Register) -> None:
    register("antialiased", f"{__name__}.discriminator:Antialiased", "CUT's anti-aliased PatchGAN")


@hookimpl
def register_losses(register: Register) -> None:
    register("patchnce", f"{__name__}.losses:PatchNCE", "Matches each patch to its source's")


@hookimpl
def register_methods(register: Register) -> None:
    register(
        "contrastive",
        f"{__name__}.method:Contrastive",
        "One generator, whose own layers are compared",
    )


@hookimpl
def register_importers(register: Register) -> None:
    register("cut", f"{__name__}.importer:Checkpoints", "Generators saved by CUT and FastCUT")


@hookimpl
def register_recipes(register: Register) -> None:
    recipe = Path(__file__).with_name("recipe.yaml")
    register("cut", recipe, "CUT: one direction, by a patch contrastive loss")
