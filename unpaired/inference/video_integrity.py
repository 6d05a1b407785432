"""Detection of a truncated video before any frame is decoded. FFmpeg stops at the cut silently."""

import re
import struct
from pathlib import Path
from typing import Any, BinaryIO

import av

from ..data.images import ImageError

HEADER_BYTES = 4096
ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
MATROSKA_SEGMENT_ID = 0x18538067
DECLARED_SIZE_FIELDS = {  # by demuxer: a pattern, and the layout of the byte count that follows it
    "asf": (re.escape(ASF_FILE_PROPERTIES) + b".{24}", "<Q"),
    "flv": (rb"\x08filesize\0", ">d"),
}
TRANSPORT_PACKET_SIZES = (188, 192, 204)
MAX_JOIN_DISTANCE = 2  # packets from a continuity error to the keyframe of the next segment
MAX_OGG_PAGE_BYTES, OGG_END_OF_STREAM = 65_307, 4
ZERO_TAIL = bytes(1024)  # as an interrupted download leaves in a preallocated file
DURATION_TOLERANCE_SECONDS = 0.25


def check_video_complete(path: Path, reader: Any) -> None:
    """Raise if the file is shorter than it declares, or has a partial packet. Consumes `reader`."""
    file_size, demuxer = path.stat().st_size, reader.format.name
    with path.open("rb") as file:
        declared_size = _parse_declared_size(file.read(HEADER_BYTES), demuxer)
        if demuxer == "matroska,webm":
            declared_size = _measure_matroska_size(file, file_size)
        file.seek(max(0, file_size - MAX_OGG_PAGE_BYTES))
        tail = file.read()
    if demuxer == "ogg" and not _has_final_ogg_page(tail):
        raise ImageError("truncated: it has no end-of-stream page")
    if demuxer == "mpegts" and all(file_size % size for size in TRANSPORT_PACKET_SIZES):
        raise ImageError("truncated: it ends within a transport packet")
    declared_seconds, end_seconds = (reader.duration or 0) / av.time_base, _check_packets(reader)
    if tail.endswith(ZERO_TAIL) and end_seconds < declared_seconds - DURATION_TOLERANCE_SECONDS:
        raise ImageError(
            f"truncated: it has {end_seconds:.1f} of {declared_seconds:.1f} seconds, then zeros"
        )
    for stream in reader.streams:  # after demuxing, the index includes all fragments of an MP4
        entry_ends = (entry.pos + entry.size for entry in stream.index_entries)
        declared_size = max(declared_size, max(entry_ends, default=0))
    if file_size < declared_size:
        raise ImageError(f"truncated: it has {file_size:,} of {declared_size:,.0f} bytes")


def _check_packets(reader: Any) -> float:
    """Raise if a packet is corrupt, and return the time in seconds at which the last one ends.

    FFmpeg also flags the intact packet before the join of two concatenated MPEG-TS segments.
    """
    end_seconds, allows_joins = 0.0, reader.format.name == "mpegts"
    error_distances: dict[int, int] = {}  # by stream index
    for packet in reader.demux():
        index, timestamp = packet.stream.index, packet.dts if packet.pts is None else packet.pts
        if timestamp is not None:
            end_seconds = max(end_seconds, (timestamp + (packet.duration or 0)) * packet.time_base)
        if allows_joins and packet.is_keyframe and not packet.is_corrupt:
            error_distances.pop(index, None)
        elif packet.is_corrupt or index in error_distances:
            error_distances[index] = error_distances.get(index, 0) + 1
            if error_distances[index] > MAX_JOIN_DISTANCE:
                break
    if error_distances:
        raise ImageError(f"damaged or truncated: stream {min(error_distances)} has a bad packet")
    return float(end_seconds)


def _measure_matroska_size(file: BinaryIO, file_size: int) -> int:
    """Return the end offset of the segment or, if a live recording left it open, its last child."""
    offset = 0
    while offset < file_size:
        file.seek(offset)
        (element_id, id_length), (size, size_length) = (_read_ebml_integer(file) for _ in range(2))
        offset += id_length + size_length
        unknown_size = 2 ** (7 * size_length) - 1
        if size & unknown_size != unknown_size:  # otherwise, descend into the element
            offset += size & unknown_size
            if element_id == MATROSKA_SEGMENT_ID:
                break
    return offset


def _read_ebml_integer(file: BinaryIO) -> tuple[int, int]:
    """Return a variable-length integer with its marker bit, and its length in bytes."""
    if (first_byte := file.read(1)) in (b"", b"\0"):
        raise ImageError(f"damaged or truncated at byte {file.tell():,}")
    length = 9 - first_byte[0].bit_length()
    return int.from_bytes(first_byte + file.read(length - 1)), length


def _parse_declared_size(header: bytes, demuxer: str) -> float:
    """Return 0 if the container has no such field, or was streamed and left it unset."""
    if demuxer == "avi":
        return 0 if header[4:8] == b"\xff" * 4 else int.from_bytes(header[4:8], "little") + 8
    if demuxer in DECLARED_SIZE_FIELDS:
        pattern, layout = DECLARED_SIZE_FIELDS[demuxer]
        if match := re.search(pattern + b"(.{8})", header, re.DOTALL):
            return struct.unpack(layout, match[1])[0]
    return 0


def _has_final_ogg_page(tail: bytes) -> bool:
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < 27 or not page[5] & OGG_END_OF_STREAM:
        return False
    segment_sizes = page[27 : 27 + page[26]]
    return len(page) >= 27 + page[26] + sum(segment_sizes)
