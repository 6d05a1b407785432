"""The author, copyright, description and capture time that an output inherits from its input.

Fields are copied from an allowlist into new EXIF, XMP and IPTC blocks. GPS positions, maker notes,
thumbnails and the orientation are therefore never copied, wherever the input stores them.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyvips
import tifffile
from PIL import ExifTags, Image, PngImagePlugin

from .decoders import PILLOW_ERRORS, get_field, get_loader_name
from .xmp import build_xmp

Tag = ExifTags.Base
TEXT_TAGS = (Tag.Artist, Tag.Copyright, Tag.ImageDescription)
WINDOWS_TAGS = (Tag.XPAuthor, Tag.XPTitle, Tag.XPSubject, Tag.XPComment, Tag.XPKeywords)  # UTF-16
CAPTURE_TAGS = (Tag.DateTimeOriginal, Tag.OffsetTimeOriginal)
PNG_KEYWORDS = {
    "Author": "dc:creator",
    "Copyright": "dc:rights",
    "Description": "dc:description",
    "Title": "dc:title",
}
PNG_METADATA_CHUNKS = (b"tEXt", b"zTXt", b"iTXt", b"eXIf")
PNG_SIGNATURE_BYTES = 8
IPTC_DATASETS = {  # of record 2, with the equivalent XMP properties
    5: "dc:title",
    25: "dc:subject",
    80: "dc:creator",
    85: "photoshop:AuthorsPosition",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: "dc:description",
    122: "photoshop:CaptionWriter",
}
IPTC_HEADER = b"\x1c\x01\x5a\0\x03\x1b%G" + b"\x1c\x02\0\0\x02\0\x04"  # UTF-8, record version 4
PHOTOSHOP_IPTC_RESOURCE = b"8BIM\x04\x04"


@dataclass(frozen=True)
class Metadata:
    exif_tags: dict[int, bytes] = field(default_factory=dict)
    xmp: bytes = b""
    iptc: bytes = b""
    """IIM datasets. PNG and WebP cannot hold them, so `xmp` has their values too."""
    png_text: dict[str, str] = field(default_factory=dict)

    def encode_exif(self) -> bytes:
        exif = Image.Exif()
        for tag, value in self.exif_tags.items():
            if tag in CAPTURE_TAGS:
                exif.get_ifd(ExifTags.IFD.Exif)[tag] = value.decode("latin-1")
            else:
                exif[tag] = value
        return exif.tobytes()

    def encode_png_chunks(self) -> bytes:
        """Return `iTXt` chunks. libvips would write UTF-8 into chunk types that mean Latin-1."""
        stream, texts = io.BytesIO(), {**self.png_text, "XML:com.adobe.xmp": self.xmp.decode()}
        for keyword, text in texts.items():
            if text:
                PngImagePlugin.putchunk(stream, b"iTXt", keyword.encode(), bytes(5), text.encode())
        return stream.getvalue()

    def attach_to(self, image: pyvips.Image) -> None:
        """Set the fields that the JPEG, PNG and WebP encoders of libvips write."""
        resource = PHOTOSHOP_IPTC_RESOURCE + struct.pack(">HI", 0, len(self.iptc)) + self.iptc
        blobs = {
            "exif-data": self.exif_tags and self.encode_exif(),
            "xmp-data": self.xmp,
            "iptc-data": self.iptc and b"Photoshop 3.0\0" + resource + bytes(len(self.iptc) % 2),
        }
        for name, blob in blobs.items():
            if blob:
                image.set_type(pyvips.GValue.blob_type, name, blob)

    def list_tiff_tags(self) -> list[tuple[int, str, int, bytes, bool]]:
        """Return the `extratags` of `tifffile.imwrite`."""
        values = {**self.exif_tags, Tag.XMLPacket: self.xmp, Tag.IPTCNAA: self.iptc}
        return [
            (int(tag), "s" if tag in (*TEXT_TAGS, *CAPTURE_TAGS) else "B", len(value), value, True)
            for tag, value in values.items()
            if value
        ]


def extract_metadata(image: pyvips.Image, path: Path) -> Metadata:
    """Filter the metadata of `image`, decoded from `path`. Malformed blocks are omitted."""
    names = image.get_fields()
    exif, xmp, iptc = (
        image.get(name) if name in names else b"" for name in ("exif-data", "xmp-data", "iptc-data")
    )
    png_info = _read_png_info(path) if get_loader_name(image) == "png" else {}
    exif, xmp = png_info.get("exif", exif), png_info.get("xmp", xmp)
    is_tiff, page_index = get_loader_name(image) == "tiff", get_field(image, "page-index", 0)
    exif_tags = _filter_exif(_read_tiff_tags(path, page_index) if is_tiff else _parse_exif(exif))
    datasets = list(_parse_iptc(iptc))
    properties: dict[str, list[str]] = {}
    for number, text in datasets:
        properties.setdefault(IPTC_DATASETS[number], []).append(text)
    png_text = {key: str(png_info[key]) for key in PNG_KEYWORDS if key in png_info}
    for keyword, text in png_text.items():
        properties.setdefault(PNG_KEYWORDS[keyword], [text])
    return Metadata(exif_tags, build_xmp(xmp, properties), _encode_iptc(datasets), png_text)


def _read_png_info(path: Path) -> dict[Any, Any]:
    """Return Pillow's `info`. libvips omits chunks after the pixels, and garbles Latin-1 text."""
    with path.open("rb") as file:
        file.seek(PNG_SIGNATURE_BYTES)
        stream = PngImagePlugin.PngStream(file)
        with suppress(*PILLOW_ERRORS):
            while (chunk := stream.read())[0] != b"IEND":
                chunk_type, offset, length = chunk
                if chunk_type in PNG_METADATA_CHUNKS:
                    stream.call(*chunk)
                file.seek(offset + length + 4)  # past the CRC
    # Pillow also stores the text of a chunk with the keyword "xmp" or "exif" under that key.
    return {k: v for k, v in stream.im_info.items() if k in PNG_KEYWORDS or isinstance(v, bytes)}


