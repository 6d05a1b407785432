"""The rule that adapts a generator to a domain of line drawings."""

from unpaired.plugin import Domain, Recipe, say

from .datasets import contains_drawings


class LineArtRule:
    """Sets `line_art: true` on a generator with `skip` whose output domain is line drawings.

    A value that the recipe gives is kept, and so are the generators of a model to fine-tune.
    """

    def __call__(self, recipe: Recipe, source: Domain, target: Domain) -> None:
        for name, domain in (("G", target), ("F", source)):
            options = recipe.generators[name].options if name in recipe.generators else {}
            is_undecided = options.get("skip") and options.get("line_art", False) is None
            if (
                is_undecided
                and not recipe.train.start_from
                and contains_drawings(domain.folders.train)
            ):
                options["line_art"] = True
                say(f"generators.{name}.line_art is set to true: it will draw in gray on white.")
