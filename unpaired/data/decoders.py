"""Opening an image file with libvips or Pillow, as an upright `pyvips.Image`."""

import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
import pyvips
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from .formats import PILLOW_FORMATS
from .image_error import ImageError
from .jpeg2000 import decode_deep_jpeg2000, read_jpeg2000_info
from .tiff_pages import iterate_tiff_pages

DECODER_VERSION = 2  # recorded in a run's split; see `Version1Path`
MAX_PIXELS = 500_000_000
BAND = 2**20  # pixels that are worked on at once, where that takes wider numbers
PILLOW_ERRORS = (
    *(OSError, ValueError, EOFError, RuntimeError, SyntaxError, LookupError, struct.error),
    Image.DecompressionBombError,
)
VIPS_FIELDS = {  # by the key in Pillow's `info`
    "icc_profile": "icc-profile-data",
    "exif": "exif-data",
    "xmp": "xmp-data",
    "iptc": "iptc-data",
}
PSD_RESOURCES = {1028: "iptc", 1058: "exif", 1060: "xmp"}
PSD_VERSION_INFO = 1057  # its fifth byte is 0 if the file has no merged image

pillow_heif.register_heif_opener()


class Version1Path(Path):
    """An image of a run that was created with decoder version 1, and must resume on equal pixels.

    That version reads the first directory of a TIFF, ignores `nclx` and accepts incomplete JPEGs.
    """


def check_pixel_count(width: int, height: int) -> tuple[int, int]:
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width}×{height} is past the limit of {MAX_PIXELS / 1e6:g} megapixels")
    return width, height


def to_vips(pixels: NDArray[Any]) -> pyvips.Image:
    grey, deep = pixels.ndim == 2 or pixels.shape[2] < 3, pixels.dtype == np.uint16
    space = ("grey16" if grey else "rgb16") if deep else ("b-w" if grey else "srgb")
    return pyvips.Image.new_from_array(np.ascontiguousarray(pixels), interpretation=space)


def get_field(image: pyvips.Image, name: str, default: Any = None) -> Any:
    return image.get(name) if image.get_typeof(name) else default


def get_loader_name(image: pyvips.Image) -> str:
    """Return `jpeg`, `tiff` and so on, or an empty string if libvips did not decode `image`."""
    return get_field(image, "vips-loader", "").partition("load")[0]


def open_with_vips(
    path: Path, short_side: int | None = None, *, fail_on_jpeg_warning: bool = False
) -> pyvips.Image:
    """Read the header. The pixels are decoded on demand, at no less than twice `short_side`."""

    def load(**options: Any) -> pyvips.Image:  # as a source, "a[1].png" is a name and no option
        source = pyvips.Source.new_from_file(os.fsencode(path))
        defaults = {"fail_on": "error", "access": "sequential"}  # which needs no copy of the whole
        return pyvips.Image.new_from_source(source, "", **defaults | options)

    image = load()
    loader = get_loader_name(image)
    options: dict[str, Any] = {}
    if loader == "tiff":
        options["unlimited"] = True  # a scan may be one strip. Its size is checked below.
        has_subfiles = get_field(image, "n-pages", 1) > 1 or get_field(image, "n-subifds")
        if has_subfiles and not isinstance(path, Version1Path):
            options |= next(iterate_tiff_pages(path)).load_options
            image = load(**options)
    width, height = check_pixel_count(image.width, image.height)
    orientation = get_field(image, "orientation", 1)
    if orientation > 1:
        options["access"] = "random"
    if loader == "jpeg" and fail_on_jpeg_warning:
        options["fail_on"] = "warning"
    if loader == "jpeg" and short_side:
        spare = min(width, height) // (2 * short_side)
        if spare > 1:  # JPEG decodes far quicker at a half, a quarter or an eighth
            options["shrink"] = min(8, 2 ** (spare.bit_length() - 1))
    image = load(**options) if options else image
    page_index = options.get("page", 0)
    if loader == "tiff" and image.hasalpha() and _has_extra_channel(path, page_index):
        image = image[:-1]
    if orientation > 4:  # width and height are swapped
        image = image.copy(xres=image.yres, yres=image.xres)
    if page_index:
        image = image.copy()
        image.set_type(pyvips.GValue.gint_type, "page-index", page_index)
    return image.autorot()


