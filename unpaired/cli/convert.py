"""`unpaired import` and `unpaired export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..messages import say
from . import options


def import_model(
    files: Annotated[list[Path], Argument(help="A generator's .pth file, or G_A's and G_B's.")],
    out: Annotated[Path, Option(metavar="FILE", help="The .safetensors file to write.")],
    size: Annotated[
        int | None, Option(metavar="PX", help="The crop size that it was trained at, if not 256.")
    ] = None,
    overwrite: options.Overwrite = False,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    """Make a model file from the checkpoints of CycleGAN or CUT."""
    with options.interruptible():
        from .. import api

        registry = options.registry_of(plugins, catalogues)
        model = api.import_model(files, out, size=size, overwrite=overwrite, registry=registry)
    for name, part in model.recipe.generators.items():
        say(f"{name}: {part.type}, {', '.join(f'{k} {v}' for k, v in part.options.items() if v)}")
    print(out)


def export(
    model: options.Model,
    out: Annotated[Path, Option(metavar="FILE", help="The .onnx file to write.")],
    reverse: options.Reverse = False,
    style: options.Style = None,
    seed: options.StyleSeed = None,
    overwrite: options.Overwrite = False,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    """Write a model as ONNX, and check it in ONNX Runtime."""
    with options.interruptible():
        from .. import api

        registry = options.registry_of(plugins, catalogues)
        difference = api.export(
            model,
            out,
            reverse=reverse,
            style=style,
            seed=seed,
            overwrite=overwrite,
            registry=registry,
        )
    say(f"At two sizes, ONNX Runtime gives PyTorch's pixels within {difference:.2g} of 255.")
    print(out)
