"""`unpaired new-plugin`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..messages import command, say
from . import options


def new_plugin(
    name: Annotated[str, Argument(help="Lower-case letters, digits and hyphens.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="The default is ./NAME.")] = None,
    overwrite: Annotated[
        bool,
        Option(
            "--overwrite",
            help="Write into a non-empty directory, replacing files of the same name.",
        ),
    ] = False,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    """Write a package with a generator, a loss, a recipe and a test."""
    from ..scaffold import write_plugin

    folder = write_plugin(
        name, out or Path(name), options.registry_of(plugins, catalogues), overwrite
    )
    say('In that folder:\n  pip install -e ".[test]"\n  pytest')
    say(f"  {command('run', name, '--task', 'demo')}")
    print(folder)
