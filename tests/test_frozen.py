import hashlib
import os
import shutil
from pathlib import Path

import pytest
import torch
from kornia.models import dexined
from safetensors.torch import load_file

from benchmarks.baseline.steps import build_lpips
from benchmarks.weights import DEXINED, VGG
from unpaired import UserError, load_registry, train
from unpaired.nn.edges import DexiNed, Sobel
from unpaired.nn.frozen import learned_state, pretrained_in
from unpaired.nn.lpips import LPIPS
from unpaired.nn.teed import TEED
from unpaired.nn.vgg import VGG16

from .helpers import NARROW, images, method_of, relative_error


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_lpips_equals_the_package_in_value_and_gradient(catalogue):
    theirs = build_lpips()
    weights = load_file(catalogue.with_name(VGG))
    for part in theirs.net.children():
        part.load_state_dict({key: weights[f"features.{key}"] for key in part.state_dict()})
    ours = LPIPS(VGG16())
    ours.vgg.load(catalogue.with_name(VGG))
    first, second = images(2, 48).requires_grad_(), images(2, 48)
    found, wanted = ours(first, second), theirs(first, second).mean()
    assert found.item() == pytest.approx(wanted.item(), rel=1e-5)
    assert relative_error(*(torch.autograd.grad(x, first)[0] for x in (found, wanted))) < 1e-3


def test_dexined_is_kornias_network_on_bgr_less_the_mean(catalogue):
    theirs = dexined.DexiNed(pretrained=False)
    theirs.load_from_file(str(catalogue.with_name(DEXINED)))
    ours = DexiNed()
    ours.load(catalogue.with_name(DEXINED))
    rgb = torch.rand(1, 3, 37, 50) * 255
    bgr = torch.stack([rgb[:, 2] - 103.939, rgb[:, 1] - 116.779, rgb[:, 0] - 123.68], dim=1)
    wanted = torch.sigmoid(theirs(bgr))
    x = (rgb / 127.5 - 1).requires_grad_()
    found = ours.train()(x)
    assert wanted.std() > 0.01
    assert torch.allclose(found, wanted, atol=1e-4)
    found.sum().backward()
    assert x.grad.abs().sum() > 0
    assert not any(layer.training for layer in ours.modules())
    assert not any(parameter.requires_grad for parameter in ours.parameters())


def square():
    picture = -torch.ones(1, 3, 62, 66)
    picture[..., 16:48, 16:48] = 0.8
    return picture


def test_sobel_finds_a_square():
    edges = Sobel()(square())[0, 0]
    assert edges[30, 16] == pytest.approx(0.9, abs=0.01)
    assert edges[30, 30] < 0.01


def test_teed_with_its_published_weights_finds_a_square(shared):
    detector = TEED()
    assert sum(parameter.numel() for parameter in detector.parameters()) == 58_910
    detector.load(shared / "weights" / "7_model.pth")
    edges = detector(square())[0, 0]
    assert edges.shape == (62, 66)
    assert edges[30, 14:18].max() > 0.9
    assert edges[28:36, 28:36].max() < 0.5


def test_a_network_without_its_weights_refuses_to_run():
    with pytest.raises(RuntimeError, match="not been loaded"):
        VGG16()(images())


def test_a_file_of_other_weights_is_refused(catalogue):
    with pytest.raises(UserError, match="does not hold the teed weights"):
        TEED().load(catalogue.with_name(DEXINED))


def test_one_vgg_serves_both_losses_and_is_not_saved(registry):
    method = method_of("dlpgan", registry, NARROW)
    assert sorted(network.weights for network in pretrained_in(method)) == ["dexined", "vgg16"]
    assert not any(key.startswith("losses") for key in learned_state(method))


def test_a_wrong_checksum_stops_the_run(catalogue, data, tmp_path, monkeypatch):
    shutil.copy(catalogue.with_name(VGG), tmp_path / load_registry().weights["vgg16"].file)
    monkeypatch.setenv("UNPAIRED_WEIGHTS", str(tmp_path))
    with pytest.raises(UserError, match="SHA-256"):
        train(
            "dlpgan",
            data=data,
            settings={"losses.semantic.edges": "sobel"},
            steps=1,
            out=tmp_path / "run",
        )
    assert not (tmp_path / "run").exists()


def test_the_paper_recipe_trains_and_records_what_it_loaded(registry, data, tmp_path):
    run = train("dlpgan", data=data, settings=NARROW, steps=2, out=tmp_path, registry=registry)
    folder = Path(os.environ["UNPAIRED_WEIGHTS"])
    assert run.recipe.weights == {
        name: hashlib.sha256((folder / file).read_bytes()).hexdigest()
        for name, file in {"vgg16": VGG, "dexined": DEXINED}.items()
    }
