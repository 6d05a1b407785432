"""Pictures of any size: tiles, and the scale of training."""

import numpy as np
import pytest
import pyvips
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from unpaired import UserError, build_model, translate_files
from unpaired.data.images import read
from unpaired.inference.rescale import at_scale

from .helpers import narrow_model, paint, scenery

LEVEL = 2 / 255


@pytest.fixture(scope="module")
def unchanging():
    return build_model("cyclegan", preset="quick")


def test_past_one_pass_the_result_does_not_depend_on_the_tile(monkeypatch):
    for module in ("tiles", "translator"):
        monkeypatch.setattr(f"unpaired.inference.{module}.ONE_PASS", 100_000)
    model, image = narrow_model("dense-fusion", skip=True), scenery(600, 900)
    image[..., :400] = image[..., :400] / 4 + 0.5  # so that a tile's own statistics would be wrong
    first, *others = (model.translate(image, scale="native", tile=n) for n in (None, 300, 5000))
    assert all((first - other).abs().max() < 0.1 * LEVEL for other in others)
    assert 10 * torch.log10(4 / (first - model(image)).square().mean()) > 35


def test_a_generator_without_a_margin_is_not_tiled(monkeypatch):
    model = narrow_model("resnet")
    del model.generator().margin
    with pytest.raises(UserError, match="cannot work in tiles"):
        model.translate(scenery(64, 64), tile=32)
    monkeypatch.setattr("unpaired.inference.translator.UNTILED_PIXELS", 4000)
    with pytest.raises(UserError, match="use --scale trained"):
        model.translate(scenery(64, 64), scale="native")


@pytest.mark.parametrize("how", [{"scale": "nativ"}, {"tile": 0}, {"tiles": 64}])
def test_a_wrong_option_is_named(how, unchanging):
    with pytest.raises(UserError, match=next(iter(how))[:4]):
        unchanging.translate(scenery(32, 32), **how)


def test_by_default_the_generator_sees_a_large_picture_at_the_scale_of_training():
    model, seen = narrow_model("resnet"), []
    model.generator().register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].shape[2:]))
    assert model.translate(scenery(360, 720)).shape[2:] == (360, 720)
    model.translate(scenery(32, 64))
    assert seen == [(32, 64)] * 2


def test_a_change_of_colour_reaches_the_finest_detail():
    def recolour(x):
        return 0.8 * x.roll(1, dims=1) - 0.1

    image = scenery(400, 400).sign() * 0.6
    error = (at_scale(recolour, image, 50) - recolour(image)).abs().mean()
    assert error < 0.1 * (image - recolour(image)).abs().mean()


def test_the_strips_in_which_it_is_enlarged_leave_no_seams(monkeypatch):
    image = scenery(700, 450)
    in_strips = at_scale(lambda x: (3 * x).sin(), image, 100)
    monkeypatch.setattr("unpaired.inference.rescale.STRIP", 10_000)
    assert (in_strips - at_scale(lambda x: (3 * x).sin(), image, 100)).abs().max() < 0.1 * LEVEL


@given(
    height=st.integers(1, 400),
    width=st.integers(1, 400),
    dtype=st.sampled_from([np.uint8, np.uint16]),
    scale=st.sampled_from(["trained", "native"]),
    tile=st.sampled_from([None, 150]),
)
def test_a_model_that_changes_nothing_keeps_every_bit(
    unchanging, height, width, dtype, scale, tile
):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (height, width, 4), dtype)
    assert np.array_equal(unchanging.translate(pixels, scale=scale, tile=tile), pixels)


def test_a_pyramidal_bigtiff_keeps_its_depth_and_dpi(unchanging, tmp_path, monkeypatch):
    monkeypatch.setattr("unpaired.inference.folders.LARGE", 1000)
    pixels = np.random.default_rng(0).integers(0, 65535, (600, 700, 3), np.uint16)
    image = pyvips.Image.new_from_array(pixels, interpretation="rgb16").copy(xres=20, yres=20)
    image.tiffsave(tmp_path / "a.tif", pyramid=True, tile=True, bigtiff=True, compression="lzw")
    translate_files(unchanging, tmp_path / "a.tif", tmp_path / "out")
    result = read(tmp_path / "out" / "a.tif")
    assert np.array_equal(result.rgb, pixels)
    assert result.dots_per_mm == pytest.approx((20, 20))


def test_a_tiff_of_one_large_strip_with_a_channel_that_is_no_alpha_is_read(tmp_path):
    image = Image.new("RGBX", (4000, 3600), (10, 20, 30, 0))
    image.save(tmp_path / "a.tif", compression="tiff_adobe_deflate", strip_size=2**30)
    picture = read(tmp_path / "a.tif", short_side=36)
    assert picture.alpha is None and picture.rgb8[0, 0].tolist() == [10, 20, 30]


@pytest.mark.parametrize("format", ["png", "jpg", "tif", "webp"])
def test_an_input_with_a_profile_gives_an_output_with_srgbs(format, unchanging, tmp_path):
    wide = pyvips.Image.new_from_file(paint(tmp_path / "plain.png", colour=(40, 160, 60)))
    wide.icc_transform("p3", input_profile="srgb").write_to_file(tmp_path / "a.png")
    translate_files(unchanging, tmp_path / "a.png", tmp_path / "out", format=format)
    result = Image.open(tmp_path / "out" / f"a.{format}")
    profile = ImageCms.core.profile_frombytes(result.info["icc_profile"])
    assert "sRGB" in profile.profile_description
    assert np.abs(np.asarray(result, float) - wide.numpy()).mean() < 2


def test_what_cannot_be_written_or_read_is_found_before_any_work(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("unpaired.data.decoders.MAX_PIXELS", 100_000)
    model = narrow_model("resnet")
    model.generator().register_forward_hook(lambda *_: pytest.fail("it was translated"))
    files = [paint(tmp_path / f"{n}.png", size) for n, size in enumerate([(17_000, 2), (400, 400)])]
    failed = translate_files(model, files, tmp_path / "out", format="webp").failed
    assert "16,383" in failed[files[0]] and "past the limit" in failed[files[1]]
