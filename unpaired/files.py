"""The user's cache, and writing files so that a reader never sees half of one."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from pathlib import Path
from uuid import uuid4

import platformdirs
from filelock import FileLock

from .messages import UserError

PARTIAL = ".partial-"
SAMPLE = 2**13  # bytes
SAMPLES = {".bmp": 256, ".tif": 256, ".tiff": 256}  # in other formats, a change shifts all after it


def cache_folder() -> Path:
    """Where downloads and computed data are kept: `UNPAIRED_CACHE`, or the system's place."""
    chosen = os.environ.get("UNPAIRED_CACHE") or platformdirs.user_cache_dir("unpaired")
    return Path(chosen).expanduser().absolute()


@contextmanager
def atomic(path: Path, *, durable: bool = True, suffix: str = "") -> Iterator[Path]:
    """Yield a hidden file to write, which takes the place of `path` if the block succeeds.

    A `durable` file is on the disk before it is renamed, and so outlasts a power cut.
    `suffix` ends the hidden file's name, for writers that choose a format by it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{uuid4().hex}{suffix}")
    try:
        yield partial
        if durable:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        _replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _replace(partial: Path, path: Path) -> None:
    """Windows refuses while another process reads the old file, which takes a moment."""
    for _ in range(50):
        with suppress(PermissionError):
            partial.replace(path)
            return
        time.sleep(0.1)
    partial.replace(path)


def digest(path: Path) -> str:
    """The SHA-256 of a file."""
    return _hash(path, _stamp(path), whole=True)


def fingerprint(path: Path) -> str | None:
    """A short hash of a small file, or of a large one's length and samples. None if it is gone."""
    try:
        return _hash(path, _stamp(path), whole=False)[:16]
    except OSError:
        return None


def fingerprints(files: Sequence[Path]) -> dict[Path, str | None]:
    """Several at a time, since a cold or distant disk keeps each one waiting."""
    groups = (files[first : first + 64] for first in range(0, len(files), 64))
    with ThreadPoolExecutor(8) as pool:
        marks = pool.map(lambda group: list(map(fingerprint, group)), groups)
        return dict(zip(files, chain.from_iterable(marks), strict=True))


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@cache
def _hash(path: Path, stamp: tuple[int, ...], whole: bool) -> str:
    size, count = stamp[0], SAMPLES.get(path.suffix.lower(), 3)
    with path.open("rb", buffering=0) as file:
        if size <= count * SAMPLE:
            return hashlib.sha256(file.read()).hexdigest()
        if whole:
            return hashlib.file_digest(file, "sha256").hexdigest()
        samples = hashlib.sha256(str(size).encode())
        for number in range(count):
            file.seek((size - SAMPLE) * number // (count - 1))
            samples.update(file.read(SAMPLE))
        return samples.hexdigest()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")


def writable_folder(path: Path) -> Path:
    """Make a folder for results, so that a bad one is found before the work and not after."""
    folder = path.expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(
            f"Cannot write in {folder}: {error.strerror}. Choose another --out."
        ) from None
    return folder


def made_once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Return `folder`, having `fill` make it if need be. It exists only once it is complete."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            if not folder.exists():
                partial = folder.with_name(f"{PARTIAL}{folder.name}")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                fill(partial)
                partial.rename(folder)
    return folder
