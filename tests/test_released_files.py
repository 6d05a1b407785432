"""Files that the released commit wrote open, translate to the same pixels and resume.

tests/fixtures/make_release_fixture.py made the archive. Its runs were interrupted at step 12 of 14,
and `expected/` holds what the released commit then computed from them.
"""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from unpaired import Study, load

from .helpers import cli, logged

ARCHIVE = Path(__file__).with_name("fixtures") / "release-46d48d6.tar.xz"
INTERRUPTED_RUNS = [
    "cycle-paper",
    "cycle-quick",
    "dlpgan-paper",
    "dlpgan-quick",
    "sprint",
    "cut",
    "unit",
    "munit",
    "adain",
]
FINISHED_RUNS = ["finished", "gatys"]
RESUME_FLAGS = ["--device=cpu", "--registry=weights/catalog.yaml"]
UPDATE_TOLERANCE = 0.05
"""The error in the weights, as a fraction of their change during the resumed steps."""


@pytest.fixture(scope="module")
def release_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("release")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(directory, filter="data")
    yield directory
    shutil.rmtree(directory)  # about 200 MB


@pytest.fixture(scope="module")
def manifest(release_directory):
    return json.loads((release_directory / "manifest.json").read_text())


@pytest.fixture
def copy_run(release_directory, manifest, tmp_path, monkeypatch):
    """Make `tmp_path` the working directory, with the data. Return a function that adds a run."""
    shutil.copytree(release_directory / "data", tmp_path / "data")
    (tmp_path / "weights").mkdir()
    shutil.copy(release_directory / "weights/catalog.yaml", tmp_path / "weights")
    monkeypatch.setenv("UNPAIRED_WEIGHTS", str(release_directory / "weights"))
    monkeypatch.chdir(tmp_path)

    def copy(name):
        directory = Path(manifest["models"][name]["model"])
        return shutil.copytree(release_directory / directory, directory)

    return copy


def load_last_weights(run_directory):
    last = run_directory / "last.safetensors"
    return load_file(last if last.exists() else run_directory / "model.safetensors")


def assert_resumed_as_released(run_directory, initial_weights, expected_stem):
    expected_rows = expected_stem.with_suffix(".jsonl").read_text().splitlines()
    for actual, expected in zip(logged(run_directory), map(json.loads, expected_rows), strict=True):
        del expected["seconds"]
        assert {key: actual[key] for key in expected} == pytest.approx(expected, rel=5e-3, abs=1e-4)

    actual = load_last_weights(run_directory)
    expected = load_file(expected_stem.with_suffix(".safetensors"))
    assert actual.keys() == expected.keys()
    # A bias before a norm has a gradient of only rounding errors, which Adam scales to full steps.
    keys = [key for key, tensor in expected.items() if tensor.ndim > 1]
    error, update = (
        torch.stack([(weights[key] - expected[key]).norm() for key in keys]).norm()
        for weights in (actual, initial_weights)
    )
    assert error < UPDATE_TOLERANCE * update


@pytest.mark.parametrize("name", [*INTERRUPTED_RUNS, *FINISHED_RUNS, "imported"])
def test_model_translates_to_recorded_pixels(name, release_directory, manifest):
    path = release_directory / manifest["models"][name]["model"]
    model = load(path, device="cpu", precision="float32")
    with np.load(release_directory / f"expected/{name}.npz") as translations:
        assert len(translations) == 2 * len(model.generators)
        for key, expected in translations.items():
            generator, stem = key.split("-")
            source = np.array(Image.open(release_directory / f"inputs/{stem}.png"))
            actual = model.translate(source, generator == "F")
            assert np.abs(expected.astype(int) - source).mean() > 2
            assert np.abs(actual.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("command", ["resume", "run"])
@pytest.mark.parametrize("name", INTERRUPTED_RUNS)
def test_interrupted_run_reaches_recorded_weights(
    name, command, copy_run, release_directory, manifest, capsys
):
    run_directory = copy_run(name)
    initial_weights = load_last_weights(run_directory)
    arguments = {
        "resume": ["resume", run_directory, *RESUME_FLAGS],
        "run": manifest["models"][name]["arguments"],
    }
    result = cli(capsys, *arguments[command])
    assert (result.status, result.out.strip()) == (0, str(run_directory)), result.err
    assert "at step 12" in result.err
    assert_resumed_as_released(
        run_directory, initial_weights, release_directory / "expected" / name
    )


@pytest.mark.parametrize("name", FINISHED_RUNS)
def test_finished_run_keeps_its_model(name, copy_run, manifest, capsys):
    run_directory = copy_run(name)
    model_bytes = (run_directory / "model.safetensors").read_bytes()
    for arguments in (
        manifest["models"][name]["arguments"],
        ["resume", run_directory, *RESUME_FLAGS],
    ):
        result = cli(capsys, *arguments)
        assert (result.status, result.out.strip()) == (0, str(run_directory)), result.err
        assert "is finished" in result.err
    assert (run_directory / "model.safetensors").read_bytes() == model_bytes


def test_finished_run_with_larger_budget_reaches_recorded_weights(
    copy_run, release_directory, capsys
):
    run_directory = copy_run("finished")
    initial_weights = load_last_weights(run_directory)
    result = cli(capsys, "resume", run_directory, "--steps=14", *RESUME_FLAGS)
    assert result.status == 0, result.err
    assert_resumed_as_released(
        run_directory, initial_weights, release_directory / "expected/finished"
    )


def test_study_reopens_and_accepts_votes(copy_run, release_directory, manifest, capsys):
    recorded = manifest["study"]
    shutil.copytree(release_directory / "study", "study")
    for name in ("cycle-paper", "cut"):
        copy_run(name)

    def count_votes():
        shares = Study("study").results().shares
        return [shares[name].votes for name in recorded["models"]]

    for arguments in recorded["arguments"], ["study", "--out=study", "--results"]:
        result = cli(capsys, *arguments)
        assert result.status == 0, result.err
    assert count_votes() == [4, 2]

    store, token = Study("study").store, recorded["unfinished_token"]
    assert store.progress(token) == 1
    for index, trial in list(enumerate(store.sets(token)))[1:]:
        store.vote(token, index, list(trial.models).index(1))
    assert count_votes() == [4, 4]
