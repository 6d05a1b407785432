"""Runs whose folders, images, software or hardware change between sittings."""

import json
import shutil
from functools import partial

import pytest
import torch

from unpaired import Run, UserError, evaluate, load, load_registry, resume, train
from unpaired.data import batches
from unpaired.data.batches import Batches
from unpaired.plugin import Logger
from unpaired.recipe.parts import Parts
from unpaired.training.optimizer import Optimizer

from .helpers import TINY, assert_same_tensors, cli, logged, paint, paint_domains, sets

SETTINGS = TINY | {"train.checkpoint_minutes": 0}
PLUGIN = """
from unpaired.plugin import hookimpl
register_losses = hookimpl(lambda register: register("mine", "unpaired.losses.pixel:Cycle"))
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A project of data and a finished run of three steps."""
    root = tmp_path_factory.mktemp("original")
    paint_domains(root / "data", count=24)
    return train("cyclegan", data=root / "data", settings=SETTINGS, steps=3, out=root / "run")


def interrupted(folder, **arguments):
    """The same run, lacking its last step."""
    paint_domains(folder / "data", count=24)
    run = train("cyclegan", data=folder / "data", settings=SETTINGS, steps=3, **arguments)
    run.model.unlink()
    run.checkpoints.files()[-1].unlink()
    return run


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_project_that_moves_goes_on_by_the_identical_command(
    move, original, tmp_path, monkeypatch
):
    (tmp_path / "old").mkdir()
    monkeypatch.chdir(tmp_path / "old")
    interrupted(tmp_path / "old")
    monkeypatch.chdir(move(tmp_path / "old", tmp_path / "新 的"))
    run = train("cyclegan", data="data", settings=SETTINGS, steps=3)
    assert run.path.as_posix() == "runs/cyclegan"
    assert_same_tensors(run.model, original.model)


def test_a_run_finds_data_that_moved_with_it_and_data_that_stayed(original, tmp_path):
    interrupted(tmp_path / "old", out=tmp_path / "old" / "run")
    new = shutil.move(tmp_path / "old", tmp_path / "new")
    assert_same_tensors(resume(new / "run").model, original.model)
    alone = shutil.move(new / "run", tmp_path / "alone")
    assert evaluate(alone, metrics=["ssim"]) == evaluate(original, metrics=["ssim"])
    assert resume(alone, steps=4).checkpoints.latest().step == 4


@pytest.mark.parametrize("flags", [("--data", ""), ("--source", "trainA", "--target", "trainB")])
def test_a_run_is_told_where_its_data_went(flags, original, tmp_path, capsys):
    run = interrupted(tmp_path, out=tmp_path / "run")
    moved = shutil.move(tmp_path / "data", tmp_path / "elsewhere")
    assert "--data DIR" in cli(capsys, "resume", run.path).err
    other = paint_domains(tmp_path / "other", count=24, first=50)
    assert "gone or changed" in cli(capsys, "resume", run.path, "--data", other).err
    places = [flag if flag.startswith("--") else moved / flag for flag in flags]
    assert cli(capsys, "resume", run.path, *places).status == 0
    assert_same_tensors(run.model, original.model)
    assert cli(capsys, "evaluate", run.path, "--metric=ssim").status == 0


def test_other_data_is_another_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = interrupted(tmp_path)
    larger = paint_domains(shutil.copytree("data", tmp_path / "larger"), first=90)
    second = train("cyclegan", data=larger, settings=SETTINGS, steps=3)
    shutil.rmtree("data")
    third = train(
        "cyclegan", data=paint_domains(tmp_path / "new", first=40), settings=SETTINGS, steps=3
    )
    assert len({first, second, third}) == 3


def test_changed_images_are_named_and_no_test_image_is_trained_on(tmp_path, capsys, monkeypatch):
    run = interrupted(tmp_path, out=tmp_path / "run")
    source = run.domains(Parts(run.recipe, load_registry()))[0]
    shutil.copy(source.test[0], source.train[0])
    source.train[1].unlink()
    added = paint(tmp_path / "data" / "trainA" / "added.png")
    read, viewed = set(), batches.viewed
    monkeypatch.setattr(batches, "viewed", lambda file, *how: read.add(file) or viewed(file, *how))
    resume(run, steps=44, settings={"train.checkpoint_minutes": 3})
    assert f"will be skipped: {source.train[0]}, {source.train[1]}" in capsys.readouterr().err
    assert read & {added, *source.test, *source.train} == set(source.train[2:])

    source.train[2].unlink()
    with pytest.raises(UserError, match="3 of the 22 images"):
        resume(run, steps=45)
    paint(source.test[0], seed=999)
    with pytest.raises(UserError, match="test images are gone or changed"):
        evaluate(run, metrics=["ssim"])


def test_an_image_that_is_replaced_mid_run_is_not_used(original, tmp_path, capsys):
    run = interrupted(tmp_path, out=tmp_path / "run")
    domains = run.domains(Parts(run.recipe, load_registry()))
    crops = Batches(domains, run.recipe.data, 0)
    paint(domains[0].train[0], colour=(0, 255, 0))
    assert max(crops[step][0, ..., 1].mean() for step in range(22)) < 150
    assert f"Skipping {domains[0].train[0]}" in capsys.readouterr().err


def test_a_copy_of_a_training_image_is_no_test_image(tmp_path, capsys):
    data = paint_domains(paint_domains(tmp_path / "data"), ("testA", "testB"), count=3, first=7)
    run = train("cyclegan", data=data, settings=TINY, steps=1, out=tmp_path / "run")
    assert [sorted(side["test"]) for side in run.record["split"]] == [["8.png", "9.png"]] * 2
    assert "copies of training images" in capsys.readouterr().err


