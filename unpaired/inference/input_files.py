"""Expanding the paths given to `translate` into the files to translate, and counting the rest."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISDIR

from ..data.annotations import get_stem, is_annotation_name, is_sidecar
from ..data.directory_scan import (
    DirectoryScan,
    exclude_annotation_directories,
    format_file_counts,
    get_suffix,
    scan_directory,
)
from ..data.formats import IMAGE_SUFFIXES
from ..messages import UserError


@dataclass
class InputFiles:
    relative_names: dict[Path, Path] = field(default_factory=dict)
    """Each file to translate, with its path relative to the output directory."""
    ignored_counts: Counter[str] = field(default_factory=Counter)
    """The number of other files, by format name or kind."""
    unreadable_directories: dict[Path, str] = field(default_factory=dict)


def collect_input_files(paths: Sequence[Path]) -> InputFiles:
    """A directory's structure is kept, under its own name if there are several `paths`."""
    result = InputFiles()
    scans = {path: scan_directory(path) for path in paths if _is_directory(path)}
    annotation_paths = _find_annotation_paths(paths, scans)
    for path in dict.fromkeys(paths):
        if scan := scans.get(path):
            _add_directory(result, scan, len(paths) > 1, path in annotation_paths)
        elif path in annotation_paths:
            result.ignored_counts["annotation"] += 1
        else:
            result.relative_names[path] = Path(path.name)
    return result


def _is_directory(path: Path) -> bool:
    with suppress(PermissionError):  # reported when the file is read
        try:
            return S_ISDIR(path.stat().st_mode)
        except (FileNotFoundError, NotADirectoryError):
            raise UserError(f"{path} does not exist. Give image files or directories.") from None
    return False


def _add_directory(
    result: InputFiles, scan: DirectoryScan, has_prefix: bool, is_annotation: bool
) -> None:
    counts = scan.count_skipped()
    result.unreadable_directories |= scan.unreadable_directories
    if is_annotation:
        result.ignored_counts["annotation"] += len(scan.images) + counts.total()
        return
    if not scan.images and not scan.unreadable_directories:
        contents = f", only {format_file_counts(counts)}" if counts else ""
        hint = " Pass each video's path to translate it." if scan.videos else ""
        raise UserError(f"There is no image in {scan.root}{contents}.{hint}")
    result.ignored_counts += counts
    prefix = Path(scan.root.resolve().name if has_prefix else "")
    result.relative_names |= {scan.root / name: prefix / name for name in scan.images}


def _find_annotation_paths(paths: Sequence[Path], scans: dict[Path, DirectoryScan]) -> set[Path]:
    """Return the `paths` that annotate a sibling in `paths`, as in the expansion of `data/*`."""
    paths_by_parent = defaultdict(list)
    for path in paths:
        paths_by_parent[path.parent].append(path)
    found: set[Path] = set()
    for parent, siblings in paths_by_parent.items():
        file_names = [path.name for path in siblings if path not in scans]
        image_names = [name for name in file_names if get_suffix(name) in IMAGE_SUFFIXES]
        stems = set(map(get_stem, image_names))
        found.update(parent / name for name in file_names if is_sidecar(name, stems))
        images_by_child = {
            path.name: [f"{path.name}/{name}" for name in scans[path].images]
            for path in siblings
            if path in scans
        }
        images = exclude_annotation_directories(
            images_by_child | {"": image_names}, DirectoryScan(parent)
        )
        image_directories = {image.partition("/")[0] for image in images}
        found.update(
            parent / name
            for name in images_by_child.keys() - image_directories
            if images and is_annotation_name(name)
        )
    return found
