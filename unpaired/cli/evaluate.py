"""`unpaired evaluate` and `unpaired score`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..messages import say
from . import options

if TYPE_CHECKING:
    from ..evaluation.evaluation import Evaluation


def evaluate(
    model: Annotated[Path, Argument(help="A run folder or a .safetensors file.")],
    data: options.TestData = None,
    source: options.TestSource = None,
    target: options.TestTarget = None,
    reverse: options.Reverse = False,
    metrics: options.Metrics = None,
    size: options.Size = None,
    as_json: options.Json = False,
    device: options.Device = None,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    """Score a model on its test images."""
    with options.interruptible():
        from ..experiments.evaluate import evaluate

        evaluation = evaluate(
            model,
            data=data,
            source=source,
            target=target,
            reverse=reverse,
            metrics=metrics or (),
            size=size,
            device=device,
            registry=options.registry_of(plugins, catalogues),
        )
    _print(evaluation, as_json)


def score(
    generated: Annotated[Path, Argument(help="A folder of translations, by any tool.")],
    real: Annotated[Path, Argument(help="A folder of real images of the target domain.")],
    sources: Annotated[
        Path | None, Option(metavar="DIR", help="The translations' inputs, under the same names.")
    ] = None,
    metrics: options.Metrics = None,
    size: Annotated[
        int | None, Option(metavar="PX", help="The default is the images' own, up to 512.")
    ] = None,
    as_json: options.Json = False,
    device: options.Device = None,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    """Score a folder of images against real ones."""
    with options.interruptible():
        from ..experiments.evaluate import score

        evaluation = score(
            generated,
            real,
            sources=sources,
            metrics=metrics or (),
            size=size,
            device=device,
            registry=options.registry_of(plugins, catalogues),
        )
    _print(evaluation, as_json)


def _print(evaluation: "Evaluation", as_json: bool) -> None:
    from ..report.scores import evaluation_table

    table = evaluation_table(evaluation)
    print(json.dumps(asdict(evaluation), indent=2) if as_json else table.text())
    for note in table.notes if as_json else ():
        say(note)
