"""Images as they are previewed and scored: the short side scaled to a size, and the centre cut."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from ..messages import say
from ..recipe.schema import View
from ..threads import ahead
from .images import ImageError, Pixels
from .scans import viewed

WHOLE = View()


def square(file: Path, size: int, view: View) -> Pixels:
    image = viewed(file, size, view.steady)
    top, left = ((length - size) // 2 for length in image.shape[:2])
    return np.array(image[top : top + size, left : left + size])


def squares(files: Iterable[Path], size: int, batch: int, view: View = WHOLE) -> Iterator[Pixels]:
    """Batches of the squares of the files. One that cannot be read is named and left out."""
    return (group[0] for group in squares_together(([file] for file in files), size, batch, view))


def readable_squares(files: Sequence[Path], size: int, most: int, view: View) -> dict[Path, Pixels]:
    """The squares of the first files that can be read."""
    found = ((file, batch[0]) for file in files for batch in squares([file], size, 1, view))
    if first := dict(islice(found, most)):
        return first
    raise ImageError(f"None of the images beside {files[0]} can be read.")


def squares_together(
    groups: Iterable[Sequence[Path]], size: int, batch: int, view: View = WHOLE
) -> Iterator[Pixels]:
    """The same for files that belong together, as member × image × height × width × 3."""

    def cut(group: Sequence[Path]) -> list[Pixels]:
        try:
            return [square(file, size, view) for file in group]
        except ImageError as error:
            say(f"Left out {error}")
            return []

    whole = filter(None, ahead(cut, groups))
    while some := list(islice(whole, batch)):
        yield np.stack(some, axis=1)
