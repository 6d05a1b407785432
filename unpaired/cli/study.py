"""`unpaired study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..messages import UserError, say
from . import options


def study(
    runs: Annotated[
        list[Path] | None, Argument(help="Runs or model files. Without any, it reopens --out.")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where the votes go.")] = Path("runs/study"),
    question: Annotated[str | None, Option(help="What participants are asked.")] = None,
    sets: Annotated[
        int | None, Option(metavar="N", help="Sets for each participant. The default is 12.")
    ] = None,
    results: Annotated[bool, Option("--results", help="Only count the votes so far.")] = False,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines take part.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes any free one.")] = 8000,
    data: options.TestData = None,
    source: options.TestSource = None,
    target: options.TestTarget = None,
    reverse: options.Reverse = False,
    size: options.Size = None,
    overwrite: options.Overwrite = False,
    device: options.Device = None,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    """Let people vote on unnamed results in a browser."""
    with options.interruptible():
        from ..experiments.study.results import PAGE, shares_table
        from ..experiments.study.study import Study, study

        if runs:
            study(
                runs,
                out,
                question=question,
                sets=sets,
                data=data,
                source=source,
                target=target,
                reverse=reverse,
                size=size,
                overwrite=overwrite,
                device=device,
                registry=options.registry_of(plugins, catalogues),
            )
        elif question or sets or data or source or target or reverse or size:
            raise UserError(
                "A study that has begun cannot be changed. For a new one, name its runs."
            )
        opened = Study(out, overwrite=overwrite)
    if not results:
        opened.check_conflicts()
        options.end_on_signals()
        server = opened.server(host, port)
        address = f"http://{f'[{host}]' if ':' in host else host}:{server.port}/"
        say(f"The study is at {address}\nEach vote is saved at once. Ctrl-C ends it, with results.")
        server.serve_forever()  # which returns on Ctrl-C
    print(shares_table(opened.results()).text())
    say(f"Results and votes: {out / PAGE}")
