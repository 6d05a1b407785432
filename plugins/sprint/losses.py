"""What takes the place of a cycle."""

from typing import Annotated

from pydantic import Field
from torch import Tensor

from unpaired.plugin import Images, Term, structure


class Structure(Term):
    """Holds the correlation of the source's and the translation's edges above `keep`.

    Near 1 only colours change. The lower it is, the more may be redrawn.
    """

    batchable = True

    def __init__(self, *, keep: Annotated[float, Field(ge=0, le=1)] = 0.8) -> None:
        super().__init__()
        self.keep = keep

    def forward(self, images: Images) -> Tensor:
        kept = structure(images.source, images.translation)
        # The slight pull above the threshold leaves alone what need not change.
        return ((self.keep - kept).clamp(min=0) + 0.03 * (1 - kept)).mean()
