"""A sheet of training crops, to check their scale and margins before a run."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..data.batches import Batches
from ..data.images import Picture
from ..data.split import Domain
from ..data.writing import write
from ..recipe.schema import Recipe

GAP = 4


def write_sheet(recipe: Recipe, domains: Sequence[Domain]) -> Path:
    """The run's first crops, at their own size: two rows of the source, then two of the target."""
    across = max(2, 1536 // recipe.data.size)
    crops = Batches(domains, recipe.data, recipe.train.seed, range(2 * across))[0]
    spaced = np.pad(crops, [(0, 0), (0, 0), (GAP, GAP), (GAP, GAP), (0, 0)], constant_values=255)
    rows = [np.hstack(list(row)) for row in spaced.reshape(4, across, *spaced.shape[2:])]
    file = Path(tempfile.mkdtemp(prefix="unpaired-"), "crops.png")
    write(Picture(np.vstack(rows)), file)
    return file
