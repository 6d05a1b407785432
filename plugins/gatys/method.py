"""A method without phases."""

from unpaired.plugin import Method, Phase


class Untrained(Method):
    """Its run only gathers the frozen network and the target's styles into a model file."""

    def phases(self) -> list[Phase]:
        return []
