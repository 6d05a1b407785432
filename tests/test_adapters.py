"""Trainable parameters inside a frozen network are loaded around, trained, averaged and saved."""

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.utils import parametrize

from unpaired import UserError, load, load_registry, resume, train
from unpaired.inference.tensor_file import read_tensors, write_tensors
from unpaired.nn.backbone import Backbone
from unpaired.nn.frozen import Pretrained, learned_state

from .helpers import assert_same_tensors, images, plugin, trainer_of

SETTINGS = {
    **{f"generators.{name}": {"type": "adapted"} for name in "GF"},
    **{f"discriminators.{name}.width": 2 for name in "XY"},
    "data.size": 32,
    "train.average": 0.9,
    "train.decay_from": 1,
    "train.precision": "float32",
}
ENCODER = "generators.G.encoder"
LEARNED_ENCODER_KEYS = {
    "gain",
    "layers.0.branch.0.weight",
    *(f"layers.0.branch.1.{name}" for name in nn.BatchNorm2d(3).state_dict()),
    "layers.2.bias",
}


class ParallelAdapter(nn.Module):
    def __init__(self, base):
        super().__init__()
        convolution = nn.Conv2d(base.in_channels, base.out_channels, 1, base.stride, bias=False)
        self.base = base
        self.branch = nn.Sequential(convolution, nn.BatchNorm2d(base.out_channels))

    def forward(self, x):
        return self.base(x) + self.branch(x)


def build_layers():
    return nn.Sequential(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3), nn.Conv2d(3, 3, 1))


class AdaptedEncoder(Pretrained):
    """It has a wrapped layer, an unfrozen bias, and a parameter outside `layers`."""

    def __init__(self):
        super().__init__("encoder", build_layers)
        self.layers[0] = ParallelAdapter(self.layers[0])
        self.layers[2].bias.requires_grad_(True)
        self.gain = nn.Parameter(torch.ones(()))

    def forward(self, x):
        return self.gain * self.layers(self.ready(x))


class AdaptedGenerator(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.frozen_norm = AdaptedEncoder(), nn.BatchNorm2d(3).eval()

    def forward(self, x):
        return self.frozen_norm(self.encoder(x)).tanh()


@pytest.fixture(scope="module")
def weights_path(catalogue):
    torch.manual_seed(0)
    save_file(build_layers().state_dict(), path := catalogue.with_name("encoder.safetensors"))
    return path


@pytest.fixture(scope="module")
def adapter_registry(weights_path):
    catalog = weights_path.with_suffix(".yaml")
    catalog.write_text(f"weights: {{encoder: {{file: {weights_path.name}}}}}")
    return load_registry([plugin(generators={"adapted": AdaptedGenerator})], [catalog])


@pytest.fixture
def train_adapted(adapter_registry, data, tmp_path):
    def train_run(name, steps, settings=None, **options):
        options |= {"settings": SETTINGS | (settings or {}), "registry": adapter_registry}
        return train("cyclegan", data=data, steps=steps, out=tmp_path / name, **options)

    return train_run


def test_loading_fills_frozen_layers_and_keeps_adapters(weights_path):
    encoder, stored = AdaptedEncoder(), load_file(weights_path)
    adapter_weight = encoder.layers[0].branch[0].weight.clone()
    encoder.load(weights_path)
    assert torch.equal(encoder.layers[0].branch[0].weight, adapter_weight)
    assert torch.equal(encoder.layers[0].base.weight, stored["0.weight"])
    assert torch.equal(encoder.layers[2].bias, stored["2.bias"])
    assert learned_state(encoder).keys() == LEARNED_ENCODER_KEYS


def test_backbone_keeps_parametrization_and_hook(catalogue):
    path = catalogue.with_name("seeded-resnet18.a1_in1k.safetensors")
    backbone, calls = Backbone("resnet18.a1_in1k", 1), []
    convolution = backbone.layers.conv1
    parametrize.register_parametrization(convolution, "weight", nn.PReLU(init=0.5), unsafe=True)
    convolution.register_forward_hook(lambda *_: calls.append(1))
    backbone.load(path)
    stored = load_file(path)["conv1.weight"]
    assert torch.equal(backbone.layers.conv1.weight, torch.where(stored > 0, stored, stored / 2))
    assert backbone(images())[0].isfinite().all() and calls == [1]
    assert list(learned_state(backbone)) == ["layers.conv1.parametrizations.weight.0.weight"]


def test_adapter_on_meta_device_is_refused(weights_path):
    encoder = AdaptedEncoder()
    encoder.offset = nn.Parameter(torch.zeros_like(encoder.layers[2].weight))
    with pytest.raises(UserError, match="offset in encoder is on the meta device"):
        encoder.load(weights_path)


def test_only_frozen_layers_are_cast_and_in_eval_mode(adapter_registry):
    trainer = trainer_of("cyclegan", adapter_registry, SETTINGS | {"train.precision": "bf16"})
    translator = trainer.method.translator
    translator.translate(images())
    generator = translator.generators["G"]
    adapter, frozen_norm, partly_frozen = generator.encoder.layers
    assert adapter.base.weight.dtype == torch.bfloat16
    assert adapter.branch[0].weight.dtype == partly_frozen.bias.dtype == torch.float32
    assert generator.training and adapter.branch[1].training
    assert not frozen_norm.training and not generator.frozen_norm.training


@pytest.mark.parametrize("average", [0, 0.9])
def test_resumed_run_equals_uninterrupted_run(average, train_adapted, adapter_registry):
    settings = {"train.average": average}
    expected, run = train_adapted("whole", 4, settings), train_adapted("resumed", 2, settings)
    resume(run, steps=4, registry=adapter_registry)
    assert_same_tensors(run.model, expected.model)

    prefix = f"method/translator.{ENCODER}."
    saved_keys = [key for key in load_file(run.checkpoints.files()[-1]) if key.startswith(prefix)]
    assert {key.removeprefix(prefix) for key in saved_keys} == LEARNED_ENCODER_KEYS
    generator = load(run, device="cpu", registry=adapter_registry).generators["G"]
    assert generator.encoder.gain != 1 and generator.encoder.layers[0].branch[1].running_mean.any()
    assert not generator.frozen_norm.running_mean.any()


def test_start_from_copies_adapters(train_adapted):
    first = train_adapted("first", 2)
    settings = {"optimizers.generators.lr": 1e-12, "train.seed": 1}
    second = train_adapted("second", 1, settings, start_from=first.path)
    for name in ("gain", "layers.0.branch.0.weight", "layers.2.bias"):
        expected, actual = (load_file(run.model)[f"{ENCODER}.{name}"] for run in (first, second))
        assert torch.allclose(actual, expected, rtol=0, atol=1e-7)


def test_checkpoint_of_earlier_release_without_adapters_resumes(
    train_adapted, adapter_registry, capsys
):
    run = train_adapted("run", 2)
    state, notes = read_tensors(checkpoint := run.checkpoints.files()[-1], "checkpoint")
    state = {key: tensor for key, tensor in state.items() if ".encoder." not in key}
    write_tensors(checkpoint, "checkpoint", state, **notes)
    assert resume(run, steps=3, registry=adapter_registry).delivered.step == 3
    assert "restart from their initial values" in capsys.readouterr().err
