"""`unpaired serve`."""

import time
from contextlib import suppress
from typing import Annotated

from typer import Option

from ..messages import say
from . import options


def serve(
    model: options.Model,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines use it.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes any free one.")] = 7860,
    device: options.Device = None,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    """Try a model in a browser, or through HTTP."""
    with options.interruptible():
        from .. import api

        translator = api.load(
            model, device=device, registry=options.registry_of(plugins, catalogues)
        )
        options.end_on_signals()
        with api.serve(translator, host=host, port=port) as address, suppress(KeyboardInterrupt):
            print(address, flush=True)
            say("Open that address in a browser. Ctrl-C ends it.")
            while True:
                time.sleep(3600)
