"""`unpaired compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..messages import say
from . import options


def compare(
    runs: Annotated[list[Path], Argument(help="Run folders or .safetensors files.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the HTML, Markdown and CSV go.")],
    data: options.TestData = None,
    source: options.TestSource = None,
    target: options.TestTarget = None,
    reverse: options.Reverse = False,
    metrics: options.Metrics = None,
    size: options.Size = None,
    overwrite: options.Overwrite = False,
    device: options.Device = None,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    """Compare models on the same test images."""
    with options.interruptible():
        from ..experiments.compare import compare
        from ..report.comparison import PAGE, comparison_table

        comparison = compare(
            runs,
            out,
            data=data,
            source=source,
            target=target,
            reverse=reverse,
            metrics=metrics or (),
            size=size,
            overwrite=overwrite,
            device=device,
            registry=options.registry_of(plugins, catalogues),
        )
    print(comparison_table(comparison).text())
    say(f"Tables and pictures: {out / PAGE}")
