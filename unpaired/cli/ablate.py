"""`unpaired ablate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..messages import repeat_summary_notes
from . import options


def ablate(
    method: options.Method,
    vary: Annotated[
        list[str],
        Option(
            metavar="KEY=V1,V2|NAME",
            help="A key and its values, or a set from `unpaired show`. Several are crossed.",
        ),
    ],
    task: options.Task = None,
    data: options.Data = None,
    source: options.Source = None,
    target: options.Target = None,
    reverse: options.SwapDomains = False,
    preset: options.Preset = None,
    settings: options.Settings = None,
    steps: options.Steps = None,
    epochs: options.Epochs = None,
    minutes: options.Minutes = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The default is under runs/.")] = None,
    seed: options.Seed = None,
    seeds: Annotated[int, Option(metavar="N", help="Train each variant with N seeds.")] = 1,
    metrics: options.Metrics = None,
    overwrite: options.Overwrite = False,
    device: options.Device = None,
    devices: options.Devices = 1,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    """Train variants of a recipe and compare them. The identical command resumes."""
    with options.interruptible(), repeat_summary_notes():
        from ..experiments.ablate import ablate
        from ..recipe.layers import parse_settings
        from ..report.comparison import comparison_table

        comparison = ablate(
            method,
            vary,
            seeds=seeds,
            out=out,
            metrics=metrics or (),
            overwrite=overwrite,
            device=device,
            devices=devices,
            registry=options.registry_of(plugins, catalogues),
            task=task,
            data=data,
            source=source,
            target=target,
            reverse=reverse,
            preset=preset,
            settings=parse_settings(settings or ()),
            steps=steps,
            epochs=epochs,
            minutes=minutes,
            seed=seed,
        )
    print(comparison_table(comparison).text())
