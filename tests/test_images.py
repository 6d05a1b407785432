import io

import numpy as np
import pytest
import pyvips
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageCms, ImageOps

from unpaired.data.folders import find_images
from unpaired.data.images import ImageError, Picture, from_pil, read
from unpaired.data.writing import write

from .helpers import paint

RAMP = np.add.outer(np.arange(24) * 4, np.arange(32) * 4)
RGB = np.stack([RAMP, 255 - RAMP, RAMP[::-1] // 2], axis=2).astype(np.uint8)


def distance(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic", "tif", "bmp", "gif"])
def test_every_format_gives_the_picture_whatever_the_file_is_called(tmp_path, suffix):
    Image.fromarray(RGB).save(tmp_path / f"a.{suffix}", quality=95)
    assert distance(read(tmp_path / f"a.{suffix}").rgb, RGB) < 4
    misnamed = (tmp_path / f"a.{suffix}").rename(tmp_path / "山水 [1].JPG")
    assert distance(read(misnamed).rgb, RGB) < 4


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_once(tmp_path, orientation, suffix):
    stored = Image.fromarray(RGB)
    exif = stored.getexif()
    exif[0x0112] = orientation
    wanted = np.asarray(ImageOps.exif_transpose(stored))
    stored.save(tmp_path / f"a.{suffix}", exif=exif.tobytes(), quality=95)
    assert distance(read(tmp_path / f"a.{suffix}").rgb, wanted) < 4
    with Image.open(tmp_path / f"a.{suffix}") as image:
        assert distance(from_pil(image).rgb, wanted) < 4


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bit_grey_is_scaled_and_not_clipped(tmp_path, suffix):
    deep = (RAMP * 257 + 3).astype(np.uint16)
    Image.fromarray(deep).save(tmp_path / f"a.{suffix}")
    for picture in (read(tmp_path / f"a.{suffix}"), from_pil(Image.fromarray(deep))):
        assert (picture.rgb == deep[..., None]).all()
        assert (picture.rgb8 == RAMP[..., None]).all()


@pytest.mark.parametrize("mode", ["1", "L", "P"])
def test_grey_and_palette_become_rgb(tmp_path, mode):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / "a.png")
    for picture in (read(tmp_path / "a.png"), from_pil(image)):
        assert (picture.rgb == np.asarray(image.convert("RGB"))).all()
        assert picture.alpha is None


@pytest.mark.parametrize("mode", ["LA", "RGBA"])
def test_alpha_is_kept_apart_and_what_it_hides_is_white(tmp_path, mode):
    image = Image.fromarray(np.dstack([RGB, RAMP.astype(np.uint8)])).convert(mode)
    image.save(tmp_path / "a.png")
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    picture = read(tmp_path / "a.png")
    assert (picture.alpha[..., 0] == RAMP).all()
    assert distance(picture.rgb8, np.asarray(on_white)[..., :3]) < 0.5


def test_cmyk_inks_have_their_colours(tmp_path):
    inks = np.zeros((16, 48, 4), np.uint8)
    inks[:, :16, 0] = inks[:, 16:32, 3] = 255
    image = Image.frombytes("CMYK", (48, 16), inks.tobytes())
    image.save(tmp_path / "a.jpg")
    for picture in (read(tmp_path / "a.jpg"), from_pil(image)):
        cyan, black, paper = picture.rgb[8, 8::16].astype(int)
        assert cyan[0] < 60 and cyan[2] > 200
        assert black.max() < 60 and paper.min() > 245
        assert picture.alpha is None


def test_a_colour_profile_is_applied(tmp_path):
    wide = pyvips.Image.new_from_array(RGB, interpretation="srgb")
    wide.icc_transform("p3", input_profile="srgb").write_to_file(str(tmp_path / "p3.png"))
    with Image.open(tmp_path / "p3.png") as image:
        assert distance(np.asarray(image), RGB) > 5
        assert distance(from_pil(image).rgb, RGB) < 1
    assert distance(read(tmp_path / "p3.png").rgb, RGB) < 1


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "heic"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_file_that_is_cut_short_is_named(tmp_path, suffix, kept):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (96, 96, 3), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ImageError, match=f"cut.{suffix}"):
        read(path)


def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path, monkeypatch):
    monkeypatch.setattr("unpaired.data.decoders.MAX_PIXELS", 100_000)
    path = paint(tmp_path / "a.png", (400, 300))
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ImageError, match=r"400×300 is past the limit of 0\.1 megapixels"):
        read(path)


@given(width=st.integers(5, 900), height=st.integers(5, 900), side=st.integers(32, 150))
def test_scaling_never_squashes(tmp_path, width, height, side):
    shape = read(paint(tmp_path / "a.jpg", (width, height)), short_side=side).rgb.shape
    assert min(shape[:2]) == side
    assert shape[1] / shape[0] == pytest.approx(width / height, rel=0.03)


@given(
    pixels=arrays(
        st.sampled_from([np.uint8, np.uint16]),
        st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(3)),
    ),
    suffix=st.sampled_from([".png", ".tif"]),
)
def test_lossless_formats_keep_every_bit_and_the_dpi(tmp_path, pixels, suffix):
    write(Picture(pixels, dots_per_mm=(300 / 25.4, 300 / 25.4)), tmp_path / f"a{suffix}")
    picture = read(tmp_path / f"a{suffix}")
    assert np.array_equal(picture.rgb, pixels)
    assert picture.dots_per_mm[0] * 25.4 == pytest.approx(300, abs=0.1)


def test_real_files_in_many_encodings_agree_with_pillow(shared):
    folder = shared / "data" / "formats"
    names = find_images(folder)
    assert len(names) == 24
    for name in names:
        picture = read(folder / name)
        with Image.open(folder / name) as stored:
            image = ImageOps.exif_transpose(stored)
        if image.mode.startswith("I"):
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        rgba = image.convert("RGBA")
        if profile := image.info.get("icc_profile"):
            profile = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            rgba = ImageCms.profileToProfile(rgba, profile, ImageCms.createProfile("sRGB"))
        on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), rgba)
        # Pillow converts CMYK without a press profile.
        tolerance = 40 if image.mode == "CMYK" else 1.5
        assert distance(picture.rgb8, np.asarray(on_white)[..., :3]) < tolerance, name
        assert (picture.alpha is not None) == image.has_transparency_data, name


def test_dpi_is_read_from_any_format_and_an_opaque_alpha_fits_in_a_jpeg(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.bmp", dpi=(300, 300))
    Image.fromarray(RGB).convert("RGBA").save(tmp_path / "a.tif")
    for name, dpi in {"a.bmp": 300, "a.tif": 72}.items():
        write(read(tmp_path / name), tmp_path / "out.jpg")
        assert Image.open(tmp_path / "out.jpg").info["dpi"] == pytest.approx((dpi, dpi), abs=1)
