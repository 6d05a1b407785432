"""From votes to shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from scipy.special import stdtrit

from .sets import REPEATED
from .store import Design

COUNTED, INCONSISTENT, UNFINISHED = "counted", "inconsistent", "unfinished"


@dataclass(frozen=True)
class Participant:
    number: int
    name: str
    comment: str
    status: str
    choices: list[int] = field(repr=False)
    """The model chosen in each set, less the repeat."""


@dataclass(frozen=True)
class Share:
    votes: int
    share: float
    low: float
    high: float
    """With `low`, the 95% confidence interval."""


@dataclass(frozen=True)
class Tally:
    participants: list[Participant]
    shares: dict[str, Share]
    """By model. It is empty until a participant is counted."""


def tally(design: Design, records: Sequence[dict[str, Any]]) -> Tally:
    participants = []
    for (number, name, comment), group in groupby(
        records, itemgetter("participant", "name", "comment")
    ):
        votes = list(group)
        choices = [vote["model"] for vote in votes if not vote["repeat"]]
        status = UNFINISHED
        if len(votes) > design.sets:
            again = next(vote["model"] for vote in votes if vote["repeat"])
            status = COUNTED if again == choices[REPEATED] else INCONSISTENT
        participants.append(Participant(number, name, comment, status, choices))
    counted = [person.choices for person in participants if person.status == COUNTED]
    shares = {
        name: share_of([choices.count(model) for choices in counted], design.sets)
        for model, name in enumerate(design.models)
        if counted
    }
    return Tally(participants, shares)


def share_of(votes: Sequence[int], sets: int) -> Share:
    """From each participant's votes for a model, out of `sets`.

    One person's votes are not independent. So this is Wilson's interval at the number of
    independent votes that would vary as much as the participants do, with Student's quantile.
    """
    people, share = len(votes), sum(votes) / (sets * len(votes))
    if people < 2:
        return Share(sum(votes), share, 0.0, 1.0)
    variance, count = float(np.var(votes, ddof=1)) / sets**2 / people, float(people * sets)
    if share in (0, 1):
        count = people  # nothing shows how alike a person's votes are, so take the worst
    elif variance:
        count = min(count, share * (1 - share) / variance)
    weight = float(stdtrit(people - 1, 0.975)) ** 2 / count
    middle, half = share + weight / 2, math.sqrt(weight * (share * (1 - share) + weight / 4))
    low, high = ((middle + sign * half) / (1 + weight) for sign in (-1, 1))
    return Share(sum(votes), share, min(share, max(0, low)), max(share, min(1, high)))
