"""Two CPU processes on gloo."""

import shutil
import signal
import subprocess
import sys

import psutil
import pytest
import torch
from safetensors.torch import load_file

from unpaired import Run, UserError, resume, train

from .helpers import TINY, assert_same_tensors, logged, relative_error, sets, spawn, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")

WORKER = """
import os, sys, torch
from unpaired import train
from unpaired.training.trainer import Trainer

step = Trainer.step
def step_and_save(self, *arguments):
    losses = step(self, *arguments)
    torch.save(list(self.method.parameters()), f"{out}-{os.environ['RANK']}.pt")
    return losses
Trainer.step = step_and_save
train("cyclegan", data=data, settings=settings, steps=4, out=out, device="cpu")
"""


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")


def test_under_torchrun_replicas_stay_equal_and_match_one_process(data, tmp_path):
    # At the usual rate, Adam turns roundings in tiny gradients into whole steps, and runs drift.
    slow = {f"optimizers.{phase}.lr": 1e-6 for phase in ("generators", "discriminators")}
    settings = TINY | slow | {"data.batch": 2, "method.pool": 0}
    two = Run(tmp_path / "two")
    script = tmp_path / "worker.py"
    script.write_text(f"data, out, settings = {str(data), str(two.path), settings!r}\n{WORKER}")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, script], check=True)
    first, second = (torch.load(f"{two.path}-{rank}.pt") for rank in (0, 1))
    assert all(map(torch.equal, first, second))

    one = train(
        "cyclegan", data=data, settings=settings, steps=4, out=tmp_path / "one", device="cpu"
    )
    for alone, together in zip(logged(one.path), logged(two.path), strict=True):
        assert together | {"seconds": 0} == pytest.approx(alone | {"seconds": 0}, rel=1e-3)
    found, wanted = (load_file(run.checkpoints.files()[-1]) for run in (two, one))
    for key in ("optimizer.generators/0.exp_avg", "optimizer.discriminators/0.exp_avg"):
        assert relative_error(found[key], wanted[key]) < 0.02


def test_a_job_that_is_stopped_or_loses_a_process_resumes_exactly(data, tmp_path):
    steps = 120
    arguments = {"data": data, "settings": TINY, "steps": steps, "device": "cpu", "devices": 2}
    unbroken = train("cyclegan", **arguments, out=tmp_path / "unbroken")
    assert unbroken.recipe.data.batch == 2
    run = Run(tmp_path / "run")

    def started_and_gone_on():
        flags = ["--steps", steps, "--device=cpu", "--devices=2", "--out", run.path, *sets(TINY)]
        job, begun_at = (
            spawn("run", "cyclegan", "--data", data, *flags),
            run.checkpoints.latest().step,
        )
        wait_for(lambda: len(logged(run.path)) > begun_at + 3, job)
        return job, begun_at

    job, _ = started_and_gone_on()
    job.terminate()
    assert job.communicate(timeout=120)[1].count("Stopped and saved") == 1

    job, begun_at = started_and_gone_on()
    job.send_signal(signal.SIGUSR1)
    wait_for(lambda: run.checkpoints.latest().step > begun_at, job)
    (follower,) = (p for p in psutil.Process(job.pid).children() if p.environ().get("RANK") == "1")
    follower.kill()
    assert "last checkpoint is intact" in job.communicate(timeout=120)[1]
    assert job.returncode == 1
    assert run.checkpoints.latest().step < steps

    resume(run, device="cpu", devices=2)
    assert_same_tensors(run.checkpoints.files()[-1], unbroken.checkpoints.files()[-1])
    assert [row["step"] for row in logged(run.path)] == list(range(1, steps + 1))


def test_a_mistake_in_a_worker_is_the_users_error(trained, tmp_path):
    copy = shutil.copytree(trained.path, tmp_path / "copy")
    with pytest.raises(UserError, match="2 devices cannot share"):
        resume(copy, steps=20, device="cpu", devices=2)
