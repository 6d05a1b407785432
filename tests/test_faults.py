"""Runs that are killed, paused, and out of disk or memory."""

import json
import random
import re
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import pytest

from unpaired import Run, UserError, load, resume, train

from .faults import Child, files_of, linux_only, memory_of
from .helpers import TINY, assert_same_tensors, cli, images, logged, sets

pytestmark = linux_only
OFTEN = TINY | {"train.checkpoint_minutes": 0.001}


def command(data, out, steps, settings=TINY):
    flags = "--data", data, "--steps", steps, "--device=cpu", "--out", out
    return "run", "cyclegan", *flags, *sets(settings)


def advice(said):
    """The arguments of the last command in a message."""
    words = shlex.split(said.strip().splitlines()[-1])
    return words[words.index("resume") :]


def test_killed_twenty_times_it_equals_an_unbroken_run(data, tmp_path):
    steps, run, chance = 400, Run(tmp_path / "run"), random.Random(0)
    partial, cut_short = "checkpoints/.partial-*", 0
    for number in range(20):
        left = set(run.path.glob(partial))
        child = Child(*command(data, run.path, steps, OFTEN))
        if number < 2:  # while the folder is being made
            child.wait_for(lambda: run.path.exists() and any(run.path.iterdir()))
        elif number % 2:
            child.wait_for(lambda old=left: set(run.path.glob(partial)) - old)
        else:
            child.wait_for(lambda this=child: " step " in this.said.partition(" on CPU")[2])
            time.sleep(chance.uniform(0, 0.6))
        assert child.process.is_alive(), child.said
        child.kill()
        cut_short += bool(set(run.path.glob(partial)) - left)
    assert cut_short and 0 < run.checkpoints.latest().step < steps

    unbroken = Child(*command(data, tmp_path / "unbroken", steps))
    last = Child(*command(data, run.path, steps, OFTEN), before=no_curves)
    assert (unbroken.status(), last.status()) == (0, 0), last.said
    assert "was killed" in last.said
    whole = Run(tmp_path / "unbroken")
    assert_same_tensors(run.model, whole.model)
    assert_same_tensors(run.checkpoints.files()[-1], whole.checkpoints.files()[-1])
    assert [row["step"] for row in logged(run.path)] == list(range(1, steps + 1))
    assert len(list(run.checkpoints.folder.iterdir())) == 2
    assert not list(run.path.rglob(".partial-*"))


def no_curves():
    """Drawing a report's curves at each of so many checkpoints would take most of the time."""
    from unpaired.report import page

    page.curve = lambda *_: b""


def test_a_checkpoint_with_a_changed_byte_does_not_push_out_the_whole_one(data, tmp_path, capsys):
    settings = TINY | {"train.checkpoint_minutes": 0}
    run = train("cyclegan", data=data, settings=settings, steps=3, out=tmp_path, device="cpu")
    older, newest = run.checkpoints.files()
    spoilt = bytearray(newest.read_bytes())
    spoilt[-500] ^= 1
    newest.write_bytes(spoilt)
    with run.log.open("ab") as log:
        log.write(b'\0\0\xff{"step": 4}')
    resume(run, steps=5, settings={"train.checkpoint_minutes": 3}, device="cpu")
    assert f"{newest} is damaged" in capsys.readouterr().err
    assert [file.name[-13] for file in run.checkpoints.files()] == ["2", "5"] and older.exists()
    assert [row["step"] for row in logged(run.path)] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("size", [4_000, 60_000])
def test_a_run_that_cannot_write_says_so_and_resumes(size, trained, data, tmp_path):
    child = Child(*command(data, tmp_path, 12), before=files_of(size))
    assert child.status() == 1 and "Traceback" not in child.said
    assert f"Cannot write in {tmp_path}" in child.said and "Free some space" in child.said
    assert Child(*command(data, tmp_path, 12)).status() == 0
    assert_same_tensors(Run(tmp_path).model, trained.model)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a small disk cannot be mounted here")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_disk_that_fills_mid_run_loses_no_checkpoint(small_disk, data, capsys):
    run = Run(small_disk / "run")
    child = Child(*command(data, run.path, 10**6, OFTEN))
    child.wait_for(run.model.exists)
    with (small_disk / "other").open("wb", buffering=0) as other:
        while child.process.is_alive():
            with suppress(OSError):
                other.write(bytes(2**16))
    assert child.status() == 1 and "Traceback" not in child.said
    assert re.search(r"No space left.* needs up to \d+ MB", child.said)
    assert load(run).translate(images()).shape == (1, 3, 32, 32)
    (small_disk / "other").unlink()
    steps = run.checkpoints.latest().step + 2
    assert cli(capsys, *advice(child.said), "--steps", steps).status == 0
    assert [row["step"] for row in logged(run.path)] == list(range(1, steps + 1))


@pytest.mark.parametrize("large", [{"data.batch": 64, "data.size": 256}, {"data.size": 2048}])
def test_out_of_memory_it_gives_commands_until_one_works(large, data, tmp_path):
    arguments, tries = command(data, tmp_path, 1, TINY | large | {"method.pool": 0}), 0
    while (child := Child(*arguments, before=memory_of(1200))).status():
        assert "Out of memory" in child.said and "Traceback" not in child.said
        arguments, tries = advice(child.said), tries + 1
        assert tries < 8
    assert tries and Run(tmp_path).model.exists()


def test_only_what_spares_memory_can_be_set_on_resuming(trained, tmp_path):
    with pytest.raises(UserError, match=r"another data\.size, start a new run"):
        resume(shutil.copytree(trained.path, tmp_path / "run"), settings={"data.size": 64})


def short_pauses():
    from unpaired.training import clock

    clock.PAUSE = 1.0


def test_time_asleep_is_not_taken_from_the_budget(data, tmp_path):
    flags = "--data", data, "--minutes=10", "--out", tmp_path, *sets(TINY)
    child = Child("run", "cyclegan", *flags, before=short_pauses)
    child.wait_for(lambda: len(logged(tmp_path)) > 20)
    child.send(signal.SIGSTOP)
    time.sleep(4)
    steps = len(logged(tmp_path))
    child.send(signal.SIGCONT)
    child.wait_for(lambda: len(logged(tmp_path)) > steps + 2)
    child.kill()
    before, after = (logged(tmp_path)[step]["seconds"] for step in (steps - 1, steps + 1))
    assert after - before < 4


def test_a_live_run_can_be_read_but_not_joined(data, tmp_path):
    child, run = Child(*command(data, tmp_path, 10**6, OFTEN), before=no_curves), Run(tmp_path)
    child.wait_for(run.model.exists)
    results = set()
    while len(results) < 4:
        assert child.process.is_alive(), child.said
        results.add(float(load(run).translate(images(1) * 0).sum()))
    second = Child(*command(data, tmp_path, 10**6, OFTEN))
    assert second.status() == 2 and "Another process" in second.said
    child.kill()


def test_a_finished_run_that_is_given_more_trains_at_its_full_rate(data, tmp_path, monkeypatch):
    rates = []
    monkeypatch.setattr(
        "unpaired.training.optimizer.Optimizer.set_rate", lambda _, rate: rates.append(rate)
    )
    settings = TINY | {"train.halve_every": 10, "losses.adversarial.weight": 0}
    run = train("cyclegan", data=data, settings=settings, steps=20, out=tmp_path)
    assert rates[-1] == pytest.approx(0.05)
    resume(run, steps=24)
    assert rates[20:] == pytest.approx([1, 1, 1, 0.5])
    assert json.loads((tmp_path / "run.json").read_text())["raised_at"]["step"] == 20
