"""The frame count and the memory requirement of an image file, from its header."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyvips
from PIL import Image

from .decoders import (
    PILLOW_ERRORS,
    get_field,
    get_loader_name,
    is_deep_jpeg2000,
    open_with_pillow,
    open_with_vips,
)
from .images import try_decoders
from .tiff_pages import iterate_tiff_pages

# Bytes for each sample that a decoder holds beside its output. Others decode row by row.
DECODER_SAMPLE_BYTES = {"JPEG2000": 7, "heif": 3, "webp": 3, "gif": 3}
DEFAULT_DECODER_SAMPLE_BYTES = 2


class ImageHeader(NamedTuple):
    width: int
    height: int
    frame_count: int
    """Animation frames or pages. Thumbnails, pyramid levels, layers and MPO views do not count."""
    sample_bytes: int
    has_alpha: bool
    decoder_sample_bytes: int


def read_header(path: Path) -> ImageHeader:
    def read_with_vips() -> ImageHeader:
        image = open_with_vips(path)
        is_buffered = get_field(image, "interlaced") or get_field(image, "jpeg-multiscan")
        default_bytes = DEFAULT_DECODER_SAMPLE_BYTES if is_buffered else 0
        return ImageHeader(
            image.width,
            image.height,
            _count_frames(path, image),
            2 if image.format == "ushort" else 1,
            bool(image.hasalpha()),
            DECODER_SAMPLE_BYTES.get(get_loader_name(image), default_bytes),
        )

    def read_with_pillow(image: Image.Image) -> ImageHeader:
        return ImageHeader(
            image.width,
            image.height,
            1 if image.format == "PSD" else getattr(image, "n_frames", 1),
            2 if image.mode.startswith("I") or is_deep_jpeg2000(image) else 1,
            image.has_transparency_data,
            DECODER_SAMPLE_BYTES.get(image.format or "", DEFAULT_DECODER_SAMPLE_BYTES),
        )

    return try_decoders(path, read_with_vips, read_with_pillow)


def _count_frames(path: Path, image: pyvips.Image) -> int:
    loader, page_count = get_loader_name(image), get_field(image, "n-pages", 1)
    if loader == "tiff" and page_count > 1:
        return len(list(iterate_tiff_pages(path)))
    if format_name := {"png": "PNG", "heif": "AVIF"}.get(loader):  # libvips ignores their animation
        with suppress(*PILLOW_ERRORS), open_with_pillow(path, (format_name,)) as animation:
            return max(page_count, getattr(animation, "n_frames", 1))
    return page_count
