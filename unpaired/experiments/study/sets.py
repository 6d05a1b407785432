"""What one participant is shown. It follows from a secret, so it need not be stored."""

import random
from typing import NamedTuple

REPEATED, REPEATED_AT = 1, 5  # the second set is shown again as the sixth


class Set(NamedTuple):
    image: int
    models: list[int]
    """From left to right."""
    repeat: bool = False


def sets_for(secret: str, participant: str, images: int, models: int, count: int) -> list[Set]:
    """`count` different images, and one of them again."""
    draw = random.Random(f"{secret} {participant}")
    sets = [Set(n, draw.sample(range(models), models)) for n in draw.sample(range(images), count)]
    # Every picture changes place, so always choosing the same place is not consistent.
    image, order, _ = sets[REPEATED]
    shift = draw.randrange(1, models)
    sets.insert(REPEATED_AT, Set(image, order[shift:] + order[:shift], repeat=True))
    return sets
