"""The same held-out images, translated again and again as the run goes on."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..data.images import Picture, Pixels
from ..data.split import Domain
from ..data.squares import squares
from ..data.writing import write
from ..evaluation.health import Health, Variety
from ..inference.translator import Translator
from ..report.page import DIRECTIONS, strips

TIMES = 10


def mark(progress: float) -> int:
    """A count that goes up when a preview is due: often at first, when pictures change fastest."""
    return int(TIMES * math.sqrt(progress))


class Previews:
    """Writes strips of images: `<direction>-input.jpg`, and `<direction>-<step>.jpg`."""

    def __init__(self, folder: Path, domains: Sequence[Domain], translator: Translator, step: int):
        self.folder, self.translator = folder, translator
        size = translator.recipe.data.size
        count = 6 if size <= 256 else 3
        self.inputs: dict[str, Pixels] = {}
        self.varieties = [Variety(), Variety()]
        self.warnings: list[str] = []
        """What is plainly wrong with the latest previews."""
        for side, (direction, domain) in enumerate(zip(DIRECTIONS, domains, strict=True)):
            files = (domain.test or domain.train)[:count]
            for inputs in squares(files, size, count, translator.recipe.data.views[side]):
                self.varieties[side].add(inputs)
                if side < len(translator.generators):
                    self.inputs[direction] = inputs
                    write(Picture(np.hstack(list(inputs))), folder / f"{direction}-input.jpg")
            for taken_at, strip in strips(folder, direction):
                if taken_at > step:
                    strip.unlink()  # a resumed run takes that step again

    def write(self, step: int | str) -> dict[str, Pixels]:
        """Return, for each direction, the inputs above their translations."""
        sheets, self.warnings = {}, []
        for direction, inputs in self.inputs.items():
            reverse = direction == "reverse"
            results = [self.translator.translate_pixels(x[None], reverse)[0] for x in inputs]
            name = f"{step:09d}" if isinstance(step, int) else step
            write(Picture(np.hstack(results)), self.folder / f"{direction}-{name}.jpg")
            sheets[direction] = np.vstack([np.hstack(list(inputs)), np.hstack(results)])
            health = Health()
            health.add(inputs, np.stack(results))
            title = self.translator.recipe.data.title(reverse)
            faults = health.faults(self.varieties[not reverse])
            self.warnings += [f"the model for {title} {fault}" for fault in faults]
        return sheets
