"""Models that come from elsewhere or go there: import, --from, ONNX and the Hub."""

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

from unpaired import (
    UserError,
    build_model,
    evaluate,
    export,
    import_model,
    load,
    load_registry,
    resume,
    train,
)
from unpaired.inference.model_file import save_model
from unpaired.inference.tensor_file import read_tensors, write_tensors

from . import foreign
from .helpers import GENERATORS, TINY, assert_same_tensors, cli, narrow_model, plugin, scenery

FOREIGN = {
    "9 blocks": foreign.resnet,
    "6 blocks with dropout": lambda: foreign.resnet(6, dropout=True),
    "unet_256": lambda: foreign.unet(dropout=True),
    "unet_128": lambda: foreign.unet(7),
    "cut": lambda: foreign.resnet(blurred=True),
}
NO_CHANGE = {"optimizers.generators.lr": 1e-9, "data.size": 32, "train.precision": "float32"}


def saved(state, path, old=False):
    torch.save(state, path, _use_new_zipfile_serialization=not old)
    return path


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("kind", FOREIGN)
def test_an_imported_generator_gives_the_same_pixels(kind, old, tmp_path):
    network, image = FOREIGN[kind](), scenery(256, 256)
    file = saved(
        foreign.old_state(network) if old else network.state_dict(), tmp_path / "G.pth", old
    )
    import_model(file, tmp_path / "m.safetensors")
    found = load(tmp_path / "m.safetensors", precision="float32").translate(image)
    assert (found - network(image)).abs().max() < 1e-3


def test_two_files_go_there_and_back_in_whatever_order_they_are_given(tmp_path, capsys):
    there, back, image = foreign.resnet(), foreign.resnet(6), scenery(64, 64)
    files = [
        saved(nn.DataParallel(back).state_dict(), tmp_path / "latest_net_G_B.pth"),
        saved(there.state_dict(), tmp_path / "latest_net_G_A.pth"),
    ]
    command = "import", *files, "--out", tmp_path / "m.safetensors"
    assert cli(capsys, *command).status == 0
    model = load(tmp_path / "m.safetensors", precision="float32")
    assert torch.allclose(model.translate(image), there(image), atol=1e-3)
    assert torch.allclose(model.translate(image, reverse=True), back(image), atol=1e-3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: foreign.resnet(norm=nn.BatchNorm2d).state_dict(), "only instance norm"),
        (lambda: foreign.resnet(inputs=1).state_dict(), "from RGB to RGB"),
        (lambda: foreign.Model([nn.Conv2d(3, 1, 4)]).state_dict(), "not a discriminator's"),
        (lambda: foreign.remove_norm_biases(foreign.resnet()), "--norm none"),
        (lambda: foreign.remove_norm_biases(foreign.unet()), "--norm none"),
        (lambda: nn.Linear(3, 4).state_dict(), "first keys are weight, bias"),
        (lambda: {"epoch": 3, "G": {}}, "state_dict"),
        (lambda: nn.Conv2d(3, 3, 1), "could run code"),
    ],
)
def test_what_cannot_be_imported_is_explained(content, message, tmp_path):
    with pytest.raises(UserError, match=message):
        import_model(saved(content(), tmp_path / "x.pth"), tmp_path / "m.safetensors")
    assert not (tmp_path / "m.safetensors").exists()


def test_a_run_starts_from_an_imported_model_and_does_not_name_it(data, tmp_path, capsys):
    file, image = tmp_path / "private-name.safetensors", scenery(32, 32)
    first = import_model(
        saved(foreign.resnet(2, blurred=True).state_dict(), tmp_path / "G.pth"), file
    )
    settings = [f"--set={key}={value}" for key, value in NO_CHANGE.items()]
    flags = "--preset=quick", "--data", data, "--steps=1", "--out", tmp_path / "run", "--from", file
    assert cli(capsys, "run", "cyclegan", *flags, *settings).status == 0
    tuned = load(tmp_path / "run", precision="float32")
    assert torch.allclose(tuned.translate(image), first.translate(image), atol=1e-3)
    assert b"private-name" not in (tmp_path / "run" / "model.safetensors").read_bytes()


