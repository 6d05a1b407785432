import copy
import random
import re

import numpy as np
import pytest
import torch
import yaml
from safetensors import safe_open
from safetensors.torch import load_file

from unpaired import UserError, load, load_registry, train
from unpaired.hardware import Hardware, best_precision
from unpaired.plugin import Term
from unpaired.recipe.schema import Adam
from unpaired.training.checkpoints import Checkpoints, Position
from unpaired.training.optimizer import Optimizer
from unpaired.training.pool import ImagePool
from unpaired.training.replicas import Replicas

from .helpers import (
    NARROW,
    TINY,
    cli,
    logged,
    paint,
    paint_domains,
    pixels,
    plugin,
    sets,
    trainer_of,
)


@pytest.mark.parametrize("method", ["cyclegan", "dlpgan"])
def test_a_small_run_learns_to_turn_red_into_blue(method, data, registry, tmp_path):
    settings = (
        {"data.size": 32, "losses.feature.weight": 0} if method == "dlpgan" else {"data.size": 32}
    )
    run = train(
        method,
        data=data,
        preset="quick",
        settings=settings,
        steps=120,
        out=tmp_path,
        registry=registry,
    )
    model = load(run.path)
    for colour, reverse in [((200, 60, 60), False), ((60, 60, 200), True)]:
        unseen = paint(tmp_path / "unseen.png", (32, 32), colour, seed=999)
        result = np.asarray(model.translate(unseen, reverse)).mean((0, 1))
        assert result == pytest.approx(colour[::-1], abs=45)


def test_the_run_folder(trained, data):
    names = {path.name for path in trained.path.iterdir() if not path.name.startswith(".")}
    assert names == {
        "recipe.yaml",
        "run.json",
        "model.safetensors",
        "checkpoints",
        "metrics.jsonl",
        "samples",
        "report.html",
    }
    rows = logged(trained.path)
    assert [row["step"] for row in rows] == list(range(1, 13))
    assert list(rows[0]) == ["step", "seconds", "adversarial", "cycle", "identity", "discriminator"]
    assert (trained.recipe.train.precision, trained.recipe.train.compile) == ("float32", False)
    assert trained.model.stat().st_mode == trained.report.stat().st_mode
    with safe_open(trained.model, "pt") as file:
        assert file.metadata()["format_version"] == "1"
        assert str(data) not in str(file.metadata())
        assert all(key.startswith("generators.") for key in file.keys())  # noqa: SIM118


def test_the_report_is_one_page_and_names_stay_text(tmp_path):
    data = paint_domains(tmp_path / "data", ("<script>alert(1)", "b & $x$"))
    page = train(
        "cyclegan", data=data, settings=TINY, steps=3, out=tmp_path / "r"
    ).report.read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;alert(1) → b &amp; $x$" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(source.startswith("data:image/") for source in sources)
    assert sum("svg" in source[:20] for source in sources) == 4
    assert sum("jpeg" in source[:20] for source in sources) >= 4


def test_an_epoch_is_a_pass_over_the_larger_domain(tmp_path):
    data = paint_domains(tmp_path / "data", count=3)
    (data / "trainB" / "0.png").unlink()
    run = train(
        "cyclegan", data=data, settings=TINY | {"data.batch": 2}, epochs=4, out=tmp_path / "r"
    )
    assert logged(run.path)[-1]["step"] == 6
    assert "these are training images" in run.report.read_text()


def test_a_budget_in_minutes_ends_the_run(data, tmp_path):
    run = train("cyclegan", data=data, settings=TINY, minutes=0.005, out=tmp_path)
    assert run.checkpoints.latest().seconds >= 0.3
    assert logged(run.path)[-1]["step"] == run.checkpoints.latest().step


def test_training_leaves_the_callers_random_state_alone(data, tmp_path):
    before = torch.get_rng_state(), random.getstate()
    train("cyclegan", data=data, settings=TINY, steps=1, out=tmp_path)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert random.getstate() == before[1]


def test_the_rate_is_flat_then_falls_linearly(registry):
    trainer, rates = trainer_of("cyclegan", registry, TINY), []
    for progress in (0, 0.5, 0.75, 0.9):
        trainer.step(pixels(), 0, progress)
        rates.append(trainer.optimizers["generators"].rate.item())
    assert rates == pytest.approx([2e-4, 2e-4, 1e-4, 4e-5])


@pytest.mark.parametrize("clip", [None, 0.1])
def test_the_optimizer_is_stock_adam(clip):
    ours = torch.nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
    theirs = copy.deepcopy(ours)
    optimizer = Optimizer([*ours.parameters()], Adam(clip=clip), Hardware.pick("cpu"), Replicas())
    stock = torch.optim.Adam(theirs.parameters(), 2e-4, (0.5, 0.999))
    for x in torch.randn(20, 2, 3, 8, 8):
        optimizer.descend(ours(x).square().mean())
        stock.zero_grad()
        theirs(x).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), clip or torch.inf)
        stock.step()
    assert torch.allclose(ours.weight, theirs.weight, atol=1e-6)


def test_the_delivered_weights_are_a_moving_average(registry):
    trainer = trainer_of("cyclegan", registry, TINY)
    live, kept = (next(t.parameters()) for t in (trainer.method.translator, trainer.translator))
    before = kept.clone()
    trainer.step(pixels(), 1000, 0)
    assert not torch.equal(live, before)
    assert torch.allclose(kept, 0.9 * before + 0.1 * live)