def _has_extra_channel(path: Path, page_index: int) -> bool:
    """Whether a TIFF's last channel is no alpha, but a saved selection or a scanner's infrared."""
    with suppress(SyntaxError, OSError), TiffImagePlugin.TiffImageFile(path) as file:
        file.seek(page_index)
        return file.tag_v2.get(TiffImagePlugin.EXTRASAMPLES) == (0,)
    return False


@contextmanager
def open_with_pillow(path: Path, formats: tuple[str, ...] = ()) -> Iterator[Image.Image]:
    """Read the header. Unlike `Image.open`, apply `MAX_PIXELS` in place of Pillow's lower limit."""
    Image.init()
    with path.open("rb") as file:
        prefix = file.read(16)
    for name in formats or PILLOW_FORMATS:
        factory: Callable[..., Any] = Image.OPEN[name][0]
        accept = Image.OPEN[name][1]
        if accept(prefix) is True if accept else path.suffix.lower() in PILLOW_FORMATS[name]:
            with factory(path) as image:
                check_pixel_count(*image.size)
                if name == "JPEG2000":
                    image.info |= read_jpeg2000_info(path)
                elif name == "PSD":
                    image.info |= _read_psd_info(image)
                yield image
            return
    raise UnidentifiedImageError


def _read_psd_info(image: Any) -> dict[str, bytes]:
    resources = {number: data for number, _, data in image.resources}
    if resources.get(PSD_VERSION_INFO, b"")[4:5] == b"\0":
        raise ImageError('this PSD has no merged image; save it with "Maximize Compatibility"')
    return {key: resources[number] for number, key in PSD_RESOURCES.items() if number in resources}


def is_deep_jpeg2000(image: Image.Image) -> bool:
    return image.format == "JPEG2000" and image.info.get("bit_depth", 8) > 8


def convert_pillow_to_vips(image: Image.Image, path: Path | None = None) -> pyvips.Image:
    """Decode `image`, which `open_with_pillow` opened if `path` is given."""
    check_pixel_count(*image.size)
    info = dict(image.info)
    if path and is_deep_jpeg2000(image) and not image.mode.startswith("I"):
        converted = to_vips(decode_deep_jpeg2000(path, info["bit_depth"]))
    else:
        image.load()
        # The fourth channel of a PSD may be a saved selection. Its colors are already on white.
        has_alpha = image.has_transparency_data and image.format != "PSD"
        if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
            image = ImageOps.exif_transpose(image)
        converted = to_vips(_copy_pixels(image, has_alpha))
    converted = converted.copy(interpretation="cmyk") if image.mode == "CMYK" else converted.copy()
    if dpi := info.get("dpi"):
        converted = converted.copy(xres=float(dpi[0]) / 25.4, yres=float(dpi[1]) / 25.4)
    for key, name in VIPS_FIELDS.items():
        if (blob := info.get(key)) and isinstance(blob, bytes):
            converted.set_type(pyvips.GValue.blob_type, name, blob)
    return converted


def _copy_pixels(image: Image.Image, has_alpha: bool) -> NDArray[Any]:
    """Copy in bands of rows, as converting the whole image makes three temporary copies."""
    mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * has_alpha

    def convert_rows(top: int, bottom: int) -> NDArray[Any]:
        band = image.crop((0, top, image.width, min(bottom, image.height)))
        if image.mode.startswith("I"):
            return np.asarray(band).clip(0, 65535).astype(np.uint16)
        return np.asarray(band if image.mode == "CMYK" else band.convert(mode))

    first_row = convert_rows(0, 1)
    pixels = np.empty((image.height, *first_row.shape[1:]), first_row.dtype)
    row_count = max(1, BAND // image.width)
    for top in range(0, image.height, row_count):
        pixels[top : top + row_count] = convert_rows(top, top + row_count)
    return pixels
