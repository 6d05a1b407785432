"""`unpaired resume`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options
from .run import announce


def resume(
    run: Annotated[Path, Argument(help="A run folder.")],
    steps: options.Steps = None,
    epochs: options.Epochs = None,
    minutes: options.Minutes = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change data.batch, train.compile and the like."),
    ] = None,
    data: Annotated[Path | None, Option(metavar="DIR", help="Where its data has moved.")] = None,
    source: Annotated[Path | None, Option(metavar="DIR", help="... or its source images.")] = None,
    target: Annotated[Path | None, Option(metavar="DIR", help="... or its target images.")] = None,
    device: options.Device = None,
    devices: options.Devices = 1,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    """Go on with a run, to its budget or a new total."""
    with options.interruptible():
        from .. import api
        from ..recipe.layers import parse_settings

        registry = options.registry_of(plugins, catalogues)
        done = api.resume(
            run,
            steps=steps,
            epochs=epochs,
            minutes=minutes,
            settings=parse_settings(settings or ()),
            data=data,
            source=source,
            target=target,
            device=device,
            devices=devices,
            registry=registry,
        )
        announce(done, registry)