def test_the_pool_fills_then_swaps_half():
    pool = ImagePool(5, 2)
    given = torch.arange(1.0, 406).view(-1, 1, 1, 1).expand(-1, 3, 2, 2)
    returned = torch.cat([pool(batch) for batch in given.split(3)])[:, 0, 0, 0]
    assert returned[:5].tolist() == [1, 2, 3, 4, 5]
    assert (returned <= given[:, 0, 0, 0]).all()
    assert (returned < given[:, 0, 0, 0])[5:].float().mean().item() == pytest.approx(0.5, abs=0.08)
    assert len(returned[5:].unique()) == 400
    pool(torch.full((20, 3, 2, 2), torch.nan))
    assert pool.images.isfinite().all()


class Spoiler(Term):
    """Zero, until its `factor` is made infinite or NaN."""

    def __init__(self, *, broken: bool = False):
        super().__init__()
        self.factor = torch.nn.Buffer(torch.tensor(torch.nan if broken else 0.0), persistent=False)

    def forward(self, images):
        return images.translation.mean() * self.factor


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_loss_that_is_not_finite_changes_nothing(value, device):
    registry = load_registry([plugin(losses={"spoiler": Spoiler})])
    trainer = trainer_of(
        "cyclegan",
        registry,
        TINY | {"losses.extra.type": "spoiler", "train.cuda_graph": True},
        device,
    )
    for step in range(5):
        trainer.step(pixels(), step, 0)
    optimizer = trainer.optimizers["generators"]
    watched = [*optimizer.parameters, *(v for k, v in optimizer.state_dict().items() if "." in k)]
    before = [tensor.clone() for tensor in watched]
    trainer.method.losses[-1].factor.fill_(value)
    trainer.step(pixels(), 5, 0)
    assert all(map(torch.equal, watched, before))
    assert trainer.bad_steps() == 1
    trainer.method.losses[-1].factor.zero_()
    trainer.step(pixels(), 6, 0)
    assert not torch.equal(watched[0], before[0])
    assert trainer.bad_steps() == 0


@pytest.mark.parametrize("steps", [4, 500])
def test_a_run_that_stays_broken_stops_and_delivers_nothing(data, tmp_path, steps):
    registry = load_registry([plugin(losses={"spoiler": Spoiler})])
    settings = TINY | {"losses.extra": {"type": "spoiler", "broken": True}}
    with pytest.raises(UserError, match="diverged"):
        train(
            "cyclegan", data=data, settings=settings, steps=steps, out=tmp_path, registry=registry
        )
    assert not (tmp_path / "model.safetensors").exists()
    assert logged(tmp_path)[-1]["extra"] is None


def test_state_that_is_not_finite_is_never_saved(registry, tmp_path):
    trainer, checkpoints = trainer_of("cyclegan", registry, TINY), Checkpoints(tmp_path)
    checkpoints.save(trainer, Position(1))
    next(trainer.method.parameters()).data.fill_(torch.nan)
    with pytest.raises(UserError, match="not finite"):
        checkpoints.save(trainer, Position(2))
    (kept,) = checkpoints.files()
    assert all(tensor.isfinite().all() for tensor in load_file(kept).values())


def test_fp16_scales_the_loss_and_backs_off_after_an_overflow(registry):
    exact, half = (
        trainer_of("cyclegan", registry, TINY | {"train.precision": p}) for p in ("float32", "fp16")
    )
    optimizer = half.optimizers["generators"]
    optimizer.scale.fill_(2.0**40)
    half.step(pixels(), 0, 0)
    assert (half.bad_steps(), optimizer.scale) == (1, 2.0**39)
    optimizer.scale.fill_(64)
    for trainer in (exact, half):
        trainer.step(pixels(), 1, 0)
    moments = (t.optimizers["generators"].state_dict()["0.exp_avg"].norm() for t in (exact, half))
    assert next(moments).item() == pytest.approx(next(moments).item(), rel=0.2)


@pytest.mark.parametrize(("major", "precision"), [(6, "float32"), (7, "fp16"), (8, "bf16")])
def test_bf16_is_used_only_where_the_gpu_has_it(monkeypatch, major, precision):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (major, 5))
    assert best_precision(torch.device("cuda")) == precision


def test_a_run_of_days_says_so_before_its_first_step(data, tmp_path, capsys):
    arguments = ["run", "cyclegan", "--data", data, "--out", tmp_path / "r", "--device", "cpu"]
    result = cli(capsys, *arguments, "--steps", 10**7, "--dry-run")
    assert re.search(r"about \d+ days on CPU.*--preset quick", result.err)
    assert not (tmp_path / "r").exists()


@pytest.mark.parametrize(
    ("precision", "minutes", "compiled"),
    [("bf16", 600, True), ("bf16", 5, False), ("float32", 600, False)],
)
def test_a_run_is_compiled_only_where_that_pays(data, capsys, precision, minutes, compiled):
    flags = ["--minutes", minutes, "--device=cpu", *sets(TINY | {"train.precision": precision})]
    shown = cli(capsys, "run", "cyclegan", "--data", data, *flags, "--dry-run").out
    assert yaml.safe_load(shown)["train"]["compile"] is compiled


def test_a_misspelt_optimizer_is_refused(data, tmp_path):
    with pytest.raises(UserError, match="Did you mean 'generators'"):
        train("cyclegan", data=data, settings=NARROW | {"optimizers.generator.lr": 1}, out=tmp_path)
