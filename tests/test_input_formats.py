"""Every input image is translated whole, or refused with the cause."""

import struct

import cv2
import numpy as np
import pytest
import pyvips
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from unpaired import build_model, memory, translate_files
from unpaired.data.folders import Folders, find_images
from unpaired.data.images import ImageError, from_pil, read
from unpaired.data.record import record_of, recorded
from unpaired.data.scans import scaled
from unpaired.data.split import Domain
from unpaired.inference import inputs

from .helpers import cli, paint
from .test_images import RGB, distance

NOISE = np.random.default_rng(0).integers(0, 255, (96, 128, 3), np.uint8)
END_OF_IMAGE = b"\xff\xd9"


@pytest.fixture(scope="module")
def identity_model():
    return build_model("cyclegan", preset="quick")


def write_psd(path, pixels, bit_depth=8, resources=b""):
    height, width, channel_count = pixels.shape
    header = struct.pack(">4sH6xHIIHH", b"8BPS", 1, channel_count, height, width, bit_depth, 3)
    sections = struct.pack(">II", 0, len(resources)) + resources + struct.pack(">IH", 0, 0)
    path.write_bytes(header + sections + pixels.transpose(2, 0, 1).tobytes())
    return path


def write_nclx(path, pixels, primaries, transfer):
    """Neither encoder converts the pixels, so the file differs only in its description."""
    Image.fromarray(pixels).save(path, quality=100, chroma=444, subsampling="4:4:4")
    before, marker, after = path.read_bytes().partition(b"colrnclx")
    path.write_bytes(before + marker + struct.pack(">HH", primaries, transfer) + after[4:])
    return path


@pytest.mark.parametrize("suffix", ["gif", "webp", "png", "tif", "avif", "heic"])
def test_several_frames_are_refused_with_the_count_and_train_as_the_first(
    suffix, trained, identity_model, tmp_path, capsys
):
    first, *others = (Image.fromarray(x) for x in (RGB, RGB[::-1], 255 - RGB))
    first.save(path := tmp_path / f"a.{suffix}", save_all=True, append_images=others, quality=95)
    result = cli(capsys, "translate", trained.path, path, "--out", tmp_path / "out")
    assert result.status == 1 and f"a.{suffix}: it has 3 frames or pages" in result.err
    assert not list(tmp_path.glob("out/a.*"))
    with pytest.raises(ImageError, match="3 frames"):
        identity_model.translate(path)
    assert distance(scaled(path, len(RGB)), RGB) < 4


