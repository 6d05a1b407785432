"""The validation split, the best model, warnings and loggers."""

import json
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from unpaired import load_registry, resume, train
from unpaired.data.folders import Folders
from unpaired.data.split import Domain
from unpaired.inference.tensor_file import read_notes
from unpaired.plugin import Logger, PairMetric
from unpaired.recipe.schema import Data
from unpaired.training.budget import Budget
from unpaired.training.checkpoints import Position
from unpaired.training.request import Request
from unpaired.training.selection import Result, verdict
from unpaired.training.validation import Validation

from .helpers import TINY, assert_same_tensors, cli, logged, paint_domains, plugin, sets

VALIDATED = {
    **TINY,
    "data.validation_images": 10,
    "train.validate_every": 2,
    "train.validation_metric": "kid-small",
}
LAST = Result(100, 0, "kid", 0.10, 0.01, False, 0.9, [], 0)


@pytest.fixture
def run_of(tested, small, tmp_path):
    def run_of(name="run", steps=6, registry=small, preset="quick", **settings):
        common = {"data": tested, "registry": registry, "device": "cpu", "out": tmp_path / name}
        return train(
            "cyclegan", preset=preset, settings=VALIDATED | settings, steps=steps, **common
        )

    return run_of


def results(run):
    return [json.loads(line) for line in run.validation.read_text().splitlines()]


def test_validation_images_are_cut_from_the_training_images_alone(run_of, tested):
    for split in run_of().record["split"]:
        assert [len(split[part]) for part in ("train", "validation", "test")] == [14, 10, 12]
        assert {*split["train"], *split["validation"]} == {f"{n}.png" for n in range(24)}


@pytest.mark.parametrize(("counts", "wanted"), [((240, 240), 21), ((240, 100), 0)])
def test_by_default_a_tenth_validates_unless_a_domain_is_small(counts, wanted, tmp_path):
    paint_domains(tmp_path / "data", count=counts[0])
    for number in range(counts[1], counts[0]):
        (tmp_path / "data" / "trainB" / f"{number}.png").unlink()
    run = train("cyclegan", data=tmp_path / "data", settings=TINY, steps=1, out=tmp_path / "run")
    for split, count in zip(run.record["split"], counts, strict=True):
        assert len(split["validation"]) == wanted
        assert len({*split["train"], *split["validation"], *split["test"]}) == count


def test_validating_changes_nothing_that_is_learned_and_resumes_exactly(run_of, small):
    run_of = partial(run_of, **{"train.decay_from": 1})
    whole, plain = run_of("whole"), run_of("plain", **{"train.validate_every": None})
    assert_same_tensors(whole.last, plain.model)
    assert not plain.best.exists() and "no validation" in plain.report.read_text()
    broken = resume(run_of("broken", steps=4), steps=6, registry=small, device="cpu")
    assert [row["step"] for row in results(whole)] == [2, 4, 6]
    assert [r["value"] for r in results(broken)] == [r["value"] for r in results(whole)]
    assert_same_tensors(broken.best, whole.best)


class Change(PairMetric):
    """A model that starts from its input only ever gets worse by this."""

    def forward(self, inputs, translations):
        return (inputs - translations).abs().mean((1, 2, 3))


@pytest.mark.parametrize("deliver", ["auto", "last"])
def test_a_better_earlier_model_is_delivered_and_the_run_can_go_on(deliver, run_of, capsys):
    registry = load_registry([plugin(metrics={"change": Change})])
    settings = {"train.validation_metric": "change", "train.deliver": deliver, "train.average": 0}
    run = run_of(steps=12, registry=registry, **settings)
    step = read_notes(run.best, "model")["step"]
    assert (
        step == min((r for r in results(run) if not r["faults"]), key=lambda r: r["value"])["step"]
    )
    assert step < 12 == read_notes(run.last, "model")["step"]
    assert_same_tensors(run.model, run.best if deliver == "auto" else run.last)
    assert all(
        f"{kind}, step {n}" in run.report.read_text() for kind, n in [("best", step), ("last", 12)]
    )
    assert ("Delivered: The best" in capsys.readouterr().err) == (deliver == "auto")
    resume(run, registry=registry, device="cpu")
    assert "is finished, at step 12" in capsys.readouterr().err
    assert logged(resume(run, steps=13, registry=registry, device="cpu").path)[-1]["step"] == 13


