"""A comparison as a page, as Markdown and as a spreadsheet."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..data.images import Picture
from ..data.writing import write
from ..evaluation.comparison import Comparison, Outcome
from ..evaluation.metric import Score
from ..messages import duration
from ..output_files import OutputFiles
from .html import embedded, render
from .scores import counts, figure, heading, problems
from .tables import Best, Table, escaped, format_csv

PAGE, MARKDOWN_NAME, CSV_NAME = "comparison.html", "comparison.md", "comparison.csv"
UNTRANSLATED = "untranslated"


def comparison_table(comparison: Comparison) -> Table:
    """A row for each group, under that of doing nothing."""
    groups, first = comparison.groups, comparison.outcomes[0].evaluation
    assert first.untranslated
    columns = {
        "Model": [UNTRANSLATED, *groups],
        "Seeds": ["", *(str(len(g)) for g in groups.values())],
    }
    for metric, before in first.untranslated.items():
        pooled = [_pooled([o.evaluation.translated[metric] for o in g]) for g in groups.values()]
        values = [value for value, _ in pooled if value is not None]
        best = (max if before.higher_is_better else min)(values) if values[1:] else ""
        cells = [
            (Best if value == best else str)(figure(value, spread)) for value, spread in pooled
        ]
        columns[heading(metric, before)] = [figure(before.value, before.spread), *cells]
    for title, fact, shown in (
        ("Parameters", "parameters", lambda count: f"{count / 1e6:.3g} M"),
        ("Steps", "steps", "{:,.0f}".format),
        ("Training", "training_seconds", duration),
        ("Images/s", "images_per_second", lambda rate: f"{rate:,.{0 if rate >= 10 else 2}f}"),
    ):
        means = (statistics.fmean(getattr(o, fact) for o in group) for group in groups.values())
        columns[title] = ["", *map(shown, means)]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table(list(columns), rows, list(_notes(comparison)))


def list_comparison_paths(output_directory: Path, group_count: int) -> list[Path]:
    """Return every path that `write_comparison` writes for `group_count` groups of models."""
    strip_names = [str(_format_strip_name(index)) for index in range(group_count + 1)]
    return [output_directory / name for name in (PAGE, MARKDOWN_NAME, CSV_NAME, *strip_names)]


def write_comparison(comparison: Comparison, folder: Path, outputs: OutputFiles) -> None:
    table = comparison_table(comparison)
    shown = [("input", comparison.examples)]
    shown += [(group[0].name, group[0].examples) for group in comparison.groups.values()]
    strips = []
    for number, (name, images) in enumerate(shown):
        strips.append((name, file := _format_strip_name(number)))
        with outputs.stage_file(folder / file) as temporary_path:
            write(Picture(np.hstack(list(images))), temporary_path)

    pictures = [(name, embedded((folder / file).read_bytes(), "jpeg")) for name, file in strips]
    outputs.write_text(
        folder / PAGE, render(PAGE, comparison=comparison, table=table, strips=pictures)
    )
    lines = [f"# Comparison: {escaped(comparison.title)}", "", table.markdown(), ""]
    lines += [f"| Model | {escaped(', '.join(comparison.example_names))} |", "|---|---|"]
    lines += [f"| {escaped(name)} | ![]({file.as_posix()}) |" for name, file in strips]
    outputs.write_text(folder / MARKDOWN_NAME, "\n".join([*lines, ""]))
    rows = list(_rows(comparison))
    outputs.write_text(folder / CSV_NAME, format_csv(list(rows[0]), rows))


def _format_strip_name(index: int) -> Path:
    return Path("comparison-pictures", f"{index}.jpg")


def _pooled(scores: list[Score]) -> tuple[float | None, float | None]:
    values = [score.value for score in scores if score.value is not None]
    if len(values) < max(2, len(scores)):
        return (scores[0].value, scores[0].spread) if len(scores) == 1 else (None, None)
    return statistics.fmean(values), statistics.stdev(values)


def _notes(comparison: Comparison) -> Iterator[str]:
    for outcome in comparison.outcomes:
        yield from (f"Warning: {outcome.name} {fault}." for fault in outcome.evaluation.faults)
        if outcome.progress < 1:
            yield f"Warning: {outcome.name} is unfinished, at {outcome.progress:.0%} of its budget."
        if outcome.weights_step != outcome.steps:
            yield f"{outcome.name} is its run's best model, of step {outcome.weights_step:,}."
    yield from dict.fromkeys(note for o in comparison.outcomes for note in problems(o.evaluation))
    alike = defaultdict(list)
    for metric, score in comparison.outcomes[0].evaluation.translated.items():
        alike[f"on {score.extractor} at {score.size} px, {counts(score)} images"].append(metric)
    yield from (f"{', '.join(metrics)}: {method}." for method, metrics in alike.items())
    yield (
        "With several seeds, ± is their standard deviation. With one, it is the standard error "
        "over images, which leaves out what another seed would change. The best of a column may be "
        "within noise of the rest."
    )
    yield f"Parameters are the generators'. Images/s is one at a time, on {comparison.hardware}."


def _rows(comparison: Comparison) -> Iterator[dict[str, object]]:
    """A row for each model, with every figure in full."""

    def row(group: str, outcome: Outcome | None, scores: dict[str, Score]) -> dict[str, object]:
        cells: dict[str, object] = {"model": outcome.name if outcome else group, "group": group}
        for fact in (
            "method",
            "seed",
            "parameters",
            "steps",
            "weights_step",
            "training_seconds",
            "images_per_second",
        ):
            cells[fact] = getattr(outcome, fact, None)
        cells["faults"] = "; ".join(outcome.evaluation.faults if outcome else ())
        for metric, score in scores.items():
            cells[metric] = score.value
            for fact in ("spread", "extractor", "size", "images", "real_images"):
                cells[f"{metric}_{fact}"] = getattr(score, fact)
        return cells

    yield row(UNTRANSLATED, None, comparison.outcomes[0].evaluation.untranslated or {})
    for name, group in comparison.groups.items():
        yield from (row(name, outcome, outcome.evaluation.translated) for outcome in group)
