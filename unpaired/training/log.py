"""metrics.jsonl and validation.jsonl: a line for each logged step."""

import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..files import write_text
from ..inference.file_errors import is_file, read_optional_file


class Log:
    """Appends lines. On opening, it drops those after `step`, which a resumed run takes again."""

    def __init__(self, path: Path, step: int) -> None:
        self.path = path
        if is_file(path):
            kept = (row for row in self.rows() if row["step"] <= step)
            write_text(path, "".join(json.dumps(row) + "\n" for row in kept))

    def rows(self) -> list[dict[str, Any]]:
        rows = []
        for line in read_optional_file(self.path).splitlines():
            with suppress(ValueError):  # a kill, a power cut or a full disk may spoil the last
                if isinstance(row := json.loads(line), dict) and "step" in row:
                    rows.append(row)
        return rows

    def add(self, step: int, seconds: float, losses: dict[str, float]) -> None:
        """A loss that is not finite is written as null."""
        values = {
            name: float(f"{x:.6g}") if math.isfinite(x) else None for name, x in losses.items()
        }
        self.append({"step": step, "seconds": round(seconds, 4), **values})

    def append(self, row: dict[str, Any]) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps(row), file=file)
