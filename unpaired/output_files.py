"""The one rule for paths that the user names: replace only our own unchanged output."""

import os
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .files import atomic, write_text
from .manifest import Manifest
from .messages import UserError
from .threads import ahead

MAX_LISTED_CONFLICTS = 5


class OutputConflictError(UserError):
    """An output path holds something that the command may not replace."""


class OutputFiles:
    """The files that one command writes. Call `check_conflicts` before any work.

    `overwrite` allows replacing any file except the `inputs`, which are never replaced.
    """

    def __init__(
        self, paths: Iterable[Path], *, inputs: Iterable[Path] = (), overwrite: bool = False
    ) -> None:
        self._paths, self._inputs, self._overwrite = list(paths), list(inputs), overwrite
        # realpath also resolves `new/..`, which names an existing directory once `new` is created.
        self._directories = {
            parent: Path(os.path.realpath(parent)) for parent in {x.parent for x in self._paths}
        }
        self._manifests = {x: Manifest(x) for x in set(self._directories.values())}

    def check_conflicts(self, excluded: Collection[Path] = ()) -> None:
        """Raise OutputConflictError unless each path, except the `excluded`, may be written."""
        for directory in self._directories.values():
            ancestor = next(x for x in (directory, *directory.parents) if os.path.lexists(x))
            if not ancestor.is_dir():
                raise OutputConflictError(
                    f"Cannot write in {directory}: {ancestor} is not a directory. "
                    "Choose another --out."
                )
        claims: dict[Path, Path] = {}
        for path in self._paths:
            if (other := claims.setdefault(self._resolve_path(path), path)) != path:
                raise OutputConflictError(
                    f"The outputs {other} and {path} are one file, through a linked directory. "
                    "Choose another --out."
                )
        existing = [path for resolved, path in claims.items() if os.path.lexists(resolved)]
        input_ids = set(map(_get_inode, self._inputs)) - {None} if existing else set()
        for path in existing:
            if _get_inode(self._resolve_path(path)) in input_ids:
                raise OutputConflictError(
                    f"The output {path} is among the inputs, which are never replaced, even with "
                    "--overwrite. Choose another --out."
                )
            if stat.S_ISDIR(self._resolve_path(path).lstat().st_mode):
                raise OutputConflictError(
                    f"The output {path} is a directory, which is never replaced, even with "
                    "--overwrite. Choose another --out."
                )
        self._check_ownership([path for path in existing if path not in excluded])

    def is_up_to_date(self, path: Path, provenance: str) -> bool:
        """Whether `path` is an unchanged output that was written with this `provenance`."""
        return self._get_manifest(path).contains(self._resolve_path(path), provenance)

    def adopt_file(self, path: Path) -> None:
        """Record an existing file that the caller has verified to be its own unchanged output."""
        self._get_manifest(path).add_entry(path.name, path)

    @contextmanager
    def stage_file(
        self, path: Path, provenance: str = "", *, durable: bool = False
    ) -> Iterator[Path]:
        """Yield a temporary path with the suffix of `path`, which replaces `path` on success.

        The manifest entry precedes the rename, so a killed command leaves no unrecorded output.
        """
        with atomic(path, durable=durable, suffix=path.suffix) as temporary_path:
            yield temporary_path
            self._get_manifest(path).add_entry(path.name, temporary_path, provenance)
            self._check_ownership([path])  # the user may have saved a file here during the work

    def write_text(self, path: Path, text: str) -> None:
        with self.stage_file(path) as temporary_path:
            write_text(temporary_path, text)

    def _check_ownership(self, paths: list[Path]) -> None:
        if self._overwrite:
            return
        conflicts = list(filter(None, (ahead if paths[1:] else map)(self._find_conflict, paths)))
        if not conflicts:
            return
        listed, remaining = conflicts[:MAX_LISTED_CONFLICTS], conflicts[MAX_LISTED_CONFLICTS:]
        if remaining:
            listed.append(f"The number of other conflicting files is {len(remaining):,}.")
        pronoun = "them" if conflicts[1:] else "it"
        remedy = f"Pass --overwrite to replace {pronoun}, or choose another --out."
        raise OutputConflictError(("\n" if conflicts[1:] else " ").join([*listed, remedy]))

    def _find_conflict(self, path: Path) -> str | None:
        """Return the reason why replacing `path` needs `overwrite`, if there is one."""
        resolved_path = self._resolve_path(path)
        try:
            mode = resolved_path.lstat().st_mode
            if not stat.S_ISREG(mode):
                return f"{path} is a symbolic link or a special file."
            if not self._get_manifest(path).contains(resolved_path):
                return f"{path} exists and is not recorded as an unchanged output of unpaired."
        except FileNotFoundError:
            return None
        except OSError as error:
            return f"{path} exists and cannot be verified ({error.strerror})."
        return None if mode & stat.S_IWUSR else f"{path} is read-only."

    def _resolve_path(self, path: Path) -> Path:
        """Resolve the directory only: a rename replaces a link at `path`, not its target."""
        return self._directories[path.parent] / path.name

    def _get_manifest(self, path: Path) -> Manifest:
        return self._manifests[self._directories[path.parent]]


def _get_inode(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
