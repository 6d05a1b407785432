"""CycleGAN (Zhu, Park, Isola and Efros, 2017)."""

from pathlib import Path

from unpaired.plugin import Register, hookimpl


@hookimpl
def register_generators(register: Register) -> None:
    register("unet", f"{__name__}.unet:UNet", "The U-Net of pix2pix")


@hookimpl
def register_importers(register: Register) -> None:
    summary = "Generators saved by pytorch-CycleGAN-and-pix2pix"
    register("cyclegan", f"{__name__}.importer:Checkpoints", summary)


@hookimpl
def register_recipes(register: Register) -> None:
    recipe = Path(__file__).with_name("recipe.yaml")
    register("cyclegan", recipe, "CycleGAN: two equal generators and a pixel cycle loss")
