"""report.html: one page with a run's pictures over time, and its curves."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..data.split import Domain
from ..files import write_text
from ..recipe.schema import Recipe
from .html import embedded, render
from .plots import curve

DIRECTIONS = ("forward", "reverse")
BEST = "best"
Row = dict[str, Any]


def strips(samples: Path, direction: str) -> list[tuple[int, Path]]:
    """A direction's sample pictures, each with its step, in order."""
    files = sorted(samples.glob(f"{direction}-{'[0-9]' * 9}.jpg"))
    return [(int(file.stem[-9:]), file) for file in files]


def write_report(
    path: Path,
    recipe: Recipe,
    domains: Sequence[Domain],
    facts: dict[str, str],
    warnings: list[str],
    log: list[Row],
    validation: list[Row],
    best: Row | None,
    samples: Path,
) -> None:
    directions = [
        {
            "title": recipe.data.title(direction == "reverse"),
            "held_out": bool(domain.test),
            "input": inputs,
            "best": _picture(samples / f"{direction}-{BEST}.jpg"),
            "strips": [(step, _picture(file)) for step, file in strips(samples, direction)],
        }
        for direction, domain in zip(DIRECTIONS, domains, strict=True)
        if (inputs := _picture(samples / f"{direction}-input.jpg"))
    ]
    terms = [term for term in (log[-1] if log else ()) if term not in ("step", "seconds")]
    scores = {}
    if best and validation:
        scores[best["metric"]] = _curve(validation, "value", best, "spread")
        scores["structure"] = _curve(validation, "structure", best)
    counts = "; ".join(f"{n}: {d.counts}" for n, d in zip(recipe.data.names, domains, strict=True))
    page = render(
        "report.html",
        recipe=recipe,
        facts={**facts, "Images": counts},
        warnings=warnings,
        directions=directions,
        validation=validation,
        best=best,
        scores=scores,
        curves={term: _curve(log, term) for term in terms},
    )
    write_text(path, page)


def _picture(file: Path) -> str | None:
    return embedded(file.read_bytes(), "jpeg") if file.exists() else None


def _curve(rows: list[Row], key: str, ringed: Row | None = None, spread: str | None = None) -> str:
    steps, values = [row["step"] for row in rows], [row.get(key) for row in rows]
    spreads = [row[spread] for row in rows] if spread else None
    ring = (ringed["step"], ringed[key]) if ringed else None
    return embedded(curve(steps, values, spreads, ring), "svg+xml")
