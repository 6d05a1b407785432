"""File access that distinguishes a missing file, an unreadable file and a damaged file.

`Path.exists`, `Path.is_file` and `Path.glob` report a permission or I/O error as a missing file.
Code that then replaces or deletes files must use these functions instead.
"""

import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from ..messages import UserError, say

MISSING_FILE_ERRORS = (FileNotFoundError, NotADirectoryError)


class DamagedFile(UserError):
    """The file was read, and its contents are truncated, corrupt or of another format."""


class UnreadableFile(UserError):
    """The operating system failed to read the file, so its contents may be intact."""


@contextmanager
def report_read_errors(path: Path) -> Iterator[None]:
    """Convert an OSError to `UnreadableFile`."""
    try:
        yield
    except OSError as error:
        raise UnreadableFile(
            f"Cannot read {path}: {error.strerror or error}. Make it readable, and repeat the "
            "command."
        ) from None


def is_file(path: Path) -> bool:
    with report_read_errors(path), suppress(*MISSING_FILE_ERRORS):
        return stat.S_ISREG(path.stat().st_mode)
    return False


def list_directory(path: Path) -> list[Path]:
    """Return the sorted entries, or an empty list if there is no such directory."""
    with report_read_errors(path), suppress(*MISSING_FILE_ERRORS):
        return sorted(path.iterdir())
    return []


def read_optional_file(path: Path) -> bytes:
    """Return the contents, or empty bytes if there is no such file."""
    with report_read_errors(path), suppress(*MISSING_FILE_ERRORS):
        return path.read_bytes()
    return b""


def quarantine_file(path: Path) -> None:
    """Rename a damaged file to the first unused name of NAME.damaged, NAME.damaged-2 and so on."""
    suffixes = (".damaged" if index == 1 else f".damaged-{index}" for index in count(1))
    candidates = (path.with_name(path.name + suffix) for suffix in suffixes)
    destination = next(candidate for candidate in candidates if not is_file(candidate))
    path.rename(destination)
    say(f"Renamed the damaged file {path} to {destination.name}.")
