import os
import subprocess
import time

import pytest
import torch

from unpaired import Run, resume, train

from .helpers import (
    TINY,
    UNPAIRED,
    assert_same_tensors,
    logged,
    pixels,
    relative_error,
    sets,
    trainer_of,
)

SMALLEST = TINY | {"generators.G.blocks": 0, "generators.F.blocks": 0}


def assert_compiled_equals_eager(name, registry, settings, device):
    eager, compiled = (
        trainer_of(name, registry, settings | {"train.compile": on}, device) for on in (False, True)
    )
    wanted, found = (trainer.step(pixels(), 0, 0) for trainer in (eager, compiled))
    assert found.tolist() == pytest.approx(wanted.tolist(), rel=1e-3)
    for phase in eager.optimizers:
        wanted, found = (t.optimizers[phase].state_dict()["0.exp_avg"] for t in (eager, compiled))
        assert relative_error(found, wanted) < 0.03
    with torch.compiler.set_stance("fail_on_recompile"):
        for step in range(1, 6):
            assert compiled.step(pixels(step), step, 0).isfinite().all()


def test_a_step_traces_once_and_computes_the_same(registry, monkeypatch):
    """Traced and differentiated as for compilation, but run by the ordinary kernels."""
    compile = torch.compile
    monkeypatch.setattr(torch, "compile", lambda f, **_: compile(f, backend="aot_eager"))
    settings = SMALLEST | {
        "losses.semantic": {"edges": "sobel", "stages": 2},
        "generators.G.depth": 2,
    }
    assert_compiled_equals_eager("dlpgan", registry, settings, "cpu")


@pytest.mark.cuda
def test_compiled_kernels_compute_the_same(registry, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    assert_compiled_equals_eager("cyclegan", registry, SMALLEST, "cuda")


def test_without_a_compiler_it_says_so_once_and_trains(data, tmp_path):
    run = Run(tmp_path / "run")
    command = [
        *UNPAIRED,
        "run",
        "cyclegan",
        "--data",
        data,
        "--steps=2",
        "--device=cpu",
        "--out",
        run.path,
    ]
    environment = {
        "CXX": str(tmp_path / "none"),
        "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache"),
    }
    result = subprocess.run(
        command + sets(TINY | {"train.compile": True}),
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    assert result.stderr.count("Compilation is off") == 1
    assert len(logged(run.path)) == 2


def train_two_steps(data, output_directory, *, compile):
    settings = SMALLEST | {"train.compile": compile}
    return train(
        "cyclegan", data=data, settings=settings, steps=2, out=output_directory, device="cpu"
    )


@pytest.mark.parametrize("failing_function", ["generator_losses", "discriminator_losses", None])
def test_warm_up_changes_no_state_even_if_compilation_fails(
    failing_function, data, tmp_path, monkeypatch, capsys
):
    def raise_backend_error(batch):
        raise RuntimeError("the backend failed\nwith details")

    monkeypatch.setattr(
        torch,
        "compile",
        lambda f, **_: raise_backend_error if f.__name__ == failing_function else f,
    )
    expected, actual = (train_two_steps(data, tmp_path / str(x), compile=x) for x in (False, True))
    assert_same_tensors(actual.checkpoints.files()[-1], expected.checkpoints.files()[-1])
    assert capsys.readouterr().err.count("(the backend failed)") == bool(failing_function)


def test_compile_time_is_not_charged_to_the_run(data, tmp_path, monkeypatch):
    """Each function's first call advances both clocks by an hour."""
    compiled = set()
    for name in ("monotonic", "process_time"):
        clock = getattr(time, name)
        monkeypatch.setattr(time, name, lambda clock=clock: clock() + 3600 * len(compiled))
    monkeypatch.setattr(torch, "compile", lambda f, **_: lambda batch: compiled.add(f) or f(batch))
    run = train_two_steps(data, tmp_path, compile=True)
    assert len(compiled) == 3
    assert run.checkpoints.latest().seconds < 3600


def test_resume_turns_compilation_off_for_the_rest_of_the_run(data, tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "compile", lambda f, **_: f)
    run = train_two_steps(data, tmp_path, compile=True)
    monkeypatch.setattr(torch, "compile", lambda f, **_: pytest.fail("it compiled"))
    resume(run, steps=3, settings={"train.compile": False}, device="cpu")
    resume(run, steps=4, device="cpu")
    assert (run.recipe.train.compile, run.checkpoints.latest().step) == (False, 4)
    assert train_two_steps(data, tmp_path, compile=True) == run
