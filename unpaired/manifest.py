"""The hidden file that records which files in one directory unpaired wrote, and from what."""

import hashlib
import os
import re
import unicodedata
from pathlib import Path
from threading import Lock

from .files import atomic, digest

MANIFEST_NAME = ".unpaired-manifest"
_ENTRY_PATTERN = re.compile(rb"([0-9a-f]{32}) ([0-9a-f]{32})\n")


def normalize_file_name(name: str) -> str:
    """Names that normalize to the same string are one file on macOS and Windows."""
    return unicodedata.normalize("NFC", name).casefold()


class Manifest:
    """An append-only log with one line per output: a file ID and a hash of its provenance.

    The file ID hashes the name with the content, so the log holds no name or path and stays valid
    when the directory is moved or copied. Each line is one append, so processes share the log
    without a lock, and a truncated line does not affect the others.
    """

    def __init__(self, directory: Path) -> None:
        self._path = directory / MANIFEST_NAME
        self._file_ids: set[bytes] = set()
        self._entries: set[bytes] = set()
        self._inode, self._offset = 0, 0
        self._lock = Lock()
        self._read_new_entries()

    def contains(self, path: Path, provenance: str | None = None) -> bool:
        """Whether the current content of `path` is recorded, with `provenance` if that is given."""
        file_id = _compute_file_id(path.name, path)
        with self._lock:
            if file_id not in self._file_ids:
                self._read_new_entries()  # another process may have written the file
            if provenance is None:
                return file_id in self._file_ids
            return _format_entry(file_id, provenance) in self._entries

    def add_entry(self, name: str, content_path: Path, provenance: str = "") -> None:
        """Record that the file called `name` has, or is about to have, this content."""
        file_id = _compute_file_id(name, content_path)
        entry = _format_entry(file_id, provenance)
        with self._lock:
            if entry in self._entries:
                return
            path = self._path
            # Another user's manifest cannot be appended to, and a link leads out of the directory.
            if path.is_symlink() or (path.exists() and not os.access(path, os.W_OK)):
                self._read_new_entries()
                with atomic(path) as temporary_path:
                    temporary_path.write_bytes(b"".join(self._entries))
            with path.open("ab", buffering=0) as file:
                file.write(entry)
            self._file_ids.add(file_id)
            self._entries.add(entry)

    def _read_new_entries(self) -> None:
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_ino != self._inode or status.st_size < self._offset:
                self._inode, self._offset = status.st_ino, 0
            file.seek(self._offset)
            content = file.read()
        self._offset += content.rfind(b"\n") + 1
        for match in _ENTRY_PATTERN.finditer(content):
            self._file_ids.add(match[1])
            self._entries.add(match[0])


def _compute_file_id(name: str, content_path: Path) -> bytes:
    return _hash_text(f"{normalize_file_name(name)}/{digest(content_path)}")


def _format_entry(file_id: bytes, provenance: str) -> bytes:
    return b"%s %s\n" % (file_id, _hash_text(provenance))


def _hash_text(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32].encode()
