"""`unpaired run` and `unpaired fetch`, which take the same arguments."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from ..job_environment import read_job_environment
from ..messages import command, repeat_summary_notes, say
from . import options

if TYPE_CHECKING:
    from ..registry import Registry
    from ..training.run import Run


def run(
    context: Context,
    method: options.Method,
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
    out: Annotated[Path | None, Option(metavar="RUN", help="The default is under runs/.")] = None,
    seed: options.Seed = None,
    start_from: Annotated[
        Path | None, Option("--from", metavar="MODEL", help="Fine-tune this model's generators.")
    ] = None,
    device: options.Device = None,
    devices: options.Devices = 1,
    log: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also log to tensorboard, or another logger.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the recipe, the crops and the time, and do not train.")
    ] = False,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    with options.interruptible():
        from .. import api
        from ..files import cache_folder
        from ..hardware import pick_device
        from ..recipe.layers import parse_settings
        from ..training.jobs import train_request
        from ..training.request import Request
        from ..training.sheet import write_sheet
        from ..training.start import prepare

        registry = options.registry_of(plugins, catalogues)
        changes = parse_settings(
            [*(f"loggers.{name}={{}}" for name in log or ()), *(settings or ())]
        )
        request = Request(
            method,
            task,
            data,
            source,
            target,
            preset,
            changes,
            steps,
            epochs,
            minutes,
            seed,
            start_from,
            reverse,
        )
        if context.info_name == "fetch":
            for path in api.fetch_request(request, registry):
                print(path)
            say(f"All that this run needs is here. The cache is {cache_folder()}")
        elif dry_run:
            recipe, _, domains = prepare(request, registry, pick_device(device, devices), devices)
            print(recipe.to_yaml(), end="")
            say(f"The crops, as the networks will see them: {write_sheet(recipe, domains)}")
        else:
            with repeat_summary_notes():
                announce(train_request(request, out, device, devices, registry), registry)


def announce(run: "Run", registry: "Registry") -> None:
    """The run folder is the result, and goes to stdout."""
    if read_job_environment().rank == 0:
        say(f"Pictures and losses: {run.report}")
        translate = command("translate", run.path, "IMAGES", "--out", "DIR", *registry.flags)
        say(f"To use the model:\n  {translate}")
        print(run.path)
