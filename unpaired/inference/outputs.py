"""Naming the output of each input, so that no two inputs share one."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..data.directory_scan import OUTPUTS
from ..data.formats import VIDEO_CONTAINERS
from ..data.writing import SAVE_OPTIONS
from ..manifest import normalize_file_name
from ..messages import UserError, unknown


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_CONTAINERS


def plan_outputs(names: dict[Path, Path], out: Path, format: str | None = None) -> dict[Path, Path]:
    """Map each input to a unique path under `out`, derived from its relative path in `names`.

    The format is the input's if that can be written, and otherwise PNG.
    """
    suffix = format and "." + format.lower().lstrip(".")
    if suffix and suffix not in SAVE_OPTIONS:
        raise UserError(unknown("format", format, (known[1:] for known in SAVE_OPTIONS)))
    if out.exists() and not out.is_dir():
        raise UserError(f"--out names a folder, and {out} is a file.")
    wanted = {
        source: name if is_video(name) else output_name(name, suffix)
        for source, name in names.items()
    }
    claims = Counter(map(_key, wanted.values()))
    taken = {key for key, count in claims.items() if count == 1}
    for source, name in wanted.items():
        if claims[_key(name)] > 1:
            stem = name.stem if name.suffix == source.suffix else source.name
            name, number = name.with_name(stem + name.suffix), 1
            while _key(name) in taken:
                number += 1
                name = name.with_name(f"{stem}-{number}{name.suffix}")
            taken.add(_key(name))
            wanted[source] = name
    return {source: out / name for source, name in wanted.items()}


def mark_if_among(inputs: Sequence[Path], out: Path) -> None:
    """Mark an empty `out` that lies in an input folder, so that later searches pass it over."""
    is_nested = {given.resolve() for given in inputs} & {*out.resolve().parents}
    if is_nested and all(path.name.startswith(".") for path in out.iterdir()):
        (out / OUTPUTS).touch()


def output_name(name: Path, suffix: str | None = None) -> Path:
    if suffix:
        return name.with_suffix(suffix)
    return name if name.suffix.lower() in SAVE_OPTIONS else name.with_suffix(".png")


def _key(name: Path) -> str:
    return normalize_file_name(name.as_posix())
