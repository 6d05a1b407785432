"""Recursive listing of a directory's images, its other files by kind, and unreadable parts."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..messages import log_summary_note
from .annotations import (
    get_stem,
    is_annotation_directory,
    is_annotation_name,
    is_image_directory_name,
    is_sidecar,
)
from .formats import IMAGE_SUFFIXES, UNSUPPORTED_FORMATS, VIDEO_CONTAINERS

SYSTEM_NAMES = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "Thumbs.db", "desktop.ini")
OUTPUTS = ".unpaired-outputs"  # marks a directory of translations that is among their inputs


@dataclass(frozen=True)
class DirectoryScan:
    """The files under `root`, as sorted relative POSIX paths. Each is in exactly one list."""

    root: Path
    images: list[str] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)
    """Files with a suffix in `UNSUPPORTED_FORMATS`."""
    videos: list[str] = field(default_factory=list)
    annotations: list[str] = field(default_factory=list)
    """Masks, label maps and boxes that belong to `images`."""
    other: list[str] = field(default_factory=list)
    unreadable_directories: dict[Path, str] = field(default_factory=dict)
    """The operating system's error message by path, which includes `root`."""

    def count_skipped(self) -> Counter[str]:
        """Count the files that are not in `images`, by format name or kind."""
        counts = Counter(UNSUPPORTED_FORMATS[get_suffix(path)] for path in self.unsupported)
        counts.update(
            video=len(self.videos), annotation=len(self.annotations), other=len(self.other)
        )
        return +counts

    def report_skipped(self) -> None:
        """Print each unreadable directory, and one line with the counts of skipped files."""
        for directory, cause in self.unreadable_directories.items():
            log_summary_note(
                f"Cannot read the directory {directory}: {cause}. Its files are skipped."
            )
        if counts := self.count_skipped():
            example = f" (such as {self.annotations[0]})" if self.annotations else ""
            log_summary_note(f"Skipped in {self.root}: {format_file_counts(counts, example)}.")


def format_file_counts(counts: Counter[str], annotation_note: str = "") -> str:
    """Format the result of `count_skipped` as "2 PDF files, 1 video file"."""
    return ", ".join(
        f"{count:,} {kind} file{'s' * (count != 1)}{annotation_note * (kind == 'annotation')}"
        for kind, count in counts.items()
    )


def scan_directory(root: Path) -> DirectoryScan:
    """Classify the files at any depth, following symbolic links. Nothing is opened or printed.

    Hidden files, system files, run directories and marked output directories are not listed.
    """
    scan = DirectoryScan(root)
    # Images by parent directory, then by the child directory that contains them ("" for none).
    pending: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for directory, names in reversed(list(_walk(root, scan.unreadable_directories))):
        parent, _, directory_name = directory.rpartition("/")
        paths = [posixpath.join(directory, name) for name in names]
        own_images = _classify_files(paths, is_annotation_name(directory_name), scan)
        images = exclude_annotation_directories({"": own_images} | pending[directory], scan)
        del pending[directory]
        if directory:
            pending[parent][directory_name] = images
        else:
            scan.images.extend(images)
    for paths in (scan.images, scan.unsupported, scan.videos, scan.annotations, scan.other):
        paths.sort()
    return scan


def get_suffix(path: str) -> str:
    """Return the lowercase suffix of `path`, with its dot."""
    return posixpath.splitext(path)[1].lower()


def is_data_directory(directory: Path) -> bool:
    """Return False for a hidden or system directory, a run, `runs`, or marked outputs."""
    if not _is_visible(directory.name):
        return False
    with suppress(OSError):  # an unreadable directory is reported when it is listed
        return not (
            (directory / OUTPUTS).exists()
            or all((directory / name).exists() for name in ("run.json", "recipe.yaml"))
            or (directory.name == "runs" and any(directory.glob("*/run.json")))
        )
    return True


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in SYSTEM_NAMES


def _walk(root: Path, errors: dict[Path, str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each directory's relative path and file names, parents first. `root` is ""."""

    def record_error(error: OSError) -> None:
        errors[Path(error.filename)] = error.strerror or str(error)

    visited = set()
    for parent, children, files in os.walk(root, onerror=record_error, followlinks=True):
        directory = Path(parent)
        if (resolved := directory.resolve()) in visited:  # reached again through a link
            children.clear()
            continue
        visited.add(resolved)
        children[:] = sorted(name for name in children if is_data_directory(directory / name))
        yield "/".join(directory.relative_to(root).parts), list(filter(_is_visible, files))


def _classify_files(
    paths: list[str], in_annotation_directory: bool, scan: DirectoryScan
) -> list[str]:
    """Return the images among one directory's `paths`, and add the rest to `scan`."""
    stems = {get_stem(path) for path in paths if get_suffix(path) in IMAGE_SUFFIXES}
    images = []
    for path in paths:
        suffix = get_suffix(path)
        if suffix in VIDEO_CONTAINERS:
            scan.videos.append(path)
        elif suffix in UNSUPPORTED_FORMATS:
            scan.unsupported.append(path)
        elif is_sidecar(path, stems):
            scan.annotations.append(path)
        elif suffix in IMAGE_SUFFIXES:
            images.append(path)
        else:
            (scan.annotations if in_annotation_directory else scan.other).append(path)
    return images


def exclude_annotation_directories(
    images_by_child: dict[str, list[str]], scan: DirectoryScan
) -> list[str]:
    """Return the images of sibling directories, and add those that annotate them to `scan`."""
    candidates = {name: x for name, x in images_by_child.items() if is_annotation_name(name)}
    images = [path for name, x in images_by_child.items() if name not in candidates for path in x]
    if candidates:
        stems = set(map(get_stem, images))
        has_image_directory = any(
            x and is_image_directory_name(name) for name, x in images_by_child.items()
        )
        for name, paths in candidates.items():
            is_annotation = is_annotation_directory(name, paths, stems, has_image_directory)
            (scan.annotations if is_annotation else images).extend(paths)
    return images
