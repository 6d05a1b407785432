"""`unpaired translate`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ..messages import say
from . import options


def translate(
    model: options.Model,
    inputs: Annotated[list[Path], Argument(help="Images, folders of them, and videos.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the translations go.")],
    reverse: options.Reverse = False,
    format: Annotated[
        str | None, Option(metavar="png|jpg|webp|tif", help="The default is each input's own.")
    ] = None,
    scale: options.Scale = None,
    tile: Annotated[
        int | None,
        Option(metavar="PX", help="Smaller tiles need less memory. The default is 1024."),
    ] = None,
    style: options.Style = None,
    seed: options.StyleSeed = None,
    skip_existing: Annotated[
        bool,
        Option(
            "--skip-existing",
            help="Skip inputs that this model and these options already translated.",
        ),
    ] = False,
    overwrite: options.Overwrite = False,
    device: options.Device = None,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    """Translate images and videos with a trained model."""
    with options.interruptible():
        from ..data.directory_scan import format_file_counts
        from ..hardware import Hardware
        from ..inference.folders import translate_files
        from ..inference.model_file import load_model

        hardware = Hardware.pick(device)
        translator = load_model(model, options.registry_of(plugins, catalogues)).run_on(hardware)
        began = time.monotonic()
        outcome = translate_files(
            translator,
            inputs,
            out,
            reverse=reverse,
            format=format,
            skip_existing=skip_existing,
            overwrite=overwrite,
            scale=scale,
            tile=tile,
            style=style,
            seed=seed,
        )
    for path in outcome.written.values():
        print(path)
    total = len(outcome.written) + len(outcome.failed)
    if outcome.skipped:
        say(f"Skipped {len(outcome.skipped):,} that were already translated.")
    say(f"Translated {len(outcome.written)} of {total} in {time.monotonic() - began:.2f} s")
    if outcome.ignored:
        hint = " Pass each video's path to translate it." if outcome.ignored["video"] else ""
        if outcome.ignored["annotation"]:
            hint += " Masks and label maps are translated only if passed without their images."
        say(f"Ignored {format_file_counts(outcome.ignored)}.{hint}")
    if outcome.failed:
        raise Exit(1)
