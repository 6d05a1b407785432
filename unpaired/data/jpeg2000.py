"""What Pillow's JPEG 2000 plugin lacks: ICC profiles, XMP, and color samples above 8 bits."""

import mmap
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..messages import needs_extra
from .image_error import ImageError

CODESTREAM_START = b"\xff\x4f\xff\x51"
BIT_DEPTH_OFFSET = 42  # of the first component, from CODESTREAM_START
BOX_PREFIXES = {  # by the key in Pillow's `info`
    "icc_profile": rb"colr[\x02\x03]..",
    "xmp": b"uuid" + re.escape(bytes.fromhex("be7acfcb97a942e89c71999491e3afac")),
    "exif": rb"uuidJpgTiffExif->JP2",
}


def read_jpeg2000_info(path: Path) -> dict[str, Any]:
    """Return `bit_depth`, and the contents of the boxes of `BOX_PREFIXES` that the header has."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if (start := data.find(CODESTREAM_START)) < 0:
            raise ValueError("the file has no codestream")
        header, bit_depth = data[:start], (data[start + BIT_DEPTH_OFFSET] & 0x7F) + 1
    info: dict[str, Any] = {"bit_depth": bit_depth}
    for key, prefix in BOX_PREFIXES.items():
        if match := re.search(b"(....)" + prefix, header, re.DOTALL):
            info[key] = header[match.end() : match.start() + int.from_bytes(match[1])]
    return info


def decode_deep_jpeg2000(path: Path, bit_depth: int) -> NDArray[Any]:
    """Return uint16 RGB or RGBA. Pillow reduces these to 8 bits, and white overflows to black."""
    with needs_extra("video", ImageError):
        import cv2

    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("OpenCV cannot decode the codestream")
    pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]].astype(np.uint16, copy=False)
    if bit_depth < 16:
        pixels = pixels << (16 - bit_depth) | pixels >> (2 * bit_depth - 16)
    return pixels
