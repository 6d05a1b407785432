"""`python -m benchmarks.gpu`, in its short form on the CPU."""

import subprocess
import sys
from pathlib import Path

import torch

from benchmarks.gpu import parity
from benchmarks.gpu.context import build_independent_method
from benchmarks.gpu.runner import SECTIONS
from benchmarks.gpu.steps import find_loss_mismatch
from unpaired.nn.frozen import pretrained_in
from unpaired.training.replay import WARM_UP


def run_benchmark(table_path, *arguments):
    command = [sys.executable, "-m", "benchmarks.gpu", "--device=cpu", "--out", table_path]
    subprocess.run([*command, *arguments], cwd=Path(__file__).parents[1], check=True)
    rows = [line for line in table_path.read_text("utf-8").splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows[1:]]


def test_short_form_runs_every_section_offline(tmp_path):
    titles, _, _, results = zip(*run_benchmark(tmp_path / "gpu.md"), strict=True)
    for expected in ("relative error", "step, 32 px", "resume", "translate", "`structure`"):
        assert any(expected in title for title in titles)
    assert (results.count("ok"), sum("× as fast" in result for result in results)) == (2, 2)


def test_sections_past_the_time_limit_are_listed_as_incomplete(tmp_path):
    rows = run_benchmark(tmp_path / "gpu.md", "--minutes=0")
    assert [row[0] for row in rows if row[-1].startswith("incomplete")] == list(SECTIONS)


def test_parity_detects_a_wrong_gradient_with_correct_losses(registry, monkeypatch):
    parts = parity.resolve_small_recipe("cyclegan", "quick", registry)
    expected = parity.compute_step(parts, parity.CPU)

    def leaky_relu_with_identity_gradient(layer, x):
        return x + (torch.nn.functional.leaky_relu(x, layer.negative_slope) - x).detach()

    monkeypatch.setattr(torch.nn.LeakyReLU, "forward", leaky_relu_with_identity_gradient)
    errors = parity.compute_errors(parity.compute_step(parts, parity.CPU), expected)
    assert errors.loss < parity.LOSS_TOLERANCE
    assert not errors.is_within_tolerance


def test_a_cuda_graph_that_does_not_update_the_weights_is_detected():
    expected = [10 * 0.8**step for step in range(8)]
    stalled = [expected[min(step, WARM_UP)] for step in range(8)]
    assert find_loss_mismatch([1.01 * loss for loss in expected], expected) is None
    assert f"step {WARM_UP + 1} has loss" in find_loss_mismatch(stalled, expected)


def test_each_measurement_gets_its_own_frozen_networks(registry):
    """Loading DexiNed removes its batch norms, so one instance cannot be loaded twice."""
    parts = parity.resolve_small_recipe("dlpgan", None, registry)
    first, second = (set(pretrained_in(build_independent_method(parts))) for _ in range(2))
    assert "dexined" in {network.weights for network in first}
    assert first.isdisjoint(second)
