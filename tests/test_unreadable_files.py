"""An unreadable file stops the command and changes nothing. A damaged file is never deleted."""

import errno
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from unpaired import Run, UserError, load, resume, train
from unpaired.inference.tensor_file import read_tensors, write_tensors
from unpaired.training.budget import Budget
from unpaired.training.checkpoints import Position

from .faults import Child, linux_only, offline_and_unprivileged
from .helpers import TINY, assert_same_tensors, cli, logged, sets

SETTINGS = TINY | {
    "train.checkpoint_minutes": 0,
    "train.validate_every": 1,
    "train.validation_metric": "ssim",
    "data.validation_images": 2,
}
NEWEST_CHECKPOINT = "checkpoints/step-000000003.safetensors"
RUN_FILES = [
    NEWEST_CHECKPOINT,
    "checkpoints",
    *(f"{name}.safetensors" for name in ("model", "best", "last")),
    "run.json",
    "recipe.yaml",
    "metrics.jsonl",
    "validation.jsonl",
    ".",
]


@pytest.fixture(scope="module")
def original(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("original")
    return train("cyclegan", data=data, settings=SETTINGS, steps=3, out=out, device="cpu")


@pytest.fixture
def run(original, tmp_path, monkeypatch):
    """A copy of the finished run, in the default run directory."""
    monkeypatch.chdir(tmp_path)
    return Run(shutil.copytree(original.path, Path("runs/cyclegan")))


def read_run_files():
    return {path: path.read_bytes() for path in Path("runs").rglob("[!.]*") if path.is_file()}


def list_run_arguments(data):
    return ["run", "cyclegan", "--data", data, "--steps=3", "--device=cpu", *sets(SETTINGS)]


def corrupt_tensor(path):
    content = bytearray(path.read_bytes())
    content[-500] ^= 1
    path.write_bytes(content)


def corrupt_recipe(path):
    path.write_bytes(path.read_bytes().replace(b'size\\": 32', b'size\\": 36'))


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:-100])


@contextmanager
def inject_io_errors(target, method_names):
    def wrap_method(method):
        def raise_for_target(path, *arguments, **options):
            if path.absolute().is_relative_to(target.absolute()):
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            return method(path, *arguments, **options)

        return raise_for_target

    with pytest.MonkeyPatch.context() as patch:
        for name in method_names:
            patch.setattr(Path, name, wrap_method(getattr(Path, name)))
        yield


@pytest.mark.parametrize("method_names", [("open", "iterdir"), ("open", "iterdir", "stat")])
@pytest.mark.parametrize("name", RUN_FILES)
def test_io_error_stops_run_and_resume(name, method_names, run, data, capsys):
    contents = read_run_files()
    run_arguments = list_run_arguments(data)
    commands = [
        run_arguments,
        [*run_arguments, "--out", run.path],
        ["resume", run.path, "--steps=5"],
    ]
    for arguments in commands:
        with inject_io_errors(run.path / name, method_names):
            result = cli(capsys, *arguments)
        assert result.status == 2
        assert f"Cannot read {run.path / name}" in result.err
        assert os.strerror(errno.EIO) in result.err and "damaged" not in result.err
        assert read_run_files() == contents


@linux_only
def test_permission_error_stops_resume(run):
    contents = read_run_files()
    for name in (NEWEST_CHECKPOINT, "checkpoints", "model.safetensors"):
        path = (run.path / name).absolute()
        mode = path.stat().st_mode
        path.chmod(0)
        child = Child("resume", run.path.absolute(), "--steps=5", before=offline_and_unprivileged)
        assert child.status() == 2 and f"Cannot read {path}: Permission denied" in child.said
        path.chmod(mode)
        assert read_run_files() == contents


def test_damaged_checkpoint_is_renamed_and_never_replaced(run):
    checkpoint = run.path / NEWEST_CHECKPOINT
    for corrupt, suffix in ((corrupt_tensor, ".damaged"), (truncate_file, ".damaged-2")):
        corrupt(checkpoint)
        content = checkpoint.read_bytes()
        run.model.unlink()
        resume(run, device="cpu")
        assert checkpoint.with_name(checkpoint.name + suffix).read_bytes() == content
    assert len(list(checkpoint.parent.glob("*.damaged*"))) == 2


@pytest.mark.parametrize("corrupt", [corrupt_tensor, corrupt_recipe, truncate_file])
def test_resume_restores_damaged_model_of_finished_run(corrupt, run, original):
    corrupt(run.model)
    content = run.model.read_bytes()
    with pytest.raises(UserError, match=r"damaged|cut short"):
        load(run)
    resume(run, device="cpu")
    assert_same_tensors(run.model, original.model)
    assert load(run).recipe.data.size == 32
    assert (run.path / "model.safetensors.damaged").read_bytes() == content
    assert logged(run.path) == logged(original.path)


def test_damaged_best_model_is_renamed_and_not_delivered(run):
    corrupt_tensor(run.best)
    resume(run, steps=4, device="cpu")
    assert (run.path / "best.safetensors.damaged").is_file()
    assert run.delivered.step == 4 and run.find_damaged_models() == {}


def test_damaged_model_without_checkpoints_is_kept(run):
    truncate_file(run.model)
    shutil.rmtree(run.checkpoints.folder)
    contents = read_run_files()
    with pytest.raises(UserError, match="no checkpoint to restore"):
        resume(run, device="cpu")
    assert read_run_files() == contents


def test_no_single_bit_error_changes_what_is_read(tmp_path):
    path, weight = tmp_path / "model.safetensors", torch.arange(6.0).view(2, 3)
    write_tensors(path, "model", {"weight": weight}, recipe={"size": 32}, step=7)
    content = path.read_bytes()
    for index in range(8 * len(content)):
        corrupted = bytearray(content)
        corrupted[index // 8] ^= 1 << index % 8
        path.write_bytes(corrupted)
        try:
            tensors, notes = read_tensors(path, "model")
        except UserError:
            continue
        assert torch.equal(tensors["weight"], weight)
        assert (notes["recipe"], notes["step"]) == ({"size": 32}, 7)


def test_model_with_note_added_by_earlier_release_opens(run):
    with safe_open(run.model, "pt") as file:
        metadata = file.metadata() | {"added": "1"}
    save_file(load_file(run.model), "copy.safetensors", metadata)
    assert load("copy.safetensors").recipe.data.size == 32


@given(total=st.integers(0, 30), raised_step=st.integers(0, 30), step=st.integers(0, 30))
def test_schedule_restarts_only_below_total(total, raised_step, step):
    budget = Budget("step", total, 1, raised_at=Position(raised_step))
    start = raised_step if raised_step < total else 0
    expected = min(1, max(0, step - start) / (total - start)) if total else 1
    assert budget.scheduled(Position(step)) == pytest.approx(expected)


def test_budget_lowered_to_previous_total_after_rollback(run, original):
    resume(run, steps=4, device="cpu")
    shutil.rmtree(run.checkpoints.folder)
    shutil.copytree(original.checkpoints.folder, run.checkpoints.folder)
    for path in (run.path / NEWEST_CHECKPOINT, run.model):
        path.unlink()
    resume(run, steps=3, device="cpu")
    assert_same_tensors(run.last, original.last)
