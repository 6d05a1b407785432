"""Tables for a terminal, for Markdown and for spreadsheets. In each, text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rich.cells import cell_len

# Where a spreadsheet would begin to compute or convert. Some split cells at a semicolon.
NOT_TEXT = re.compile(
    r"(?:^|(?<=;))(?=\s*[=+\-@＝＋－＠])|^(?=[\t\r]|\s*(?:[.(]?\d[\d.,:/%e+\- )]*|true|false)\Z)",
    re.IGNORECASE,
)


class Best(str):
    """A cell that is the best of its column."""

    best = True


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)

    def text(self) -> str:
        lines = [[_one_line(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        padded = (
            "  ".join(c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
            for row in lines
        )
        notes = ["", *self.notes] if self.notes else []
        return "\n".join([*(line.rstrip() for line in padded), *notes])

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            texts = (f"**{escaped(c)}**" if isinstance(c, Best) else escaped(c) for c in cells)
            return f"| {' | '.join(texts)} |"

        lines = [line(self.header), "|---" * len(self.header) + "|", *map(line, self.rows)]
        return "\n".join([*lines, "", *(f"- {escaped(note)}" for note in self.notes)])


def escaped(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|&~$#!@]|:(?=\S)|^[-+]|(?<=www)\.)", r"\\\1", _one_line(text))


def format_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    """UTF-8 with the mark that Excel needs. Text that it would compute or convert gets a `'`."""

    def cell(value: object) -> object:
        return NOT_TEXT.sub("'", value) if isinstance(value, str) else value

    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(cell, columns))
    writer.writerows([cell(row[column]) for column in columns] for row in rows)
    return "\ufeff" + text.getvalue()


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
