"""Models that are given a style: MUNIT, AdaIN and Gatys."""

import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from unpaired_plugins.adain.generator import statistics

from unpaired import UserError, export, load, train

from .helpers import cli, paint, paint_domains, scenery

SETTINGS = {"data.size": 32, "train.precision": "float32"}


@pytest.fixture(scope="module")
def runs(data, registry, tmp_path_factory):
    root, common = tmp_path_factory.mktemp("styled"), {"data": data, "registry": registry}
    more = {"munit": {}, "adain": {}, "gatys": {"generators.G.evaluations": 12}}
    return {
        name: train(
            name, preset="quick", settings=SETTINGS | own, steps=3, out=root / name, **common
        )
        for name, own in more.items()
    }


@pytest.mark.parametrize("name", ["munit", "adain", "gatys"])
def test_a_seed_or_an_image_of_any_kind_sets_the_style(name, runs, tmp_path):
    model, picture = load(runs[name], precision="float32"), scenery(32, 32)
    usual, same, other = (model.translate(picture, seed=seed) for seed in (None, 0, 1))
    assert torch.equal(usual, same) and not torch.equal(usual, other)
    batch = model.translate(torch.cat([-picture, picture]))
    assert torch.allclose(batch[1:], usual, atol=1e-3)

    file = paint(
        tmp_path / "绿 style.png", (36, 36) if name != "gatys" else (32, 32), (40, 220, 40)
    )
    array = np.array(Image.open(file))
    kinds = file, Image.open(file), array, torch.tensor(array).permute(2, 0, 1) / 127.5 - 1
    first, *others = (model.translate(picture, style=style) for style in kinds)
    assert not torch.equal(first, usual)
    assert all((first - other).abs().mean() < 0.02 for other in others)


def test_gatys_moves_toward_the_style_even_in_inference_mode(runs):
    model, red = (
        load(runs["gatys"]),
        scenery(32, 32) / 3 + torch.tensor([0.6, -0.5, -0.5])[:, None, None],
    )
    with torch.inference_mode():
        before, after = red.mean((0, 2, 3)), model.translate(red.clone()).mean((0, 2, 3))
    assert after[2] - after[0] > before[2] - before[0] + 0.5  # the target domain is blue


def test_adain_gives_features_the_styles_statistics(runs):
    generator = load(runs["adain"], precision="float32").generator()
    content, style = scenery(64, 64), generator.style_of(scenery(40, 56) / 2)
    lively = statistics(generator.features(content)[-1]).chunk(2, dim=1)[1] > 0.1
    found, both = statistics(generator.paint(content, style)[1]), lively.repeat(1, 2)
    assert lively.any() and torch.allclose(found[both], style[:, :-6][both], atol=0.01, rtol=0.01)


def test_fine_tuning_takes_its_styles_from_the_new_target(runs, registry, tmp_path):
    data = paint_domains(tmp_path / "data", ("trainB", "trainA"))
    common = {"preset": "quick", "settings": SETTINGS, "registry": registry, "data": data}
    run = train("adain", start_from=runs["adain"], steps=1, out=tmp_path / "run", **common)
    old, new = (load_file(x.model) for x in (runs["adain"], run))
    assert torch.equal(old["generators.G.scale"], new["generators.G.scale"])
    assert not torch.allclose(old["generators.G.styles"], new["generators.G.styles"], atol=0.1)


def test_an_export_holds_its_style(runs, tmp_path):
    model, image = load(runs["munit"], precision="float32"), scenery(32, 48)
    export(model, tmp_path / "m.onnx", seed=5)
    (found,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"image": image.numpy()})
    assert np.abs(found - model.translate(image, seed=5).numpy()).max() < 2 / 255
    with pytest.raises(UserError, match="optimises each picture"):
        export(runs["gatys"], tmp_path / "g.onnx")


def test_styles_on_the_command_line(runs, trained, tmp_path, capsys):
    source, style = paint(tmp_path / "a.png"), paint(tmp_path / "styles" / "a.png", seed=1)
    kept = style.read_bytes()

    def translate(run, *flags, out="out"):
        return cli(capsys, "translate", run.path, source, "--out", tmp_path / out, *flags)

    assert translate(runs["munit"], "--style", style, "--reverse").status == 0
    wanted = load(runs["munit"]).translate(source, True, style=style)
    assert np.array_equal(Image.open(tmp_path / "out" / "a.png"), wanted)
    for result, message in [
        (translate(trained, "--style", style), "Leave out --style"),
        (translate(runs["adain"], "--style", style, "--seed=1"), "not both"),
        (translate(runs["adain"], "--style", tmp_path / "none.png"), "none.png: no such file"),
        (translate(runs["adain"], "--style", style, out="styles"), "among the inputs"),
    ]:
        assert result.status == 2 and message in result.err
    assert style.read_bytes() == kept