def _read_tiff_tags(path: Path, page_index: int) -> dict[int, Any]:
    """Return the tags of the first page, overridden by those of page `page_index`."""
    values: dict[int, Any] = {}
    with suppress(ValueError, IndexError), tifffile.TiffFile(path) as file:
        for index in (0, page_index):
            tags = file.pages[index].aspage().tags
            exif = tags.valueof("ExifTag", {})
            values |= {tag: exif[tag.name] for tag in CAPTURE_TAGS if tag.name in exif}
            for code in (*TEXT_TAGS, *WINDOWS_TAGS, *CAPTURE_TAGS):
                if tag := tags.get(code):  # `tag.value` is decoded, which is not reversible
                    file.filehandle.seek(tag.valueoffset)
                    values[code] = file.filehandle.read(tag.valuebytecount)
        if file.pages.first.is_shaped or file.flags & {"imagej", "ome", "svs"}:
            values.pop(Tag.ImageDescription, None)  # it describes the layout of the input's pixels
    return values


def _parse_exif(block: bytes) -> dict[int, Any]:
    exif, values = Image.Exif(), {}
    with suppress(SyntaxError, ValueError, OSError, TypeError, struct.error):
        exif.load(block)
        values = {tag: exif.get(tag) for tag in (*TEXT_TAGS, *WINDOWS_TAGS, *CAPTURE_TAGS)}
        capture = exif.get_ifd(ExifTags.IFD.Exif)
        values |= {tag: capture[tag] for tag in CAPTURE_TAGS if tag in capture}
    return {int(tag): value for tag, value in values.items()}


def _filter_exif(values: dict[int, Any]) -> dict[int, bytes]:
    """Keep the stored bytes, since EXIF does not declare an encoding. Pillow decodes as Latin-1."""
    tags = {}
    for tag, value in values.items():
        data = value.encode("latin-1", "replace") if isinstance(value, str) else value
        if isinstance(data, bytes) and data.strip(b"\0 "):
            tags[int(tag)] = data if tag in WINDOWS_TAGS else data.rstrip(b"\0")
    return tags


def _parse_iptc(block: bytes) -> Iterator[tuple[int, str]]:
    """Yield the allowed datasets of bare IIM data, or of Photoshop resources that contain it."""
    offset = 0
    if not block.startswith(b"\x1c") and (start := block.find(PHOTOSHOP_IPTC_RESOURCE)) >= 0:
        name_length = int.from_bytes(block[start + 6 : start + 7])
        offset = start + 6 + (name_length + 2) // 2 * 2 + 4
    while block[offset : offset + 1] == b"\x1c" and offset + 5 <= len(block):
        _, record, number, length = struct.unpack_from(">BBBH", block, offset)
        data, offset = block[offset + 5 : offset + 5 + length], offset + 5 + length
        if record == 2 and number in IPTC_DATASETS and length < 2**15:
            try:
                yield number, data.decode()
            except UnicodeDecodeError:
                yield number, data.decode("cp1252", "replace")


def _encode_iptc(datasets: list[tuple[int, str]]) -> bytes:
    encoded = [(number, text.encode()[: 2**15 - 1]) for number, text in datasets]
    body = b"".join(struct.pack(">BBBH", 0x1C, 2, n, len(data)) + data for n, data in encoded)
    return body and IPTC_HEADER + body
