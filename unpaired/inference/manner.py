"""How a picture is to be translated: at what scale, in tiles of what size, and in what style."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from torch import Tensor, nn

from ..messages import UserError, unknown
from ..nn.styled import Styled
from ..recipe.schema import Data

SMALLEST_SIDE = 32
UNTILED_PIXELS = 25_000_000
SCALES = ("trained", "native")


@dataclass(frozen=True)
class Style:
    """A style as a generator reads it."""

    row: Tensor


class Manner(TypedDict, total=False):
    scale: Literal["native", "trained"] | None
    tile: int | None
    style: Any  # an image of any kind that `translate` takes
    seed: int | None


def check_manner(how: Manner, generator: nn.Module) -> None:
    for name in how.keys() - Manner.__annotations__:
        raise UserError(unknown("option of translate", name, Manner.__annotations__))
    if (scale := how.get("scale")) not in (None, *SCALES):
        raise UserError(unknown("scale", scale, SCALES))
    given = [name for name in ("style", "seed") if how.get(name) is not None]
    if given and not isinstance(generator, Styled):
        raise UserError(f"This model has one style, which it learned. Leave out --{given[0]}.")
    if len(given) > 1:
        raise UserError("Give --style or --seed, but not both.")
    if not 0 <= (how.get("seed") or 0) < 2**63:
        raise UserError(f"--seed is 0 or more, and below 2⁶³, not {how['seed']}.")
    if (tile := how.get("tile")) is not None:
        if tile < SMALLEST_SIDE:
            raise UserError(f"--tile is at least {SMALLEST_SIDE} px, not {tile}.")
        if getattr(generator, "margin", None) is None:
            raise UserError("This model's generator cannot work in tiles. Leave out --tile.")


def working_side(how: Manner, data: Data, reverse: bool, short_side: int) -> int | None:
    """The short side to which a picture is shrunk to be translated, or None if it is not."""
    trained = data.views[reverse].short_side(data.size)
    return trained if how.get("scale") != "native" and short_side > trained else None
