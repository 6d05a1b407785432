import random

import pytest
import torch

from benchmarks.gpu import parity
from unpaired import load, load_registry, resume, train
from unpaired.hardware import Hardware
from unpaired.nn.layers import reflect
from unpaired.plugin import Term

from .helpers import NARROW, TINY, images, logged, pixels, plugin, relative_error, trainer_of

pytestmark = pytest.mark.cuda


def test_mirroring_keeps_channels_last():
    x = torch.randn(2, 8, 9, 7, device="cuda").contiguous(memory_format=torch.channels_last)
    assert torch.equal(reflect(x, 3).cpu(), reflect(x.cpu(), 3))
    assert reflect(x, 3).is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("name", ["cyclegan", "dlpgan", "asymmetrygan"])
def test_a_replayed_graph_trains_as_ordinary_steps_do(name, registry, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    plain, replayed = (
        trainer_of(name, registry, TINY | {"train.cuda_graph": on}, "cuda") for on in (False, True)
    )
    for step in range(10):
        wanted, found = (t.step(pixels(step), step, step / 9) for t in (plain, replayed))
        assert found.tolist() == pytest.approx(wanted.tolist(), rel=0.03)
    assert replayed._run.graph
    assert relative_error(replayed.method.pools["X"].images, plain.method.pools["X"].images) < 0.1
    before = next(replayed.method.parameters()).clone()
    replayed.step(pixels(), 10, 1.0)  # the rate has fallen to zero
    assert torch.equal(next(replayed.method.parameters()), before)


class Restless(Term):
    def __init__(self, *, habit: str):
        super().__init__()
        self.habit, self.calls = habit, 0

    def forward(self, images):
        loss = images.translation.abs().mean()
        if self.habit == "counts":
            self.calls += 1
        if self.habit == "waits":
            return loss * loss.item()
        return loss * (random.random() if self.habit == "draws" else self.calls)


@pytest.mark.parametrize("habit", ["waits", "draws", "counts"])
def test_python_that_differs_between_steps_is_not_replayed(habit, capsys):
    registry = load_registry([plugin(losses={"restless": Restless})])
    settings = TINY | {
        "losses.extra": {"type": "restless", "habit": habit},
        "train.cuda_graph": True,
    }
    trainer = trainer_of("cyclegan", registry, settings, "cuda")
    for step in range(6):
        assert trainer.step(pixels(), step, 0).isfinite().all()
    assert trainer._run.graph is None
    assert capsys.readouterr().err.count("cannot run as a CUDA graph") == 1


@pytest.mark.parametrize("precision", ["auto", "fp16"])
def test_a_run_on_the_gpu_goes_on_on_the_cpu(precision, data, registry, tmp_path):
    settings = NARROW | {
        "train.precision": precision,
        "train.log_every": 1,
        "train.cuda_graph": True,
    }
    run = train("dlpgan", data=data, settings=settings, steps=30, out=tmp_path, registry=registry)
    assert run.recipe.train.precision != "float32"
    rows = logged(run.path)
    assert rows[-1]["identity"] < rows[0]["identity"]
    batch = images(size=70)
    wanted = load(run.path, device="cpu", precision="float32").translate(batch)
    assert relative_error(load(run.path).translate(batch), wanted) < 0.05
    resume(run.path, steps=31, device="cpu", registry=registry)
    assert logged(run.path)[-1]["step"] == 31


@pytest.mark.parametrize("name", list(load_registry().recipes))
def test_every_recipe_trains_and_translates_on_the_gpu(name, data, registry, tmp_path):
    common = {"data": data, "out": tmp_path, "registry": registry}
    run = train(name, preset="quick", settings={"data.size": 64}, steps=5, **common)
    assert all(None not in row.values() for row in logged(run.path))
    assert load(run.path).translate(images(size=50)).isfinite().all()


@pytest.mark.parametrize(("name", "preset"), parity.list_presets(load_registry()))
def test_losses_gradients_and_pixels_match_the_cpu(name, preset, registry):
    parts = parity.resolve_small_recipe(name, preset, registry)
    actual, expected = (
        parity.compute_step(parts, Hardware(torch.device(device))) for device in ("cuda", "cpu")
    )
    errors = parity.compute_errors(actual, expected)
    assert errors.is_within_tolerance, errors
