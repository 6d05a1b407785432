"""`sprint`, and the general parts that it is made of."""

import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from unpaired_plugins.sprint.losses import Structure

from unpaired import UserError, build_model, load, resume, train
from unpaired.nn.augment import augment
from unpaired.nn.backbone import Backbone, Features
from unpaired.nn.frozen import weights_of
from unpaired.nn.layers import ResizeConv, UpConv
from unpaired.recipe.schema import Train
from unpaired.testing.bench import fresh

from .helpers import (
    TINY,
    assert_same_tensors,
    images,
    logged,
    pixels,
    relative_error,
    trainer_of,
)

SMALL = {
    "generators.G.width": 4,
    "discriminators.Y.of.features.width": 8,
    "data.size": 32,
    "data.batch": 2,
    "train.precision": "float32",
    "train.warm_up": 0,
    "train.decay_from": 1,
}
STEPS = ["shift", "zoom", "colour", "cutout"]


@pytest.fixture
def run_of(data, registry, tmp_path):
    def run_of(name, steps, preset=None, **settings):
        common = {"data": data, "registry": registry, "device": "cpu", "out": tmp_path / name}
        return train("sprint", preset=preset, settings=SMALL | settings, steps=steps, **common)

    return run_of


def test_it_learns_the_targets_colour_and_its_file_needs_no_download(run_of, data, monkeypatch):
    run = run_of("run", 40, **{"optimizers.generators.lr": 5e-3})
    monkeypatch.delenv("UNPAIRED_WEIGHTS")
    model = load(run, device="cpu")
    red = torch.tensor([200, 60, 60])[:, None, None].expand(3, 40, 50) / 127.5 - 1
    result = model.translate(red).mean((1, 2))
    assert result[2] > result[0]
    assert torch.equal(load(run, device="cpu").translate(red), model.translate(red))
    with pytest.raises(UserError, match="one direction only"):
        model.translate(red, reverse=True)


def test_it_resumes_exactly(run_of, registry):
    broken = resume(run_of("broken", 2), steps=4, registry=registry, device="cpu")
    assert_same_tensors(broken.model, run_of("whole", 4).model)


def test_preset_both_also_learns_the_way_back(run_of):
    model, batch = load(run_of("run", 2, "both"), device="cpu"), images() / 2
    assert not torch.allclose(model.translate(batch, reverse=True), batch, atol=1e-4)


def test_it_starts_from_its_input_and_a_pixel_depends_only_on_its_surroundings():
    model, batch = build_model("sprint"), torch.rand(1, 3, 32, 640) - 0.5
    assert torch.allclose(model.translate(batch), batch, atol=1e-6)
    fresh(model)
    whole, part = model.translate(batch), model.translate(batch[..., :320])
    assert not torch.allclose(whole, batch, atol=1e-3)
    assert torch.allclose(whole[..., :128], part[..., :128], atol=1e-5)


def test_the_backbone_sees_each_translation_once_a_step(registry):
    trainer, seen = trainer_of("sprint", registry, SMALL), []
    backbone, _ = (x for x in trainer.method.discriminators.modules() if isinstance(x, Backbone))
    backbone.register_forward_pre_hook(lambda _, inputs: seen.append(len(inputs[0])))
    trainer.step(pixels(batch=2), 0, 0)
    assert seen == [2, 2]  # the translations, then the real images


def test_sprint_trains_in_bf16(run_of):
    assert None not in logged(run_of("run", 2, **{"train.precision": "bf16"}).path)[-1].values()


