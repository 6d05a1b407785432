"""`unpaired list`."""

import json
from typing import Annotated

from typer import Argument

from ..messages import UserError, unknown
from . import options


def list_names(
    kind: Annotated[str | None, Argument(help="recipes, tasks, generators, losses, ...")] = None,
    as_json: options.Json = False,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    """List what is installed, and where each part comes from."""
    tables = options.registry_of(plugins, catalogues).tables
    if kind and kind not in tables:
        raise UserError(unknown("kind", kind, tables))
    listing = {
        title: [
            {"name": name, "summary": table[name].summary, "origin": table.origins[name]}
            for name in table
        ]
        for title, table in tables.items()
        if kind in (None, title)
    }
    if as_json:
        print(json.dumps(listing, indent=2))
        return
    for title, entries in listing.items():
        print(f"{title}:")
        for entry in entries:
            print(f"  {entry['name']:<17} {entry['summary']}  [{entry['origin']}]")