def test_changed_software_is_named_and_a_missing_plugin_is_asked_for(data, tmp_path, capsys):
    (plugin := tmp_path / "mine.py").write_text(PLUGIN)
    run, settings = Run(tmp_path / "run"), sets(TINY | {"losses.more.type": "mine"})
    flags = "--data", data, "--steps=1", "--out", run.path, "--plugin", plugin
    assert cli(capsys, "run", "cyclegan", *flags, *settings).status == 0
    assert run.record["versions"]["torch"] in torch.__version__
    assert f"'mine', from the plugin {plugin}" in cli(capsys, "resume", run.path, "--steps=2").err
    assert "began with" not in cli(capsys, "resume", run.path, "--steps=2", "--plugin", plugin).err
    plugin.write_text(PLUGIN + "# edited")
    record = run.record
    record["versions"]["torch"] = "1.0"
    (run.path / "run.json").write_text(json.dumps(record))
    result = cli(capsys, "resume", run.path, "--steps=3", "--plugin", plugin)
    assert result.status == 0 and "torch 1.0, now" in result.err and "plugin mine.py" in result.err


@pytest.mark.parametrize("order", [("float32", "bf16"), ("bf16", "float32")])
def test_a_run_resumes_on_hardware_of_another_precision(order, data, tmp_path, monkeypatch, capsys):
    settings = TINY | {"train.precision": "auto"}
    monkeypatch.setattr("unpaired.hardware.best_precision", lambda _: order[0])
    run = train("cyclegan", data=data, settings=settings, steps=2, out=tmp_path, device="cpu")
    monkeypatch.setattr("unpaired.hardware.best_precision", lambda _: order[1])
    resume(run, steps=4, device="cpu")
    assert f"The run was on CPU in {order[0]}" in capsys.readouterr().err
    assert run.recipe.train.precision == order[1] and logged(run.path)[-1]["cycle"] > 0


@pytest.mark.parametrize("change", ["test added", "test gone", "renamed", "emptied", "first model"])
def test_ordinary_changes_do_not_start_the_run_again(change, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(data := paint_domains(tmp_path / "old"))
    tests = partial(paint_domains, data, ("testA", "testB"), first=20)
    arguments = {"data": ".", "settings": SETTINGS, "steps": 2}
    if change == "test gone":
        tests()
    elif change in ("renamed", "emptied"):
        arguments |= {"data": None, "source": "trainA", "target": "trainB"}
    elif change == "first model":
        arguments["start_from"] = shutil.copy(trained.model, "base.safetensors")
    run = train("cyclegan", **arguments)
    run.model.unlink()
    if change == "test added":
        tests()
    elif change == "test gone":
        shutil.rmtree("testA")
    elif change == "first model":
        monkeypatch.chdir(shutil.move(data, tmp_path / "new"))
    else:
        arguments["source"] = shutil.move("trainA", "inks")
        if change == "emptied":
            (data / "trainA").mkdir()
    assert train("cyclegan", **arguments) == run and run.model.exists()


def test_a_finished_run_says_when_its_images_are_no_longer_those_there(tmp_path, capsys):
    arguments = {"data": paint_domains(tmp_path / "data"), "settings": TINY, "out": tmp_path / "r"}
    train("cyclegan", steps=1, **arguments)
    paint_domains(tmp_path / "data", count=5, first=20)
    train("cyclegan", steps=1, **arguments)
    assert "has 5 more images" in capsys.readouterr().err
    paint_domains(tmp_path / "data", ("trainB", "trainA"))
    train("cyclegan", steps=1, **arguments)
    assert "choose another --out" in capsys.readouterr().err


def test_when_its_images_vanish_mid_run_it_saves_and_stops(original, tmp_path):
    class Mover(Logger):
        def scalars(self, step, values):
            if step == 2:
                shutil.move(tmp_path / "data", tmp_path / "away")

    registry, run = load_registry(), Run(tmp_path / "run")
    registry.add("loggers", "mover", Mover)
    settings = TINY | {"data.cache_mb": 0, "loggers.mover": {}}
    data = paint_domains(tmp_path / "data", count=24)
    with pytest.raises(UserError, match=r"(?s)gone or changed.*--data DIR"):
        train("cyclegan", data=data, settings=settings, steps=99, out=run, registry=registry)
    step = run.checkpoints.latest().step
    assert 2 <= step == logged(run.path)[-1]["step"] < 99
    resume(run, data=tmp_path / "away", steps=step + 1, registry=registry)


@pytest.mark.parametrize(("batch", "rates"), [(1, [2 / 7, 1 / 7]), (4, [2 / 7])])
def test_another_batch_keeps_an_epoch_budget_and_its_schedule(
    batch, rates, data, tmp_path, monkeypatch
):
    settings = SETTINGS | {"data.batch": 2, "losses.adversarial.weight": 0}
    run, found = train("cyclegan", data=data, settings=settings, epochs=2, out=tmp_path), []
    run.model.unlink()
    run.checkpoints.files()[-1].unlink()  # it has seen 12 of 14 images
    monkeypatch.setattr(Optimizer, "set_rate", lambda _, rate: found.append(rate))
    for _ in range(2):
        resume(run, settings={"data.batch": batch})
    assert found == pytest.approx(rates)


def test_a_model_with_a_changed_byte_is_refused(trained, tmp_path):
    spoilt = bytearray(trained.model.read_bytes())
    spoilt[-100] ^= 1
    (tmp_path / "m.safetensors").write_bytes(spoilt)
    with pytest.raises(UserError, match="damaged"):
        load(tmp_path / "m.safetensors")