@pytest.mark.parametrize(
    "name", ["resnet10t.c3_in1k", "tf_efficientnet_lite0.in1k", "convnext_atto.d2_in1k"]
)
def test_any_timm_backbone_gives_timms_own_features(name, registry, tmp_path):
    whole = timm.create_model(name).eval()
    save_file(whole.state_dict(), tmp_path / "weights.safetensors")
    backbone, batch = Backbone(name, 3), images(size=64)
    assert (
        weights_of(backbone, registry)[f"timm/{name}"].entry.hub == f"timm/{name}/model.safetensors"
    )
    backbone.load(tmp_path / "weights.safetensors")
    mean, std = (torch.tensor(whole.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
    wanted = whole.forward_intermediates(((batch + 1) / 2 - mean) / std, intermediates_only=True)
    found = backbone(batch)[-1]
    assert min(relative_error(found, x.detach()) for x in wanted if x.shape == found.shape) < 1e-4


def test_a_vision_transformer_gives_a_map_for_each_block_listed_at_any_size():
    backbone = Backbone("vit_tiny_patch16_224.augreg_in21k_ft_in1k", [0, 2])
    backbone.draw()
    assert [x.shape for x in backbone(images(2, 72))] == [(2, 192, 5, 5)] * 2


def test_pixel_shuffle_leaves_no_grid_on_a_flat_picture():
    model = fresh(build_model("sprint"))
    result = model.translate(torch.full((3, 96, 96), 0.1))
    assert (result - 0.1).abs().max() > 1e-3 > 10 * result.std((1, 2)).max()


def test_calibrated_features_are_centred():
    features, batch = Features("resnet18.a1_in1k", 3), images(4, 64)
    features.backbone.draw()
    features.calibrate(batch)
    for x in features(batch):
        assert x.mean((0, 2, 3)).abs().max() < 1e-3 and 0.5 < x.std() < 1


def test_the_general_parts_serve_any_recipe(data, registry, tmp_path):
    judges = {"type": "several", "augment": STEPS, "of": {"a": {"type": "patchgan", "width": 4}}}
    settings = {k: v for k, v in TINY.items() if ".Y." not in k}
    settings |= {
        "discriminators.Y": judges,
        "discriminators.Y.of.b": {"type": "features", "levels": 2},
    }
    settings |= {"generators.G.resize": True}
    run = train("cyclegan", data=data, settings=settings, steps=2, out=tmp_path, registry=registry)
    assert run.recipe.discriminators["Y"].options["of"]["b"]["backbone"] == "resnet18.a1_in1k"
    assert None not in logged(run.path)[-1].values()


def test_resizing_leaves_no_checkerboard():
    flat = torch.ones(1, 4, 8, 8)
    ripple = [
        layer(4, 4)(flat)[..., 2:-2, 2:-2].std((2, 3)).max() for layer in (ResizeConv, UpConv)
    ]
    assert ripple[0] < 1e-6 < ripple[1]


@pytest.mark.parametrize("step", STEPS)
@given(height=st.integers(32, 60), width=st.integers(32, 60))
def test_augmentation_is_differentiable_and_differs_by_image(step, height, width):
    batch = torch.rand(1, 3, height, width).repeat(8, 1, 1, 1).requires_grad_()
    result = augment(batch, [step])
    assert result.shape == batch.shape and result.std(0).max() > 0.01
    assert (torch.autograd.grad(result.square().sum(), batch)[0] != 0).float().mean() > 0.5


def test_keep_is_the_point_below_which_structure_is_defended():
    source = images(4, 64)
    pair = type("Images", (), {"source": source, "translation": source + 0.4 * images(4, 64)})
    assert Structure(keep=0.99)(pair) > 5 * Structure(keep=0.3)(pair) > 0


def test_the_rate_rises_holds_and_falls_with_the_budget():
    schedule = Train(minutes=5, warm_up=0.1, decay_from=0.5)
    rates = [schedule.rate(progress) for progress in (0, 0.05, 0.1, 0.5, 0.75, 1)]
    assert rates == pytest.approx([0.05, 0.5, 1, 1, 0.5, 0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"discriminators.Y.of.features.levles": 3}, "Did you mean 'levels'"),
        ({"discriminators.Y.augment": ["blur"]}, "'shift', 'zoom'"),
        ({"generators.G.backbone": "resnet18"}, "with its tag"),
        ({"generators.G.backbone": "resnet18.nonsense"}, "resnet18.nonsense"),
        ({"generators.G.backbone": "convnext_atto.d2_in1k"}, "as a ResNet has"),
        ({"losses.cycle": {"type": "cycle"}}, "and so generators.F"),
    ],
)
def test_mistakes_are_named(settings, message, run_of):
    with pytest.raises(UserError, match=message):
        run_of("run", 1, **settings)
