import shutil
import signal

import pytest

from unpaired import Run, UserError, resume, train

from .helpers import (
    TINY,
    assert_same_tensors,
    cli,
    logged,
    paint,
    paint_domains,
    sets,
    spawn,
    wait_for,
)

STEPS = 150


@pytest.fixture(scope="module")
def unbroken(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    return train("cyclegan", data=data, settings=TINY, steps=STEPS, out=out, device="cpu")


def test_stopped_in_every_way_and_resumed_it_equals_an_unbroken_run(unbroken, data, tmp_path):
    run = Run(tmp_path / "run")
    command = [
        "run",
        "cyclegan",
        "--data",
        data,
        "--steps",
        STEPS,
        "--device=cpu",
        "--out",
        run.path,
    ]
    command += sets(TINY)

    def started_and_gone_on():
        process, begun_at = spawn(*command), run.checkpoints.latest().step
        wait_for(lambda: len(logged(run.path)) > begun_at + 3, process)
        return process, begun_at

    for number in (signal.SIGINT, signal.SIGTERM):
        process, begun_at = started_and_gone_on()
        process.send_signal(number)
        assert "Stopped and saved" in process.communicate()[1]
        assert process.returncode == 1
        assert begun_at < run.checkpoints.latest().step == len(logged(run.path)) < STEPS

    process, begun_at = started_and_gone_on()
    with pytest.raises(UserError, match="Another process"):
        resume(run.path)
    process.send_signal(signal.SIGUSR1)
    wait_for(
        lambda: len(logged(run.path)) > run.checkpoints.latest().step + 2 > begun_at + 2, process
    )
    process.kill()
    process.communicate()

    resume(run.path, device="cpu")
    assert_same_tensors(run.model, unbroken.model)
    assert_same_tensors(run.checkpoints.files()[-1], unbroken.checkpoints.files()[-1])
    assert [row["step"] for row in logged(run.path)] == list(range(1, STEPS + 1))
    assert len(run.checkpoints.files()) == 2


@pytest.mark.parametrize("precision", ["float32", "bf16"])
def test_a_damaged_checkpoint_is_named_and_the_one_before_is_used(
    data, tmp_path, capsys, precision
):
    settings = TINY | {"train.checkpoint_minutes": 0, "train.precision": precision}
    run = train("cyclegan", data=data, settings=settings, steps=3, out=tmp_path / "r", device="cpu")
    whole = shutil.move(run.model, tmp_path / "whole.safetensors")
    newest = run.checkpoints.files()[-1]
    newest.write_bytes(newest.read_bytes()[:-100])
    resume(run.path, device="cpu")
    assert newest.name in capsys.readouterr().err
    assert_same_tensors(run.model, whole)


@pytest.fixture
def copy(trained, tmp_path):
    return Run(shutil.copytree(trained.path, tmp_path / "copy"))


def test_the_identical_command_says_that_it_is_finished(copy, data, capsys):
    written = copy.model.stat().st_mtime_ns
    result = cli(
        capsys, "run", "cyclegan", "--data", data, "--steps=12", "--out", copy.path, *sets(TINY)
    )
    assert (result.status, result.out) == (0, f"{copy.path}\n")
    assert "is finished" in result.err
    assert copy.model.stat().st_mtime_ns == written


def test_a_run_killed_after_its_last_checkpoint_still_delivers(copy, trained):
    copy.model.unlink()
    resume(copy.path, device="cpu")
    assert_same_tensors(copy.model, trained.model)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"seed": 1}, "differs in train.seed"), ({"steps": 1_000_000}, "resume .* --steps 1000000")],
)
def test_a_folder_that_holds_another_run_is_refused(copy, data, change, message):
    with pytest.raises(UserError, match=message):
        train("cyclegan", data=data, settings=TINY, out=copy.path, **{"steps": 12, **change})


def test_a_folder_of_other_files_is_left_alone(data, tmp_path):
    paint(tmp_path / "holiday.png")
    with pytest.raises(UserError, match="not an empty folder or a run"):
        train("cyclegan", data=data, settings=TINY, out=tmp_path)
    with pytest.raises(UserError, match="not a run folder"):
        resume(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["holiday.png"]


def test_default_folders_keep_different_runs_apart(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = [train("cyclegan", data=data, settings=TINY, steps=1, seed=seed) for seed in (0, 1, 0)]
    assert [run.path.name for run in runs] == ["cyclegan", "cyclegan-2", "cyclegan"]


def test_a_new_budget_is_a_total(copy):
    resume(copy.path, steps=15)
    assert [row["step"] for row in logged(copy.path)] == list(range(1, 16))
    assert copy.recipe.train.steps == 15


def test_a_model_is_not_lost_when_its_checkpoints_were_deleted(copy, trained, capsys):
    shutil.rmtree(copy.path / "checkpoints")
    resume(copy)
    assert "is finished" in capsys.readouterr().err
    with pytest.raises(UserError, match="no checkpoints"):
        resume(copy, steps=20)
    assert copy.model.read_bytes() == trained.model.read_bytes()


def test_a_run_inside_its_data_folder_resumes_from_anywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(paint_domains(tmp_path, ("paintings", "photos")))
    first, second = (train("cyclegan", data=".", settings=TINY, steps=1) for _ in range(2))
    assert first == second
    typed = {"data.source": {"type": "folder", "path": "paintings"}}
    run = train("cyclegan", target="photos", settings=TINY | typed, steps=1, out=tmp_path / "r")
    shutil.copy(run.samples / "forward-000000001.jpg", run.samples / "forward-000000001 copy.jpg")
    monkeypatch.chdir(tmp_path / "photos")
    assert resume(run, steps=2).checkpoints.latest().step == 2