@pytest.mark.parametrize(
    ("preset", "changes", "delivered"),
    [
        ("quick", {}, True),
        ("paper", {}, False),
        ("quick", {"value": 0.085}, False),
        ("quick", {"structure": 0.76}, True),
        ("quick", {"structure": 0.6}, False),
        ("quick", {"faults": ["inverts light and dark"]}, False),
    ],
)
def test_the_last_is_displaced_only_beyond_noise_and_with_structure(
    preset, changes, delivered, registry
):
    recipe = Request("dlpgan", preset=preset).resolve(registry)
    best = replace(LAST, **{"step": 50, "value": 0.05, **changes})
    assert verdict(recipe, best, LAST)[0] == delivered


def test_a_metric_without_a_spread_never_displaces_the_last(registry):
    recipe, last = Request("dlpgan", preset="quick").resolve(registry), replace(LAST, spread=0)
    assert not verdict(recipe, replace(last, step=50, value=0.099), last)[0]


def test_validation_does_not_move_the_test_split(tmp_path):
    folders = Folders(paint_domains(tmp_path, count=240) / "trainA")
    first, second = (
        Domain.split(folders, Data(train_images=10, validation_images=n)) for n in (0, 20)
    )
    assert first.test == second.test and first.train == second.train


@given(st.floats(60, 100_000), st.floats(0.05, 300))
def test_validation_takes_under_a_tenth_of_any_run(seconds, cost):
    parts = SimpleNamespace(recipe=SimpleNamespace(train=SimpleNamespace(validate_every=None)))
    domains, log = [SimpleNamespace(validation=["a.png"])] * 2, SimpleNamespace(rows=list)
    validation = Validation(parts, domains, None, Budget("seconds", seconds, 1), log)
    validation.bench, validation.cost = object(), cost
    for step in range(1, 1000):
        if validation.due(at := Position(step, seconds * step / 1000)):
            validation.spent += cost * (1 + (validation.real is None))
            validation.real = object()
            validation.results.append(replace(LAST, step=step, seconds=at.seconds))
    count = len(validation.results)
    assert validation.spent + cost * bool(count) <= 0.1 * seconds and count <= 20
    assert count >= 3 or seconds < max(125, 70 * cost)


def test_a_metric_that_is_out_of_reach_does_not_cost_the_run(run_of, capsys):
    run = run_of(**{"train.validation_metric": "kid-tv"})
    assert "Validation is off" in capsys.readouterr().err
    assert read_notes(run.model, "model")["step"] == 6 and not run.best.exists()


def test_a_model_that_copies_is_called_out(run_of, capsys):
    run = run_of(steps=1, **{"optimizers.generators.lr": 1e-9})
    warning = "the model for A → B only copies its input"
    assert warning in capsys.readouterr().err and warning in run.report.read_text("utf-8")


def test_tensorboard_gets_the_losses_and_pictures(data, tmp_path, capsys):
    flags = "--data", data, "--steps=3", "--out", tmp_path, "--log=tensorboard", *sets(TINY)
    assert cli(capsys, "run", "cyclegan", *flags).status == 0
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    wanted = [(row["step"], pytest.approx(row["cycle"], rel=1e-5)) for row in logged(tmp_path)]
    assert [(event.step, event.value) for event in events.Scalars("loss/cycle")] == wanted
    assert sorted(events.Tags()["images"]) == ["forward", "reverse"]


def test_a_plugins_logger_hears_everything_and_a_failing_one_is_dropped(run_of, capsys):
    heard = []

    class Listener(Logger):
        def scalars(self, step, values):
            heard.extend(values)

        def close(self):
            heard.append("closed")

    class Failing(Logger):
        def image(self, step, name, pixels):
            raise ConnectionError

    parts = plugin(loggers={"listener": Listener, "failing": Failing}, metrics={"change": Change})
    settings = {"loggers": {"listener": {}, "failing": {}}, "train.validation_metric": "change"}
    run_of(registry=load_registry([parts]), **settings)
    assert {"loss/cycle", "validation/change"} <= set(heard) and heard[-1] == "closed"
    assert capsys.readouterr().err.count("The logger failing failed") == 1