def test_fine_tuning_keeps_the_first_models_calibration_and_resumes_exactly(
    data, registry, tmp_path
):
    save_model(first := narrow_model("sprint"), file := tmp_path / "m.safetensors")
    common = {"data": data, "registry": registry, "start_from": file}
    common["settings"] = {"data.size": 32, "train.warm_up": 0, "train.decay_from": 1}
    whole = train("sprint", steps=2, out=tmp_path / "whole", **common)
    assert torch.equal(load(whole).generator().encoder.scale, first.generator().encoder.scale)
    broken = train("sprint", steps=1, out=tmp_path / "broken", **common)
    file.unlink()
    assert_same_tensors(resume(broken, steps=2, registry=registry).model, whole.model)


@pytest.mark.parametrize("blocks", [0, 2])
def test_a_generator_that_no_longer_fits_is_refused_before_the_run(blocks, trained, data, tmp_path):
    settings = TINY | {"generators.G.blocks": blocks}
    with pytest.raises(UserError, match="no longer fits"):
        train("cyclegan", data=data, settings=settings, start_from=trained, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("generator", "options"), [x for x in GENERATORS if x[0] != "gatys"])
def test_every_generator_exports_with_free_sizes(generator, options, tmp_path):
    model, file = narrow_model(generator, **options), tmp_path / "m.onnx"
    assert export(model, file) < 1
    session = onnxruntime.InferenceSession(file)
    for size in [(5, 70), (130, 259)]:
        image = scenery(*size)
        (found,) = session.run(None, {"image": image.numpy()})
        assert np.abs(found - model.translate(image, scale="native").numpy()).max() < 2 / 255
    assert b"site-packages" not in file.read_bytes()


def test_an_export_that_gives_other_pixels_is_not_kept(tmp_path):
    class Fickle(nn.Conv2d):
        def __init__(self):
            super().__init__(3, 3, 1)

        def forward(self, x):
            return super().forward(x) + torch.compiler.is_exporting()

    registry = load_registry([plugin(generators={"fickle": Fickle})])
    model = build_model(
        "cyclegan", settings={"generators.G": {"type": "fickle"}}, registry=registry
    )
    with pytest.raises(UserError, match="off by up to"):
        export(model, tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())
    save_model(model, tmp_path / "m.safetensors")
    with pytest.raises(UserError, match="generator 'fickle', from 'SimpleNamespace'"):
        load(tmp_path / "m.safetensors")


def test_a_model_is_read_from_the_hub(trained, tested, tmp_path, monkeypatch, capsys):
    """From the Hub's cache, as it is laid out after a download."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository, commit = tmp_path / "models--owner--name", "a" * 40
    for name, content in {
        "refs/main": commit.encode(),
        f"snapshots/{commit}/model.safetensors": trained.model.read_bytes(),
    }.items():
        (repository / name).parent.mkdir(parents=True)
        (repository / name).write_bytes(content)
    image = scenery(32, 32)
    for address in ("hf:owner/name", f"hf:owner/name@{commit}/model.safetensors"):
        assert torch.equal(load(address).translate(image), load(trained).translate(image))
    assert evaluate("hf:owner/name", data=tested, metrics=["psnr"]).translated["psnr"].value > 0
    flags = tested / "testA", "--out", tmp_path / "out"
    assert cli(capsys, "translate", "hf:owner/name", *flags).status == 0
    assert "of owner/other" in cli(capsys, "translate", "hf:owner/other", *flags).err
    assert "should be hf:owner/name" in cli(capsys, "translate", "hf:name", *flags).err


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"type": "resnet", "width": 512, "blocks": 64}, "far larger than the file holds"),
        ({"type": "resnet", "width": 10**9}, "less than or equal to 512"),
        ({"type": "os:getcwd"}, "needs a plugin"),
        ({"type": "sprint", "backbone": "hf-hub:owner/name.x"}, "not a timm model"),
    ],
)
def test_a_model_file_cannot_ask_for_just_anything(entry, message, trained, tmp_path):
    tensors, notes = read_tensors(trained.model, "model")
    notes["recipe"]["generators"] = {"G": entry}
    write_tensors(tmp_path / "m", "model", tensors, **notes)
    with pytest.raises(UserError, match=message):
        load(tmp_path / "m")
