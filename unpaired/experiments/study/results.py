"""A study's results, as a table, a page and spreadsheets."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...output_files import OutputFiles
from ...report.html import render
from ...report.tables import Table, format_csv
from .store import Design, Store
from .tally import COUNTED, INCONSISTENT, UNFINISHED, Tally, tally

PAGE, SHARES_NAME, VOTES_NAME = "results.html", "results.csv", "votes.csv"
VOTE = ["participant", "name", "status", "position", "repeat", "image", "model", "time", "comment"]


def shares_table(result: Tally) -> Table:
    people = Counter(person.status for person in result.participants)
    rows = [
        [name, f"{s.votes:,}", f"{s.share:.1%}", f"{s.low:.1%} to {s.high:.1%}"]
        for name, s in result.shares.items()
    ]
    note = (
        f"Participants counted: {people[COUNTED]}. Left out: {people[INCONSISTENT]} who chose "
        f"differently when a set was repeated, and {people[UNFINISHED]} who have not finished."
    )
    return Table(["Model", "Votes", "Share", "95% interval"], rows, [note])


def check_result_files(directory: Path, store: Store | None, overwrite: bool) -> OutputFiles:
    """Raise OutputConflictError unless the result files in `directory` may be written."""
    paths = [directory / name for name in (PAGE, SHARES_NAME, VOTES_NAME)]
    outputs = OutputFiles(paths, inputs=[store.path] if store else [], overwrite=overwrite)
    for path in _find_reproducible_files(store, directory) if store else ():
        outputs.adopt_file(path)
    outputs.check_conflicts()
    return outputs


def write_results(store: Store, folder: Path, overwrite: bool = False) -> Tally:
    outputs = check_result_files(folder, store, overwrite)
    result, texts = _render_results(store.design, store.records())
    for name, text in texts.items():
        outputs.write_text(folder / name, text)
    return result


def _find_reproducible_files(store: Store, directory: Path) -> list[Path]:
    """Return the result files that equal a rendering of the votes listed in votes.csv.

    This identifies the unchanged results of a study directory that has no manifest.
    """

    def normalize_text(text: str) -> str:
        """Line endings depend on the platform, and a float's last digits on the SciPy version."""
        return re.sub(r"(\.\d{9})\d+", r"\1", re.sub(r"\r+\n?", "\n", text))

    def read_text(name: str) -> str:
        with suppress(OSError, UnicodeError):
            return (directory / name).read_bytes().decode()
        return ""

    try:
        rows = list(csv.DictReader(io.StringIO(read_text(VOTES_NAME), newline=""), VOTE))
    except csv.Error:
        return []
    comments = {(row["participant"], row["position"]): row["comment"] for row in rows}
    records = [
        record if comments[key] else record | {"comment": ""}
        for record in store.records()
        if (key := (str(record["participant"]), str(record["position"] + 1))) in comments
    ]
    _, texts = _render_results(store.design, records)
    return [
        directory / name
        for name, text in texts.items()
        if normalize_text(read_text(name)) == normalize_text(text)
    ]


def _render_results(design: Design, records: list[dict[str, Any]]) -> tuple[Tally, dict[str, str]]:
    """Return the tally of `records`, and the text of each result file by name."""
    result = tally(design, records)
    status = {person.number: person.status for person in result.participants}
    votes = (
        vote
        | {
            "status": status[vote["participant"]],
            "position": vote["position"] + 1,
            "image": design.images[vote["image"]],
            "model": design.models[vote["model"]],
        }
        for vote in records
    )
    shares = ({"model": name, **asdict(share)} for name, share in result.shares.items())
    return result, {
        VOTES_NAME: format_csv(VOTE, votes),
        SHARES_NAME: format_csv(["model", "votes", "share", "low", "high"], shares),
        PAGE: render(PAGE, design=design, table=shares_table(result), people=result.participants),
    }
