"""An output keeps the author, copyright and description, and no position or thumbnail."""

import io
import struct
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps, IptcImagePlugin, PngImagePlugin

from unpaired import build_model, translate_files
from unpaired.data.images import read
from unpaired.data.writing import write
from unpaired.data.xmp import NAMESPACES, build_xmp

from .test_images import RGB, distance

Tag, IFD = ExifTags.Base, ExifTags.IFD
FORMATS = ["jpg", "png", "webp", "tif"]
TEXT_TAGS = {Tag.Artist: "José 山", Tag.Copyright: "© 2020 (J)", Tag.ImageDescription: "A lake"}
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
 xmlns:d="http://purl.org/dc/elements/1.1/" xmlns:e="http://ns.adobe.com/exif/1.0/"
 xmlns:t="http://ns.adobe.com/tiff/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmlns:drone="http://www.dji.com/drone-dji/1.0/" xmlns:p="http://ns.adobe.com/photoshop/1.0/"
 e:GPSLatitude="PRIVATE" drone:Latitude="PRIVATE" t:Orientation="6" p:Credit="A &amp; B">
<d:creator e:GPSLongitude="PRIVATE"><rdf:Seq><rdf:li>Zoë</rdf:li></rdf:Seq></d:creator>
<xmp:Thumbnails>PRIVATE</xmp:Thumbnails><e:GPSLongitude>PRIVATE</e:GPSLongitude>
</rdf:Description></rdf:RDF></x:xmpmeta>""".encode()


@pytest.fixture(scope="module")
def identity_model():
    return build_model("cyclegan", preset="quick")


def make_exif():
    exif = Image.Exif()
    exif.update({tag: text.encode() for tag, text in TEXT_TAGS.items()} | {Tag.Orientation: 6})
    exif[IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "PRIVATE", 2: (48.0, 51.0, 30.0)}
    exif[IFD.Exif] = {Tag.MakerNote: b"PRIVATE", Tag.DateTimeOriginal: "2020:01:02 03:04:05"}
    return exif.tobytes()


def get_xmp_text(packet, name):
    return "".join(ElementTree.fromstring(packet).find(f".//{name}", NAMESPACES).itertext())


def translate_to(model, path, suffix):
    return translate_files(model, path, path.parent / "out", format=suffix).written[path]


@pytest.mark.parametrize(
    ("input_suffix", "output_suffix"),
    [*((x, "jpg") for x in [*FORMATS, "heic", "avif"]), *(("jpg", x) for x in FORMATS[1:])],
)
def test_exif_and_xmp_are_filtered(input_suffix, output_suffix, identity_model, tmp_path):
    options = {"exif": make_exif(), "xmp": XMP, "quality": 95}
    if input_suffix == "png":
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add_itxt("XML:com.adobe.xmp", XMP)
    elif input_suffix == "tif":
        (exif := Image.Exif()).load(make_exif())
        exif.update({tag: text.encode() for tag, text in TEXT_TAGS.items()} | {Tag.XMLPacket: XMP})
        options = {"exif": exif}
    elif input_suffix == "avif":  # its encoder rewrites EXIF that has an orientation, as ASCII
        (exif := Image.Exif()).load(make_exif())
        exif.update({tag: text.encode() for tag, text in TEXT_TAGS.items()})
        options["exif"] = exif
    Image.fromarray(RGB).save(path := tmp_path / f"a.{input_suffix}", **options)
    assert b"PRIVATE" in path.read_bytes()
    output_path = translate_to(identity_model, path, output_suffix)
    with Image.open(output_path) as output:
        exif, xmp = output.getexif(), output.info["xmp"]
        assert {tag: exif[tag].encode("latin-1").decode() for tag in TEXT_TAGS} == TEXT_TAGS
        assert {**exif, **exif.get_ifd(IFD.Exif)}[Tag.DateTimeOriginal] == "2020:01:02 03:04:05"
        assert IFD.GPSInfo not in exif
        assert distance(np.asarray(ImageOps.exif_transpose(output)), np.rot90(RGB, -1)) < 4
    assert get_xmp_text(xmp, "dc:creator") == "Zoë"
    assert get_xmp_text(xmp, "photoshop:Credit") == "A & B"
    assert b"PRIVATE" not in output_path.read_bytes() + xmp and b"Orientation" not in xmp


@pytest.mark.parametrize("suffix", FORMATS)
def test_iptc_is_filtered_and_copied_to_xmp(suffix, identity_model, tmp_path):
    datasets = {80: "Zoë".encode("cp1252"), 92: b"PRIVATE", 116: "© 山".encode(), 202: b"PRIVATE"}
    iptc = b"".join(struct.pack(">BBBH", 28, 2, n, len(x)) + x for n, x in datasets.items())
    resources = {1036: b"PRIVATE thumbnail.", 1028: iptc}
    segment = b"Photoshop 3.0\0" + b"".join(
        struct.pack(">4sHHI", b"8BIM", n, 0, len(x)) + x for n, x in resources.items()
    )
    extra = b"\xff\xed" + struct.pack(">H", len(segment) + 2) + segment
    Image.fromarray(RGB).save(path := tmp_path / "a.jpg", extra=extra)
    output_path = translate_to(identity_model, path, suffix)
    assert b"PRIVATE" not in output_path.read_bytes()
    with Image.open(output_path) as output:
        assert get_xmp_text(output.info["xmp"], "dc:rights") == "© 山"
        if suffix in ("jpg", "tif"):
            assert IptcImagePlugin.getiptcinfo(output)[2, 80] == "Zoë".encode()
            assert read(output_path).metadata.iptc == read(path).metadata.iptc


def test_the_exif_thumbnail_is_omitted(tmp_path):
    Image.fromarray(RGB[::4, ::4]).save(thumbnail := io.BytesIO(), "JPEG")
    first_ifd = struct.pack("<HHHI4sI", 1, Tag.Artist, 2, 4, b"Ann", 26)
    second_ifd = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 56, 514, 4, 1, thumbnail.tell(), 0)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + first_ifd + second_ifd + thumbnail.getvalue()
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif)
    write(read(tmp_path / "a.jpg"), tmp_path / "b.jpg")
    assert Image.open(tmp_path / "b.jpg").getexif()[Tag.Artist] == "Ann"
    assert (tmp_path / "b.jpg").read_bytes().count(b"\xff\xd8\xff") == 1


def test_png_text_is_kept_and_copied_to_xmp(tmp_path):
    (text := PngImagePlugin.PngInfo()).add_text("Author", "<Zoë>")
    Image.fromarray(RGB).save(tmp_path / "a.png", pnginfo=text)
    write(read(tmp_path / "a.png"), tmp_path / "b.png")
    info = Image.open(tmp_path / "b.png").info
    assert info["Author"] == get_xmp_text(info["xmp"], "dc:creator") == "<Zoë>"
    assert read(tmp_path / "b.png").metadata.png_text == {"Author": "<Zoë>"}


def test_png_metadata_after_the_pixels_is_kept(tmp_path):
    """ImageMagick writes its text and EXIF chunks there."""
    Image.fromarray(RGB).save(path := tmp_path / "a.png")
    data = path.read_bytes()
    with path.open("wb") as file:
        file.write(data[:-12])
        PngImagePlugin.putchunk(file, b"tEXt", b"Title\0Lake")
        PngImagePlugin.putchunk(file, b"iTXt", b"XML:com.adobe.xmp", bytes(5), XMP)
        PngImagePlugin.putchunk(file, b"eXIf", make_exif()[6:])
        file.write(data[-12:])
    write(read(path), output_path := tmp_path / "b.png")
    with Image.open(output_path) as output:
        assert output.info["Title"] == "Lake"
        assert get_xmp_text(output.info["xmp"], "dc:creator") == "Zoë"
        assert output.getexif()[Tag.ImageDescription] == "A lake"
    assert b"PRIVATE" not in output_path.read_bytes()


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@given(length=st.integers(1, 300), noise=st.binary(max_size=12))
def test_malformed_metadata_does_not_fail_the_image(length, noise, tmp_path):
    exif = make_exif()[: 6 + length] + noise
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif, xmp=XMP[:length] + noise, quality=95)
    write(read(tmp_path / "a.jpg"), tmp_path / "b.tif")
    assert read(tmp_path / "b.tif").rgb.size == RGB.size


@given(text=st.text(st.characters(min_codepoint=32, max_codepoint=0xD7FF), min_size=1))
def test_text_round_trips_through_xmp(text):
    packet = build_xmp(b"", {"dc:rights": [text + "\0"]})
    assert get_xmp_text(build_xmp(packet, {}), "dc:rights") == text
