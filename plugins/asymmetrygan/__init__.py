"""A reconstruction of AsymmetryGAN (Dou et al., 2020), whose own settings were not available."""

from pathlib import Path

from unpaired.plugin import Register, hookimpl


@hookimpl
def register_losses(register: Register) -> None:
    register("edge", f"{__name__}.losses:EdgeRetaining", "L1 between edge maps")


@hookimpl
def register_rules(register: Register) -> None:
    summary = "Points the larger generator at the domain of higher entropy"
    register("entropy", f"{__name__}.entropy:EntropyRule", summary)


@hookimpl
def register_recipes(register: Register) -> None:
    recipe = Path(__file__).with_name("recipe.yaml")
    register("asymmetrygan", recipe, "AsymmetryGAN, reconstructed: unequal generators, kept edges")
