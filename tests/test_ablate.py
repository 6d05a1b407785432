"""`ablate`."""

import signal

import pytest

from unpaired import UserError, ablate, train
from unpaired.experiments.variants import plan
from unpaired.training.request import Request
from unpaired.training.run import Run
from unpaired.training.signals import Stopped
from unpaired.training.trainer import Trainer

from .helpers import TINY, assert_same_tensors, cli, sets


def recipes(registry, vary, seeds=1, **request):
    runs = plan(Request("dlpgan", **request), vary, seeds, registry)
    return {name: request.resolve(registry) for name, request in runs.items()}


def test_the_named_sets_are_the_papers(registry):
    losses = recipes(registry, "losses")
    kept = {name: {k for k, loss in r.losses.items() if loss.weight} for name, r in losses.items()}
    terms = {"feature", "semantic", "identity"}
    assert kept == {
        "full/seed-0": {"adversarial", *terms},
        "adversarial-only/seed-0": {"adversarial"},
        **{f"no-{term}/seed-0": {"adversarial", *terms} - {term} for term in terms},
    }
    assert {recipe.task for recipe in losses.values()} == {"sketch"}
    assert [r.losses["semantic"].mu for r in recipes(registry, "mu").values()] == [20, 5, 1, 0.1]
    fusion = recipes(registry, "fusion", task="demo").values()
    assert [(r.generators["G"].options["fusion"], r.task) for r in fusion] == [
        (True, "demo"),
        (False, "demo"),
    ]


def test_keys_are_crossed_under_the_same_seeds_and_budget(registry):
    vary = [
        "optimizers.generators.betas=[0, 0.9],[0.5,0.9]",
        "optimizers.generators.lr = 1e-3, 2e-3",
    ]
    runs = list(recipes(registry, vary, seeds=2, seed=7, steps=5, preset="quick").values())
    found = [
        (r.train.seed, r.optimizers["generators"].betas[0], r.optimizers["generators"].lr)
        for r in runs
    ]
    assert found == [
        (seed, beta, lr) for seed in (7, 8) for beta in (0, 0.5) for lr in (1e-3, 2e-3)
    ]
    assert {(r.train.steps, r.train.deliver, r.data.validation_images) for r in runs} == {
        (5, "last", 0)
    }


def test_a_variant_that_changes_nothing_is_left_out(registry, capsys):
    assert "no-identity/seed-0" not in recipes(registry, "losses", preset="quick")
    assert "no-identity, which is the same recipe as full" in capsys.readouterr().err


def test_any_values_get_folders_of_their_own(registry):
    names = recipes(registry, {"data.names": [[name, "b"] for name in ("../a", "../A", "?", "*")]})
    assert len({name.casefold() for name in names}) == 4
    assert all(name.count("/") == 1 and name[0] != "." for name in names)


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ("loses", "Did you mean 'losses'"),
        ("data.sise=32,64", "Did you mean 'size'"),
        ("data.size=32,7", "greater than or equal to 32"),
        ("data.size=", "at least 1 item"),
        ("data.size=[", "not valid YAML"),
        ("name=2020-01-01,b", "cannot vary the name"),
        ({"data.size": 32}, "a list of values"),
        ("train.steps=1,2", "only one recipe"),
        ([f"data.{key}={','.join('123456')}" for key in ("zoom", "batch", "cache_mb")], "216 runs"),
    ],
)
def test_mistakes_are_found_before_any_training(vary, message, data, tmp_path):
    with pytest.raises(UserError, match=message):
        ablate("dlpgan", vary, data=data, steps=1, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_presets_can_be_varied(registry):
    assert [r.data.size for r in recipes(registry, "preset=quick,paper").values()] == [128, 512]


@pytest.mark.parametrize(
    ("vary", "message"),
    [("data.test_images=1,2", "same test images"), ("data.zoom=1,2", "at least 10 images")],
)
def test_runs_that_could_not_be_compared_are_not_trained(vary, message, data, small, tmp_path):
    with pytest.raises(UserError, match=message):
        ablate(
            "cyclegan", vary, data=data, metrics=["kid-small"], registry=small, out=tmp_path / "out"
        )
    assert not (tmp_path / "out").exists()


def test_it_picks_up_where_it_stopped_and_compares(tested, tmp_path, monkeypatch, capsys):
    taken, step, out = [], Trainer.step, tmp_path / "out"

    def counted(*arguments):
        taken.append(arguments[2])
        if len(taken) == 5:
            signal.raise_signal(signal.SIGINT)
        return step(*arguments)

    monkeypatch.setattr(Trainer, "step", counted)
    common = {"data": tested, "steps": 3, "device": "cpu"}
    with pytest.raises(Stopped, match="Repeat the command"):
        ablate("cyclegan", {"losses.cycle.weight": [0, 10]}, settings=TINY, out=out, **common)
    flags = "--data", tested, "--steps=3", "--device=cpu", "--metric=ssim", "--out", out
    result = cli(
        capsys, "ablate", "cyclegan", "--vary=losses.cycle.weight=0,10", *flags, *sets(TINY)
    )
    assert result.status == 0, result.err
    assert taken == [0, 1, 2, 0, 1, 2]
    assert [line.split()[0] for line in result.out.splitlines()[1:4]] == [
        "untranslated",
        "losses.cycle.weight=0/seed-0",
        "losses.cycle.weight=10/seed-0",
    ]
    plain = train("cyclegan", settings=TINY, out=tmp_path / "plain", **common)
    assert_same_tensors(Run(out / "losses.cycle.weight=10" / "seed-0").model, plain.model)
    assert (out / "comparison.html").exists()
    with pytest.raises(UserError, match="runs with other settings"):
        ablate("cyclegan", {"losses.cycle.weight": [0, 10]}, out=out, **common)
