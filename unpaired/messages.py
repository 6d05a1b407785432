"""How the engine speaks to people: notes on stderr, and errors that say what to do."""

import difflib
import os
import shlex
import shutil
import subprocess
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path


class UserError(Exception):
    """A mistake that the user can mend. The message gives the cause and the remedy."""


class Shortage(OSError):
    """The disk or the memory ran out. The message says how to go on."""


_is_muted = False
_summary_notes: ContextVar[list[str] | None] = ContextVar("summary_notes", default=None)


def say(text: str) -> None:
    """Print a note on stderr, except within `mute_notes`."""
    if not _is_muted:
        print(text, file=sys.stderr, flush=True)


def log_summary_note(text: str) -> None:
    """Print a note now, and again at the end of an enclosing `repeat_summary_notes` block."""
    say(text)
    if (notes := _summary_notes.get()) is not None:
        notes.append(text)


@contextmanager
def repeat_summary_notes() -> Iterator[None]:
    """Wrap work whose log is long enough to hide its first notes."""
    notes: list[str] = []
    token = _summary_notes.set(notes)
    try:
        yield
    finally:
        _summary_notes.reset(token)
    for text in dict.fromkeys(notes):
        say(text)


@contextmanager
def mute_notes(is_muted: bool) -> Iterator[None]:
    """Suppress `say` in all threads, for a training process whose notes rank 0 also prints."""
    global _is_muted
    previous, _is_muted = _is_muted, is_muted
    try:
        yield
    finally:
        _is_muted = previous


@contextmanager
def needs_extra(extra: str, kind: type[UserError] = UserError) -> Iterator[None]:
    """Around the imports of an optional feature."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise kind(
            f'{error.name} is not installed. In a clone of unpaired: pip install ".[{extra}]"'
        ) from None


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is not a known `what`, and offer the nearest valid names."""
    by_lower = {choice.lower(): choice for choice in sorted(valid)}
    if near := difflib.get_close_matches(str(name).lower(), by_lower):
        hint = f"Did you mean {' or '.join(repr(by_lower[choice]) for choice in near)}?"
    else:
        hint = f"Choose from: {', '.join(by_lower.values())}." if by_lower else "There are none."
    return f"Unknown {what} {name!r}. {hint}"


def described(error: BaseException) -> str:
    """An exception in someone's code, with the line that raised it."""
    lines = [x for x in traceback.extract_tb(error.__traceback__) if not x.filename.startswith("<")]
    placed = lines and not isinstance(error, SyntaxError)  # which says where by itself
    return f"{error!r} ({lines[-1].filename}, line {lines[-1].lineno})" if placed else repr(error)


def command(*arguments: object) -> str:
    """An `unpaired` command that can be pasted into the shell that started this process."""
    script = Path(sys.argv[0])
    on_path = shutil.which("unpaired")
    if script.stem != "unpaired":
        program = [sys.executable, "-m", "unpaired"]
    elif on_path and Path(on_path).resolve() == script.resolve():
        program = ["unpaired"]
    else:
        program = [sys.argv[0]]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([*program, *map(str, arguments)])


def duration(seconds: float) -> str:
    """A length of time, roughly: `40 s`, `12 min`, `3.5 h` or `9 days`."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 100 * 60:
        return f"{seconds / 60:.0f} min"
    if seconds < 48 * 3600:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 86400:.0f} days"