@pytest.mark.parametrize("is_flagged", [True, False])
@pytest.mark.parametrize("divisors", [(4, 1), (1, 2, 4)])
def test_a_tiff_thumbnail_or_pyramid_gives_the_full_image(
    divisors, is_flagged, identity_model, tmp_path
):
    image = Image.open(paint(tmp_path / "source.png", (131, 97)))
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        for divisor in divisors:
            pixels = np.asarray(image.resize((131 // divisor, 97 // divisor)))
            file.write(pixels, subfiletype=int(is_flagged and divisor > 1))
    output = translate_files(identity_model, path, tmp_path / "out").written[path]
    assert np.array_equal(read(output).rgb, image)


def test_a_tiff_image_in_a_subifd_and_an_mpo_are_single_images(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(NOISE[::8, ::8], subfiletype=1, subifds=1)
        file.write(NOISE)
    Image.fromarray(NOISE).save(
        tmp_path / "a.jpg", "MPO", save_all=True, append_images=[Image.fromarray(RGB)]
    )
    assert inputs.check_input_file(tmp_path / "a.jpg") == (128, 96)
    assert np.array_equal(inputs.picture_of(tmp_path / "a.tif").rgb, NOISE)


def test_a_smaller_tiff_page_with_other_content_is_a_page(tmp_path):
    first = Image.open(paint(tmp_path / "1.png", (128, 96), seed=1))
    second = Image.open(paint(tmp_path / "2.png", (64, 48), seed=2))
    first.save(tmp_path / "a.tif", save_all=True, append_images=[second])
    with pytest.raises(ImageError, match="2 frames or pages"):
        inputs.check_input_file(tmp_path / "a.tif")


@pytest.mark.parametrize("suffix", ["jp2", "j2k", "ppm", "qoi", "pcx", "dds", "sgi", "tga", "psd"])
def test_pillow_formats_are_found_and_read_exactly(suffix, identity_model, tmp_path):
    (directory := tmp_path / "in").mkdir()
    if suffix == "psd":  # with a saved selection, which is not transparency
        write_psd(directory / "a.psd", np.dstack([RGB, RGB[..., 0]]))
    else:
        Image.fromarray(RGB).save(directory / f"a.{suffix}")
    assert find_images(directory) == [f"a.{suffix}"]
    translate_files(identity_model, directory, tmp_path / "out")
    assert np.array_equal(Image.open(tmp_path / "out" / "a.png"), RGB)


def test_jpeg_2000_keeps_16_bits_and_applies_its_profile(tmp_path):
    pixels = NOISE.astype(np.uint16) * 257
    pixels[0] = 65535
    options = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000]
    cv2.imwrite(path := tmp_path / "a.jp2", pixels[..., ::-1], options)
    assert np.array_equal(read(path).rgb, pixels)

    wide = pyvips.Image.new_from_array(RGB, interpretation="srgb")
    wide = wide.icc_transform("p3", input_profile="srgb")
    Image.fromarray(wide.numpy()).save(path)
    data, profile = bytearray(path.read_bytes()), wide.get("icc-profile-data")
    header, color = data.find(b"jp2h") - 4, data.find(b"colr") - 4
    data[color : color + 15] = struct.pack(">I4sBH", 11 + len(profile), b"colr", 2, 0) + profile
    struct.pack_into(">I", data, header, int.from_bytes(data[header:][:4]) + len(profile) - 4)
    path.write_bytes(data)
    assert distance(read(path).rgb, RGB) < 1


def test_jpeg_2000_with_megabytes_of_metadata_is_read(tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / "a.jp2")
    data, box = path.read_bytes(), struct.pack(">I4s", 8 + 2**21, b"xml ") + b" " * 2**21
    offset = data.index(b"jp2c") - 4
    path.write_bytes(data[:offset] + box + data[offset:])
    assert np.array_equal(read(path).rgb, RGB)


def test_an_unsupported_format_is_named_and_not_called_damaged(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.pdf")
    Image.fromarray(RGB).save(tmp_path / "a.NEF", "TIFF")
    (tmp_path / "misnamed.jpg").write_bytes(b"\xff\x0a" + bytes(50))
    (tmp_path / "a.txt").write_text("text")
    write_psd(tmp_path / "deep.psd", RGB.astype(">u2"), bit_depth=16)
    write_psd(tmp_path / "layers.psd", RGB, resources=b"8BIM\x04\x21\0\0\0\0\0\6\0\0\0\1\0\0")
    expected = {
        "a.pdf": "PDF",
        "a.NEF": "camera raw",
        "misnamed.jpg": "JPEG XL",
        "a.txt": "not an image",
        "deep.psd": "PSD above 8 bits",
        "layers.psd": "no merged image",
    }
    for name, cause in expected.items():
        with pytest.raises(ImageError, match=cause) as error:
            read(tmp_path / name)
        assert "damaged" not in str(error.value).removeprefix(str(tmp_path))


@given(
    fraction=st.sampled_from([0.3, 0.66, 0.98]),
    options=st.sampled_from(
        [{}, {"subsampling": 0}, {"progressive": True}, {"restart_marker_rows": 1}]
    ),
    has_header_defect=st.booleans(),
    short_side=st.sampled_from([None, 16]),
)
def test_a_jpeg_closed_early_is_refused_and_a_header_defect_is_not(
    fraction, options, has_header_defect, short_side, tmp_path
):
    Image.fromarray(NOISE).save(path := tmp_path / "a.jpg", **options)
    expected, data = read(path, short_side=short_side).rgb, path.read_bytes()
    data = data[:20] + b"\1\2" * has_header_defect + data[20:]
    path.write_bytes(data + b"trailer")
    assert np.array_equal(read(path, short_side=short_side).rgb, expected)
    path.write_bytes(data[: int(fraction * len(data))] + END_OF_IMAGE)
    with pytest.raises(ImageError, match=r"a\.jpg: damaged"):
        read(path, short_side=short_side)


def test_a_bmp_is_held_to_our_pixel_limit_and_not_to_pillows(tmp_path, monkeypatch):
    Image.fromarray(NOISE).save(path := tmp_path / "a.bmp")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2000)
    monkeypatch.setattr("unpaired.data.decoders.BAND", 1000)
    assert np.array_equal(read(path).rgb, NOISE)
    monkeypatch.setattr("unpaired.data.decoders.MAX_PIXELS", 10_000)
    with pytest.raises(ImageError, match="128×96 is past the limit"):
        read(path)


@pytest.mark.parametrize("suffix", ["heic", "avif"])
def test_nclx_display_p3_is_converted_to_srgb(suffix, tmp_path):
    image = pyvips.Image.new_from_array(RGB, interpretation="srgb")
    wide = image.icc_transform("p3", input_profile="srgb").numpy()
    picture = read(write_nclx(tmp_path / f"a.{suffix}", wide, primaries=12, transfer=13))
    assert distance(wide, RGB) > 5 and distance(picture.rgb, RGB) < 1.5 and picture.profiled
    if suffix == "heic":
        assert np.array_equal(from_pil(Image.open(tmp_path / "a.heic")).rgb, picture.rgb)


@pytest.mark.parametrize(("transfer", "gray_card", "white"), [(16, 0.38, 0.58), (18, 0.38, 0.75)])
def test_hdr_reference_levels_are_tone_mapped(transfer, gray_card, white, tmp_path):
    """The signal levels are those of ITU-R BT.2408, in which a gray card has 26 of 203 nits."""
    levels = np.repeat(np.round(np.array([0, gray_card, white, 1]) * 255), 16)
    pixels = np.broadcast_to(levels[None, :, None], (16, 64, 3)).astype(np.uint8)
    picture = read(write_nclx(tmp_path / "a.heic", pixels, primaries=9, transfer=transfer))
    assert picture.rgb[8, 8::16, 1].tolist() == pytest.approx([0, 100, 240, 254], abs=3)


def test_a_run_without_a_decoder_version_keeps_its_pixels(tmp_path, monkeypatch):
    monkeypatch.setattr("unpaired.data.scans.LARGE", 1)  # both versions share the cache directory
    monkeypatch.setattr("unpaired.data.scans.SMALLEST_COPY", 1)
    with tifffile.TiffWriter(tiff := tmp_path / "a.tif") as file:
        file.write(RGB, subfiletype=1)
        file.write(NOISE)
    heic = write_nclx(tmp_path / "a.heic", RGB, primaries=12, transfer=13)
    Image.fromarray(NOISE).save(jpeg := tmp_path / "a.jpg")
    jpeg.write_bytes(jpeg.read_bytes()[:3000] + END_OF_IMAGE)
    paths, directories = [tiff, heic, jpeg], Folders(tmp_path)
    record = record_of(Domain(directories, paths, [], marks=dict.fromkeys(paths)))
    for path in recorded(directories, record).train[:2]:
        assert distance(scaled(path, 24), RGB) > 5
    del record["decoder_version"]
    *version_1_paths, version_1_jpeg = recorded(directories, record).train
    for path in version_1_paths:
        assert distance(scaled(path, 24), RGB) < 1
    assert (scaled(version_1_jpeg, 96)[-1] == 128).all()


def test_an_image_that_exceeds_the_memory_is_refused_from_its_header(
    identity_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(inputs, "get_available_memory", lambda: 2 * 10**9)
    Image.fromarray(RGB).save(path := tmp_path / "a.bmp")
    data = bytearray(path.read_bytes())
    struct.pack_into("<II", data, 18, 18_000, 18_000)
    path.write_bytes(data)
    failed = translate_files(identity_model, path, tmp_path / "out").failed
    assert "requires 3.4 GB of memory, and 2.0 GB is available" in failed[path]


@pytest.mark.parametrize(
    ("membership", "limit_path"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/memory.limit_in_bytes")],
)
def test_available_memory_is_within_the_cgroup_limit(membership, limit_path, tmp_path, monkeypatch):
    files = {
        "meminfo": "MemAvailable:  9000 kB\nSwapFree: 1000 kB\n",
        "self/status": "RssAnon:\t 1000 kB\n",
        "self/cgroup": membership,
        limit_path: "max",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "PROC", tmp_path)
    monkeypatch.setattr(memory, "CGROUP", tmp_path)
    assert memory.get_available_memory() == 10_000 * 1024
    (tmp_path / limit_path).write_text(f"{5000 * 1024}\n")
    assert memory.get_available_memory() == 4000 * 1024
