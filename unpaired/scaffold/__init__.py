"""Writing a new plugin package from the templates in this folder."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from ..files import writable_folder, write_text
from ..messages import UserError
from ..registry import Registry

PLACES = {
    "pyproject.toml": ".",
    "README.md": ".",
    "__init__.py": "src/$module",
    "generator.py": "src/$module",
    "losses.py": "src/$module",
    "recipe.yaml": "src/$module",
    "test_plugin.py": "tests",
}


def write_plugin(name: str, out: Path, registry: Registry, overwrite: bool = False) -> Path:
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or len(name) > 30:
        raise UserError(
            "A plugin's name is up to 30 lower-case letters, digits and hyphens, and begins with "
            f"a letter, like my-gan. For the folder, use --out. This one is {name!r}."
        )
    words = {"name": name, "module": f"unpaired_{name.replace('-', '_')}"}
    for table in (registry.recipes, registry.generators, registry.losses):
        if name in table:
            raise UserError(f"{table.origins[name]} has a {table.noun} {name}. Take another name.")
    if find_spec(words["module"]):
        raise UserError(f"A package {words['module']} is installed already. Take another name.")
    if any((folder := writable_folder(out)).iterdir()) and not overwrite:
        raise UserError(f"{folder} is not empty. Pass --overwrite, or choose another --out.")
    for file, place in PLACES.items():
        text = Path(__file__).with_name(f"{file}.template").read_text("utf-8")
        path = folder / Template(place).substitute(words) / file
        write_text(path, Template(text).substitute(words))
    return folder
