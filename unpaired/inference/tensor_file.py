"""Versioned safetensors files, the form of both model files and checkpoints."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, contiguous_format, uint8

from ..files import atomic
from ..messages import UserError
from .file_errors import DamagedFile, report_read_errors

FORMAT_VERSION = 1
MAX_HEADER_BYTES = 100_000_000  # the limit of the safetensors format
NOTE_CHECKSUMS = "note_checksums"
"""One checksum for each note, because earlier releases add notes when they copy a model."""


def check_version(version: object, path: Path) -> None:
    if str(version) != str(FORMAT_VERSION):
        raise UserError(
            f"{path} has format version {version}, and this unpaired reads version "
            f"{FORMAT_VERSION}. Upgrade unpaired."
        )


def write_tensors(path: Path, kind: str, tensors: Mapping[str, Tensor], **notes: Any) -> None:
    """Write tensors atomically, with `notes` as JSON in the metadata."""
    metadata = {"format": f"unpaired-{kind}", "format_version": str(FORMAT_VERSION)}
    plain = {
        key: tensor.detach().to("cpu", memory_format=contiguous_format, copy=True).contiguous()
        for key, tensor in tensors.items()
    }
    notes.pop(NOTE_CHECKSUMS, None)
    texts = {key: json.dumps(value) for key, value in (notes | _compute_checksums(plain)).items()}
    checksums = {key: zlib.crc32(text.encode()) for key, text in texts.items()}
    metadata |= texts | {NOTE_CHECKSUMS: json.dumps(checksums)}
    with atomic(path) as partial:
        partial.write_bytes(save(plain, metadata))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return the tensors and the notes, after verifying the checksums that the file has."""
    # safe_open reports any failure to open as a missing file, and its mmap turns EIO into SIGBUS.
    with report_read_errors(path), path.open("rb") as file:  # once: a live run may replace it
        notes = _parse_notes(file, path, kind)
        file.seek(0)
        try:
            tensors = load(file.read())
        except SafetensorError as error:
            raise _build_format_error(path, kind, error) from None
    if any(notes.get(key, value) != value for key, value in _compute_checksums(tensors).items()):
        raise DamagedFile(f"{path} is damaged: its tensors do not match their checksum.")
    return tensors, notes


def read_notes(path: Path, kind: str) -> dict[str, Any]:
    """The notes of a file that `write_tensors` wrote, without reading its tensors."""
    with report_read_errors(path), path.open("rb") as file:
        return _parse_notes(file, path, kind)


def _compute_checksums(tensors: Mapping[str, Tensor]) -> dict[str, int]:
    """Return the CRC-32 of the names and values, and that of the dtypes and shapes."""
    values = layout = 0
    for key, tensor in sorted(tensors.items()):
        values = zlib.crc32(key.encode(), values)
        if tensor.numel():
            values = zlib.crc32(tensor.flatten().view(uint8).numpy().data, values)
        layout = zlib.crc32(f"{tensor.dtype}{list(tensor.shape)}".encode(), layout)
    return {"checksum": values, "layout_checksum": layout}


def _parse_notes(file: BinaryIO, path: Path, kind: str) -> dict[str, Any]:
    header_size = int.from_bytes(file.read(8), "little")
    if header_size > MAX_HEADER_BYTES:
        raise _build_format_error(path, kind, "the header size is invalid")
    try:
        metadata = dict(json.loads(file.read(header_size)).get("__metadata__", {}))
        if metadata.pop("format", None) != f"unpaired-{kind}" or "format_version" not in metadata:
            raise DamagedFile(f"{path} is not a {kind} file of unpaired.")
        check_version(metadata.pop("format_version"), path)
        for key, checksum in json.loads(metadata.pop(NOTE_CHECKSUMS, "{}")).items():
            if zlib.crc32(metadata.get(key, "").encode()) != checksum:
                raise DamagedFile(f"{path} is damaged: its {key!r} does not match its checksum.")
        return {key: json.loads(value) for key, value in metadata.items()}
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise _build_format_error(path, kind, error) from None


def _build_format_error(path: Path, kind: str, cause: object) -> DamagedFile:
    return DamagedFile(f"{path} is cut short or is not a {kind} file ({cause}).")
