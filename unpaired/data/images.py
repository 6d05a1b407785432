"""The one reader of image files."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
from numpy.typing import NDArray
from PIL import Image

from .decoders import (
    BAND,
    PILLOW_ERRORS,
    Version1Path,
    convert_pillow_to_vips,
    get_loader_name,
    open_with_pillow,
    open_with_vips,
    to_vips,
)
from .formats import UNSUPPORTED_FORMATS
from .image_error import ImageError as ImageError
from .image_error import diagnose_read_failure, format_unsupported
from .jpeg import has_gray_corner, is_jpeg_complete
from .metadata import Metadata, extract_metadata
from .nclx import Nclx, convert_nclx_to_srgb, parse_nclx, read_nclx

Pixels = NDArray[Any]

USUAL_DOTS_PER_MM = 72 / 25.4

pyvips.cache_set_max(0)  # no operation is ever repeated, and its cache would hold large images
logging.getLogger("pyvips").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Picture:
    """An upright sRGB image of uint8 or uint16."""

    rgb: Pixels  # height × width × 3
    alpha: Pixels | None = None  # height × width × 1
    dots_per_mm: tuple[float, float] = (USUAL_DOTS_PER_MM, USUAL_DOTS_PER_MM)
    profiled: bool = False
    """Whether it came with a colour profile, and so is written with sRGB's."""
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def bands(self) -> Pixels:
        return self.rgb if self.alpha is None else np.concatenate([self.rgb, self.alpha], axis=2)

    @property
    def on_white(self) -> Pixels:
        """The picture as it looks on white paper, which is how networks see it."""
        if self.alpha is None:
            return self.rgb
        white, seen = np.iinfo(self.rgb.dtype).max, np.empty_like(self.rgb)
        for rows in self._rows():
            shade = (white - self.rgb[rows]) * (self.alpha[rows] / np.float32(white))
            seen[rows] = (white - shade).round()
        return seen

    @property
    def rgb8(self) -> Pixels:
        return eight_bits(self.on_white)

    def changed(self, change: Callable[[Pixels], Pixels]) -> "Picture":
        """Apply a change to how it looks on white, without letting the white into its colours."""
        seen = self.on_white
        rgb = change(seen)
        for rows in self._rows() if self.alpha is not None else ():
            shifted = rgb[rows].astype(np.int32) + self.rgb[rows] - seen[rows]
            rgb[rows] = shifted.clip(0, np.iinfo(seen.dtype).max)
        return replace(self, rgb=rgb)

    def to_pil(self) -> Image.Image:
        return Image.fromarray(eight_bits(self.bands))

    def _rows(self) -> Iterator[slice]:
        step = max(1, BAND // self.rgb.shape[1])
        return (slice(top, top + step) for top in range(0, len(self.rgb), step))


def read(path: Path, *, short_side: int | None = None) -> Picture:
    """Read an image file, scaled without distortion to a `short_side` if one is given.

    Of several frames or pages, this reads the first. Metadata is read only without `short_side`.
    """
    is_version_1 = isinstance(path, Version1Path)

    def read_with_vips() -> Picture:
        try:
            image = open_with_vips(path, short_side, fail_on_jpeg_warning=not is_version_1)
            picture = convert_vips_image(image)
            is_suspect = get_loader_name(image) == "jpeg" and has_gray_corner(picture.rgb)
        except pyvips.Error:
            if get_loader_name(image := open_with_vips(path, short_side)) != "jpeg":
                raise
            picture, is_suspect = convert_vips_image(image), True
        if is_suspect and not is_version_1 and not is_jpeg_complete(path):
            raise ImageError("damaged or cut short: its JPEG data ends before the last pixel")
        return picture

    def convert_vips_image(image: pyvips.Image) -> Picture:
        has_nclx = get_loader_name(image) == "heif" and not is_version_1
        return build_picture(image, read_nclx(path) if has_nclx else None)

    def read_with_pillow(image: Image.Image) -> Picture:
        nclx = None if is_version_1 else parse_nclx(image.info)
        decoded = convert_pillow_to_vips(image, path)
        image.close()  # frees Pillow's copy of the pixels
        return build_picture(decoded, nclx)

    def build_picture(image: pyvips.Image, nclx: Nclx | None) -> Picture:
        picture = _picture(image, short_side, nclx)
        return picture if short_side else replace(picture, metadata=extract_metadata(image, path))

    return try_decoders(path, read_with_vips, read_with_pillow)


def size_of(path: Path) -> tuple[int, int]:
    """The upright width and height of an image file, from its header."""

    def read_with_vips() -> tuple[int, int]:
        image = open_with_vips(path)
        return image.width, image.height

    return try_decoders(path, read_with_vips, lambda image: image.size)


def try_decoders[T](
    path: Path, read_with_vips: Callable[[], T], read_with_pillow: Callable[[Image.Image], T]
) -> T:
    """Return the first result, or raise an `ImageError` that names `path` and the cause."""
    try:
        if (name := UNSUPPORTED_FORMATS.get(path.suffix.lower())) == "camera raw":
            raise ImageError(format_unsupported(name))  # most are TIFFs that begin with a preview
        try:
            return read_with_vips()
        except (pyvips.Error, *PILLOW_ERRORS) as error:
            message = str(error)
        if "out of memory" in message:
            raise MemoryError(message)
        with suppress(pyvips.Error, *PILLOW_ERRORS), open_with_pillow(path) as image:
            return read_with_pillow(image)
        raise ImageError(diagnose_read_failure(path, message))
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from None


def from_pil(image: Image.Image, short_side: int | None = None) -> Picture:
    """A Pillow image, treated as the file that it came from would be."""
    return _picture(convert_pillow_to_vips(image), short_side, parse_nclx(image.info))


def from_array(pixels: Pixels, short_side: int | None = None) -> Picture:
    """A uint8 or uint16 array of grey, RGB or RGBA pixels, with the channels last."""
    return _picture(to_vips(pixels), short_side)


def _picture(image: pyvips.Image, short_side: int | None, nclx: Nclx | None = None) -> Picture:
    if image.format not in ("uchar", "ushort") and image.interpretation not in ("scrgb", "lab"):
        raise ImageError(
            f"its pixels ({image.format}) have no known range; save it as 8 or 16 bits of RGB"
        )
    deep = image.format == "ushort"
    if profiled := bool(image.get_typeof("icc-profile-data") or image.interpretation == "cmyk"):
        image = image.icc_transform("srgb", embedded=True, depth=16 if deep else 8)
    image = image.colourspace("rgb16" if deep else "srgb")
    if nclx and not profiled:
        image, profiled = convert_nclx_to_srgb(image, nclx), True
    unstated = image.xres == image.yres == 1  # libvips's default
    dots_per_mm = Picture.dots_per_mm if unstated else (image.xres, image.yres)
    if short_side and short_side != min(image.width, image.height):
        if max(image.width, image.height) > 200 * min(image.width, image.height):
            raise ImageError("it is more than 200 times as long as it is wide")
        image = image.resize(short_side / min(image.width, image.height), kernel="cubic")
    pixels = image.numpy().reshape(image.height, image.width, -1)
    alpha = pixels[..., 3:4] if pixels.shape[2] > 3 else None
    return Picture(pixels[..., :3], alpha, dots_per_mm, profiled)


def eight_bits(pixels: Pixels) -> Pixels:
    return pixels if pixels.dtype == np.uint8 else (pixels >> 8).astype(np.uint8)
