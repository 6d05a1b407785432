import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from unpaired import UserError, build_model, load, translate_files
from unpaired.data.images import read
from unpaired.inference.input_files import collect_input_files
from unpaired.inference.outputs import plan_outputs

from .helpers import cli, images, paint


@pytest.fixture(scope="module")
def model(trained):
    return load(trained.path, device="cpu", precision="float32")


def test_an_untrained_model_is_a_module_that_translates():
    model, batch = build_model("dlpgan"), images(2)
    assert isinstance(model, torch.nn.Module)
    there, back = model.translate(batch), model.translate(batch, reverse=True)
    assert there.shape == back.shape == batch.shape
    assert not torch.equal(there, back)
    assert model.training
    assert model(batch).requires_grad


def test_paths_pillow_images_arrays_and_tensors_agree(model, tmp_path):
    path = paint(tmp_path / "a.png", (37, 22))
    array = np.asarray(Image.open(path))
    wanted = np.asarray(model.translate(str(path)))
    assert wanted.shape == array.shape
    assert np.array_equal(model.translate(Image.open(path)), wanted)
    assert np.array_equal(model.translate(array), wanted)
    assert np.abs(model.translate(array / 255) * 255 - wanted).max() < 0.51
    tensor = model.translate(torch.tensor(array).permute(2, 0, 1) / 127.5 - 1)
    assert np.abs((tensor.permute(1, 2, 0).numpy() + 1) * 127.5 - wanted).max() < 0.51


@pytest.mark.parametrize(
    "wrong", [torch.zeros(8, 8, 3), torch.zeros(3, 8, 8).byte(), np.full((8, 8, 3), 200.0), [1]]
)
def test_what_is_no_image_is_explained(model, wrong):
    with pytest.raises(UserError, match="translate"):
        model.translate(wrong)


def test_sizes_alpha_depth_and_folders_are_kept(trained, tmp_path, capsys):
    inputs, out = tmp_path / "in", tmp_path / "out"
    sizes = {
        "dot.png": (1, 1),
        "a/b/strip.JPG": (37, 1001),
        "a/山 水.webp": (50, 3),
        "c.bmp": (9, 9),
    }
    for name, size in sizes.items():
        paint(inputs / name, size)
    rgba = np.random.default_rng(0).integers(0, 256, (10, 20, 4), np.uint8)
    Image.fromarray(rgba).save(inputs / "clear.png")
    Image.fromarray(rgba[..., 0].astype(np.uint16) * 257).save(inputs / "deep.tif")
    result = cli(capsys, "translate", trained.path, inputs, "--out", out)
    assert (result.status, len(result.out.splitlines())) == (0, 6)
    for name, size in sizes.items():
        assert Image.open(out / name.replace("bmp", "png")).size == size
    assert np.array_equal(np.asarray(Image.open(out / "clear.png"))[..., 3], rgba[..., 3])
    assert (read(out / "deep.tif").rgb % 257).any()


def test_a_bad_file_is_named_and_the_rest_are_done(trained, tmp_path, capsys):
    paint(tmp_path / "in" / "good.png")
    (tmp_path / "in" / "bad.png").write_text("no picture")
    Image.new("RGBA", (4, 4)).save(tmp_path / "in" / "clear.png")
    Image.new("1", (70_000, 1)).save(tmp_path / "in" / "long.png")
    flags = ["--out", tmp_path / "out", "--format", "jpg"]
    result = cli(capsys, "translate", trained.model, tmp_path / "in", *flags)
    assert result.status == 1
    assert all(word in result.err for word in ("bad.png", "transparency", "only 65,500 a side"))
    assert [path.name for path in (tmp_path / "out").glob("*.jpg")] == ["good.jpg"]


def test_an_input_is_never_written_over(model, tmp_path):
    original = paint(tmp_path / "in" / "a.png").read_bytes()
    paint(tmp_path / "in" / "sub" / "a.png")
    (tmp_path / "link").symlink_to(tmp_path / "in")
    for out in ("in", "link", "in/sub", "in/sub/..", "in/new/.."):
        with pytest.raises(UserError, match="among the inputs"):
            translate_files(model, tmp_path / "in", tmp_path / out, overwrite=True)
    assert (tmp_path / "in" / "a.png").read_bytes() == original


@given(
    names=st.sets(
        st.tuples(
            st.sampled_from(["x", "y", "z/x"]),
            st.sampled_from(["a", "A", "a-2", "a.jpg", "b"]),
            st.sampled_from([".png", ".jpg", ".heic"]),
        ),
        min_size=1,
    ),
    format=st.sampled_from([None, "png"]),
    by_folder=st.booleans(),
)
def test_no_two_inputs_share_an_output(tmp_path_factory, names, format, by_folder):
    root = tmp_path_factory.mktemp("names")
    files = [root / folder / (stem + suffix) for folder, stem, suffix in sorted(names)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    inputs = collect_input_files(sorted({f.parent for f in files}) if by_folder else files)
    plan = plan_outputs(inputs.relative_names, root / "o", format)
    assert len({str(output).lower() for output in plan.values()}) == len(plan)
    assert all(any(file.samefile(source) for source in plan) for file in files)


def test_a_model_file_that_is_missing_cut_foreign_or_newer_is_explained(trained, tmp_path):
    file = tmp_path / "m.safetensors"
    with pytest.raises(UserError, match="no model at"):
        load(file)
    file.write_bytes(trained.model.read_bytes()[:-10])
    with pytest.raises(UserError, match="cut short"):
        load(file)
    save_file({"x": torch.zeros(1)}, file)
    with pytest.raises(UserError, match="not a model file"):
        load(file)
    with safe_open(trained.model, "pt") as whole:
        save_file(load_file(trained.model), file, whole.metadata() | {"format_version": "2"})
    with pytest.raises(UserError, match="Upgrade unpaired"):
        load(file)


def test_a_model_that_changes_nothing_keeps_half_transparent_colours():
    rgba = np.random.default_rng(0).integers(0, 256, (9, 9, 4), np.uint8)
    assert np.array_equal(build_model("cyclegan", preset="quick").translate(rgba), rgba)


def test_a_picture_beside_an_input_is_not_taken_for_an_old_output(model, tmp_path):
    paint(tmp_path / "a.png")
    with pytest.raises(UserError, match="--overwrite"):
        translate_files(model, paint(tmp_path / "a.bmp"), tmp_path)


def test_running_out_of_memory_fails_one_file(model, tmp_path, monkeypatch):
    forward = model.forward
    too_much = lambda x, *how: torch.empty(2**55) if x.shape[-1] > 50 else forward(x, *how)  # noqa: E731
    monkeypatch.setattr(model, "forward", too_much)
    files = [paint(tmp_path / f"{side}.png", (side, side)) for side in (60, 40)]
    outcome = translate_files(model, files, tmp_path / "out", scale="native")
    assert "too large for the memory" in outcome.failed[files[0]]
    assert list(outcome.written) == files[1:]
