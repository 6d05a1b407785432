"""The table and the plot of `benchmarks.quality`. Both give the median of the seeds."""

from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from matplotlib.figure import Figure

DIGITS = {"fid-tv": 0, "kid-tv": 3, "kid-dino": 1, "structure": 2}
METRICS = list(DIGITS)
Point = dict[str, Any]


def table(points: list[Point], untranslated: Point) -> str:
    rows = [["Method", "Minutes", "Seeds", "Steps", *METRICS], ["---"] * (4 + len(METRICS))]
    rows.append(["untranslated", "", "", "", *(_cell([untranslated], name) for name in METRICS)])
    for method, budgets in _grouped(points).items():
        for seeds in budgets:
            minutes, steps = _median(seeds, "seconds") / 60, _median(seeds, "steps")
            facts = [method, f"{minutes:.1f}", str(len(seeds)), f"{steps:,.0f}"]
            rows.append([*facts, *(_cell(seeds, name) for name in METRICS)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def plot(points: list[Point], untranslated: Point, file: Path) -> None:
    figure = Figure(figsize=(9, 3.3), layout="constrained")
    marks = sorted({point["minutes"] for point in points})
    for index, name in enumerate(("kid-tv", "kid-dino"), start=1):
        axes = figure.add_subplot(1, 2, index, xlabel="minutes", ylabel=f"{name} ↓", xscale="log")
        for method, budgets in _grouped(points).items():
            curve = [(_median(seeds, "seconds") / 60, _median(seeds, name)) for seeds in budgets]
            axes.plot(*zip(*curve, strict=True), marker="o", label=method)
        axes.axhline(untranslated[name], color="grey", linestyle=":", label="untranslated")
        axes.set_xticks(marks, [f"{mark:g}" for mark in marks])
        axes.minorticks_off()
        axes.set_ylim(bottom=0)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(file, dpi=100)


def _grouped(points: list[Point]) -> dict[str, list[list[Point]]]:
    groups: dict[str, dict[float, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for point in sorted(points, key=lambda point: point["minutes"]):
        groups[point["method"]][point["minutes"]].append(point)
    return {method: list(budgets.values()) for method, budgets in groups.items()}


def _median(seeds: list[Point], name: str) -> float:
    return median(point[name] for point in seeds)


def _cell(seeds: list[Point], name: str) -> str:
    """The median and, for several seeds, their range."""
    values = [point[name] for point in seeds]
    middle, low, high = (f"{pick(values):.{DIGITS[name]}f}" for pick in (median, min, max))
    return f"{middle} ({low}–{high})" if len(seeds) > 1 else middle
