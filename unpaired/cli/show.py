"""`unpaired show`."""

import inspect
import textwrap

from . import options


def show(
    method: options.Method,
    preset: options.Preset = None,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    catalogues: options.Catalogues = None,
) -> None:
    """Print a recipe, with every key that --set can change."""
    from ..recipe.layers import parse_settings
    from ..recipe.parts import entries
    from ..recipe.recipe_file import read_recipe
    from ..training.request import Request

    registry = options.registry_of(plugins, catalogues)
    request = Request(method, preset=preset, settings=parse_settings(settings or ()))
    recipe = request.resolve(registry)
    file = read_recipe(method, registry)
    print(f"# Presets: {', '.join(file.presets or ['none'])}")
    print(f"# Ablations: {', '.join(file.ablations or ['none'])}")
    print(recipe.to_yaml(), end="")
    for kind, name in dict.fromkeys((kind, name) for _, kind, name, _ in entries(recipe)):
        table = registry.tables[kind]
        about = inspect.cleandoc(table[name].load().__doc__ or table[name].summary)
        print(f"\n# The {table.noun} {name}\n{textwrap.indent(about, '#   ', lambda line: True)}")
