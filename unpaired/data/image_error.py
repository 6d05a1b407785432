"""The error for an image that cannot be read or written, and the diagnosis of a failed read."""

import re
from pathlib import Path

from ..messages import UserError
from .formats import IMAGE_SUFFIXES, UNSUPPORTED_FORMATS, VIDEO_CONTAINERS

UNSUPPORTED_SIGNATURES = {  # for content that the suffix does not reveal
    rb"%PDF": "PDF",
    rb"\xff\x0a|\0\0\0\x0cJXL ": "JPEG XL",
    rb"8BPS\0\x01.{16}\0[\x10\x20]": "PSD above 8 bits",
}
UNSUPPORTED_FEATURE = re.compile(r"not (configured|implemented|supported)|unsupported", re.I)


class ImageError(UserError):
    """One image cannot be read or written. The message names it."""


def format_unsupported(format_name: str) -> str:
    return f"unsupported format ({format_name}); export it as PNG, TIFF or JPEG"


def diagnose_read_failure(path: Path, decoder_message: str) -> str:
    """Return why no decoder read `path`. It is called damaged only if no other cause applies."""
    if not path.is_file():
        return "a folder, not an image" if path.is_dir() else "no such file"
    try:
        with path.open("rb") as file:
            header = file.read(32)
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    suffix = path.suffix.lower()
    names = [name for x, name in UNSUPPORTED_SIGNATURES.items() if re.match(x, header, re.DOTALL)]
    if name := next(iter(names), UNSUPPORTED_FORMATS.get(suffix)):
        return format_unsupported(name)
    if suffix in VIDEO_CONTAINERS:
        return "a video, not an image"
    if suffix not in IMAGE_SUFFIXES:
        return "not an image in a supported format"
    for line in decoder_message.splitlines():
        if UNSUPPORTED_FEATURE.search(line) and "heif" not in line:  # libvips never decodes HEVC
            return format_unsupported(line.strip())
    return "damaged, cut short or not an image of a known kind"
