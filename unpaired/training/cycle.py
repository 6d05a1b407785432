"""The cycle method: G translates X to Y, F translates Y to X, and loss terms judge the images."""

from functools import partial

from torch import Tensor

from ..recipe.parts import Parts
from .method import Batch, together
from .terms import FORWARD, REVERSE, Offered, Pool, TermMethod


class CycleMethod(TermMethod):
    """Generators G and F, and discriminators X and Y, each of which judges that domain.

    The discriminators draw generated images from a history of the last `pool`. Without F, it
    trains G alone, by terms that need no reconstruction.
    """

    def __init__(self, parts: Parts, *, pool: Pool = 50) -> None:
        super().__init__(parts, pool=pool)

    def images(self, batch: Batch) -> list[Offered]:
        """The images that each direction's terms need. All of them take three passes, not six."""
        there = {"source": batch.source, "target": batch.target}
        back = {"source": batch.target, "target": batch.source}
        G, F = self.translator, partial(self.translator, reverse=True)

        there |= together(G, self._first_inputs(there, FORWARD), apart=self.apart)
        inputs = self._first_inputs(back, REVERSE)
        if "reconstruction" in self.needs[FORWARD]:
            inputs["reconstruction"] = there["translation"]
        back |= together(F, inputs, apart=self.apart)
        if "reconstruction" in inputs:
            there["reconstruction"] = back.pop("reconstruction")
        if "reconstruction" in self.needs[REVERSE]:
            back["reconstruction"] = G(back["translation"])
        return [there, back]

    def _first_inputs(self, images: dict[str, Tensor], way: int) -> dict[str, Tensor]:
        inputs = {}
        if "translation" in self.needs[way] or "reconstruction" in self.needs[way]:
            inputs["translation"] = images["source"]
        if "identity" in self.needs[way]:
            inputs["identity"] = images["target"]
        return inputs
