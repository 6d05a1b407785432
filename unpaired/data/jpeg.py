"""Detection of JPEG files whose compressed data ends before the last pixel."""

import io
import re
from pathlib import Path
from typing import Any

import pyvips
from numpy.typing import NDArray
from PIL import JpegImagePlugin

END_OF_IMAGE = b"\xff\xd9"
INTERVAL_END = re.compile(rb"\xff+[\xd0-\xd9]")  # restart markers and the end-of-image marker
FILL_VALUES = {128, 129}  # of a missing block in sRGB, from sRGB, Display P3 or Adobe RGB
PADDING = bytes(range(0x51, 0x61))


def has_gray_corner(pixels: NDArray[Any]) -> bool:
    """Detect libjpeg's fill color, since libvips misses a warning in the last 8 decoded rows."""
    corners = pixels[[0, 0, -1, -1], [0, -1, 0, -1]].tolist()
    return any(FILL_VALUES.issuperset(corner) for corner in corners)


def is_jpeg_complete(path: Path) -> bool:
    """Return whether the pixels are independent of padding inserted after the compressed data.

    libjpeg fills missing blocks with gray and only warns, as it does for the harmless header
    defects of many cameras. The warning's text cannot separate the two cases: libjpeg reports only
    the first one, and libvips shares one error buffer between threads.
    """
    data = path.read_bytes()
    try:
        JpegImagePlugin.JpegImageFile(stream := io.BytesIO(data))
    except (SyntaxError, OSError):
        return False
    start = stream.tell()  # the first scan
    end = data.find(END_OF_IMAGE, start)
    scans = (data[start:end] if end >= 0 else data[start:]) + END_OF_IMAGE
    padded_scans = INTERVAL_END.sub(lambda marker: PADDING + marker[0], scans)
    original, padded = (
        pyvips.Image.jpegload_buffer(data[:start] + x, access="sequential", unlimited=True)
        for x in (scans, padded_scans)
    )
    return bool((original != padded).max() == 0)
