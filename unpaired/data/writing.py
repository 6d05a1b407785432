"""The one writer of image files."""

import os
from pathlib import Path
from typing import Any

import pyvips
import tifffile

from ..files import atomic
from .decoders import to_vips
from .formats import JPEG_SUFFIXES, TIFF_SUFFIXES
from .images import ImageError, Picture, eight_bits

SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    **{suffix: {"Q": 95, "subsample_mode": "off"} for suffix in JPEG_SUFFIXES},
    **{
        suffix: {"compression": "zlib", "compressionargs": {"level": 1}, "predictor": True}
        for suffix in TIFF_SUFFIXES
    },
    ".png": {"compression": 2, "filter": "up"},  # several times quicker, and little larger
    ".webp": {"Q": 95},
}
PNG_HEADER_BYTES = 33  # the signature and the IHDR chunk
LONGEST_SIDE = {".webp": 16_383, **dict.fromkeys(JPEG_SUFFIXES, 65_500)}


def check_size(width: int, height: int, path: Path) -> None:
    if (most := LONGEST_SIDE.get(path.suffix.lower())) and max(width, height) > most:
        raise ImageError(
            f"{path}: this format cannot hold {width}×{height} px, only {most:,} a side; "
            "use --format png"
        )


def check_writable(picture: Picture, path: Path) -> None:
    check_size(picture.rgb.shape[1], picture.rgb.shape[0], path)
    alpha = picture.alpha
    if path.suffix.lower() in JPEG_SUFFIXES and alpha is not None and eight_bits(alpha).min() < 255:
        raise ImageError(f"{path}: JPEG cannot hold its transparency; use --format png")


def write(picture: Picture, path: Path) -> None:
    """Write a picture atomically, in the format that the suffix names."""
    check_writable(picture, path)
    suffix = path.suffix.lower()
    with atomic(path, durable=False) as partial:
        partial.touch()  # so that a folder that cannot be written in raises an OSError
        try:
            if suffix in TIFF_SUFFIXES:
                _write_tiff(picture, partial, suffix)
            else:
                _write_with_vips(picture, partial, suffix)
        except pyvips.Error as error:
            raise ImageError(f"cannot write {path} ({' '.join(error.detail.split())})") from None


def _write_with_vips(picture: Picture, path: Path, suffix: str) -> None:
    image = to_vips(picture.rgb)
    if picture.alpha is not None and suffix not in JPEG_SUFFIXES:
        image = image.bandjoin(to_vips(picture.alpha))  # lazily, with no copy of the whole
    if image.format == "ushort" and suffix != ".png":
        image = (image >> 8).cast("uchar").copy(interpretation="srgb")
    image = image.copy(xres=picture.dots_per_mm[0], yres=picture.dots_per_mm[1])
    picture.metadata.attach_to(image)
    options = SAVE_OPTIONS[suffix] | ({"profile": "srgb"} if picture.profiled else {})
    if suffix == ".png" and (chunks := picture.metadata.encode_png_chunks()):
        image.remove("xmp-data")
        encoded = memoryview(image.write_to_buffer(suffix, **options))
        with path.open("wb") as file:
            file.writelines([encoded[:PNG_HEADER_BYTES], chunks, encoded[PNG_HEADER_BYTES:]])
    else:
        image.write_to_target(pyvips.Target.new_to_file(os.fsencode(path)), suffix, **options)


def _write_tiff(picture: Picture, path: Path, suffix: str) -> None:
    """libvips cannot write the Artist and Copyright tags."""
    bands = picture.bands
    tifffile.imwrite(
        path,
        bands,
        bigtiff=bands.nbytes > 3e9,
        photometric="rgb",
        planarconfig="contig",
        extrasamples=None if picture.alpha is None else ["unassalpha"],
        resolution=(picture.dots_per_mm[0] * 25.4, picture.dots_per_mm[1] * 25.4),
        iccprofile=pyvips.Image.profile_load("srgb") if picture.profiled else None,
        extratags=picture.metadata.list_tiff_tags(),
        metadata=None,
        software=False,
        **SAVE_OPTIONS[suffix],
    )
