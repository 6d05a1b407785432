"""Scores as people read them."""

import math

from ..evaluation.evaluation import Evaluation
from ..evaluation.metric import Score
from .tables import Table


def figure(value: float | None, spread: float | None = None) -> str:
    """A value, to the second digit of its spread if it has one."""
    if value is None:
        return "–"
    if not spread or spread < 1e-6:
        return f"{value:.4g}" if abs(value) >= 1e-6 else "0"
    places = max(0, 1 - math.floor(math.log10(spread)))
    return f"{value:.{places}f} ± {spread:.{places}f}"


def heading(metric: str, score: Score) -> str:
    return f"{metric} {'↑' if score.higher_is_better else '↓'}"


def counts(score: Score) -> str:
    against = "" if score.real_images is None else f" against {score.real_images:,} real"
    return f"{score.images:,}{against}"


def problems(evaluation: Evaluation) -> list[str]:
    scores = evaluation.translated
    return [f"No {metric}: {score.problem}" for metric, score in scores.items() if score.problem]


def evaluation_table(evaluation: Evaluation) -> Table:
    before = evaluation.untranslated
    rows = [
        [
            heading(metric, score),
            figure(score.value, score.spread),
            figure(before[metric].value, before[metric].spread) if before else "–",
            score.extractor,
            f"{score.size} px",
            counts(score),
        ]
        for metric, score in evaluation.translated.items()
    ]
    notes = [f"Warning: the model {fault}." for fault in evaluation.faults] + problems(evaluation)
    if not before:
        notes.append("For the untranslated scores, give the inputs with --sources DIR.")
    return Table(
        ["Metric", "Translated", "Untranslated", "Extractor", "Size", "Images"], rows, notes
    )
