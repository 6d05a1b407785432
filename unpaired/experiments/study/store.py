"""study.sqlite: a study's pictures, participants and votes."""

import hashlib
import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...files import atomic
from ...inference.tensor_file import FORMAT_VERSION, check_version
from ...messages import UserError
from .sets import Set, sets_for

INPUT = -1  # in place of a model's number
SCHEMA = f"""
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE study (design TEXT, secret TEXT);
CREATE TABLE pictures (image INT, model INT, png BLOB, PRIMARY KEY (image, model));
CREATE TABLE participants (number INTEGER PRIMARY KEY, token TEXT UNIQUE, name TEXT, comment TEXT);
CREATE TABLE votes (
    participant INT, position INT, image INT, model INT, repeat INT, time TEXT,
    PRIMARY KEY (participant, position)
);
"""


@dataclass(frozen=True)
class Design:
    """All that must stay the same for votes to be counted together."""

    question: str
    sets: int
    size: int
    reverse: bool
    weights: list[str]
    """The SHA-256 of each model file."""
    inputs: str
    """That of the images' pixels."""
    images: list[str]
    models: list[str] = field(compare=False)


class Store:
    """Each write is on the disk when it returns. Threads and processes may share the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            ((version,),) = self._ask("PRAGMA user_version")
            ((design, self._secret),) = self._ask("SELECT design, secret FROM study")
        except sqlite3.Error as error:
            raise UserError(f"There is no study at {path} ({error}).") from None
        check_version(version, path)
        self.design = Design(**json.loads(design))
        self.name = hashlib.sha256(self._secret.encode()).hexdigest()[:8]
        """It tells this study from others, and says nothing about it."""

    @classmethod
    def create(cls, path: Path, design: Design, pictures: Iterable[tuple[int, int, bytes]]) -> None:
        with atomic(path) as partial, closing(sqlite3.connect(partial)) as database, database:
            database.executescript(SCHEMA)
            study = json.dumps(asdict(design)), secrets.token_hex()
            database.execute("INSERT INTO study VALUES (?, ?)", study)
            database.executemany("INSERT INTO pictures VALUES (?, ?, ?)", pictures)

    def join(self, name: str) -> str:
        """Add a participant, and return the token by which they are known."""
        token = secrets.token_urlsafe()
        self._ask("INSERT INTO participants VALUES (NULL, ?, ?, '')", token, name)
        return token

    def progress(self, token: str) -> int | None:
        """How many sets a participant has voted on. None for a stranger."""
        query = """SELECT (SELECT count(*) FROM votes WHERE participant = number)
            FROM participants WHERE token = ?"""
        return next((count for (count,) in self._ask(query, token)), None)

    def sets(self, token: str) -> list[Set]:
        design = self.design
        return sets_for(self._secret, token, len(design.images), len(design.models), design.sets)

    def picture(self, image: int, model: int) -> bytes:
        return self._ask("SELECT png FROM pictures WHERE (image, model) = (?, ?)", image, model)[0][
            0
        ]

    def vote(self, token: str, position: int, place: int) -> None:
        """The first vote on a set stands."""
        shown = self.sets(token)[position]
        query = """INSERT OR IGNORE INTO votes
            SELECT number, ?, ?, ?, ?, strftime('%Y-%m-%dT%H:%M:%SZ')
            FROM participants WHERE token = ?"""
        self._ask(query, position, shown.image, shown.models[place], shown.repeat, token)

    def comment(self, token: str, text: str) -> None:
        self._ask("UPDATE participants SET comment = ? WHERE token = ?", text, token)

    def records(self) -> list[dict[str, Any]]:
        """Every vote with its participant, in order."""
        query = """SELECT participant, name, comment, position, image, model, repeat, time
            FROM votes JOIN participants ON participant = number ORDER BY participant, position"""
        return [dict(row) for row in self._ask(query)]

    def _ask(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._open() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?mode=rw"  # which never makes a new file
        with closing(sqlite3.connect(address, timeout=30, uri=True)) as database, database:
            database.row_factory = sqlite3.Row
            yield database
