"""Plots, as SVG."""

import io
from collections.abc import Sequence

import numpy as np

MOST_POINTS = 300


def curve(
    steps: Sequence[int],
    values: Sequence[float | None],
    spreads: Sequence[float] | None = None,
    ring: tuple[int, float] | None = None,
) -> bytes:
    """A value against the step. A long series is drawn as means of neighbours; None is a gap."""
    from matplotlib.figure import Figure  # slow to import, and not needed until the first report

    points = np.array([steps, values], dtype=float).T
    groups = np.array_split(points, min(len(points), MOST_POINTS))
    x, y = np.array([group.mean(axis=0) for group in groups]).T
    figure = Figure(figsize=(3.6, 2.2))
    figure.subplots_adjust(left=0.18, right=0.96, bottom=0.21, top=0.96)
    axes = figure.add_subplot(xlabel="step")
    axes.plot(x, y, color="#2a6f97", linewidth=1.3, marker="." if len(x) < 20 else "")
    if spreads:
        axes.errorbar(steps, np.array(values), spreads, fmt="none", ecolor="#2a6f97", alpha=0.4)
    if ring:
        axes.plot(*ring, "o", color="#c8551b", markersize=10, fillstyle="none")
    axes.spines[["top", "right"]].set_visible(False)
    axes.locator_params("x", nbins=4, integer=True)
    axes.grid(alpha=0.25)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", transparent=True)
    return svg.getvalue()
