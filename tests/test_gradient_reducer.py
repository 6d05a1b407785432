"""The overlapped all-reduce, in two gloo processes that each run this module's checks."""

import copy
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.utils.checkpoint import checkpoint

from unpaired.hardware import Hardware
from unpaired.recipe.schema import Adam
from unpaired.training import gradient_reducer
from unpaired.training.gradient_reducer import GradientReducer
from unpaired.training.optimizer import FIRST_SCALE, Optimizer
from unpaired.training.replicas import RENDEZVOUS, Replicas, joined

BIAS_SIZE, WEIGHT_SIZE = 2, 36


def build_layers():
    torch.manual_seed(0)
    layers = nn.ModuleList(nn.Conv2d(2, 2, 3, padding=1) for _ in range(4))
    return layers.to(memory_format=torch.channels_last)


def compute_loss(layers, indices, rank, reentrant=False):
    x = torch.randn(1, 2, 4, 4, generator=torch.Generator().manual_seed(rank)).requires_grad_()
    for index in indices:
        x = checkpoint(layers[index], x, use_reentrant=True) if reentrant else layers[index](x)
    return x.square().mean()


def build_optimizer(layers, replicas, precision="float32"):
    return Optimizer([*layers.parameters()], Adam(), Hardware.pick("cpu", precision), replicas)


def check_overlap(replicas):
    """Layer 3 is unused, and the others run in the reverse of their registration order."""
    layers = build_layers()
    optimizer = build_optimizer(layers, replicas)
    optimizer.descend(compute_loss(layers, [2, 1, 0], replicas.rank))
    layers.requires_grad_(False).requires_grad_(True)
    started = []
    with patch.object(dist, "all_reduce", wraps=dist.all_reduce) as all_reduce:
        layers[2].weight.register_hook(lambda _: started.extend(all_reduce.call_args_list))
        optimizer.descend(compute_loss(layers, [2, 1, 0], replicas.rank))
    bucket_size = BIAS_SIZE + WEIGHT_SIZE
    assert [call.args[0].numel() for call in started] == [1, *[bucket_size] * 3]
    assert all(call.kwargs["async_op"] for call in started)
    assert all_reduce.call_count == 6  # the loss, four buckets and the progress


def check_gradients(replicas):
    """The graph changes between steps and between ranks, so the predictions are wrong."""
    layers = build_layers()
    reducer = GradientReducer([*layers.parameters()], replicas)
    for indices, reentrant in [
        (([0, 1], [0, 1]), False),
        (([0, 1, 2], [1, 0]), False),
        (([3], [2, 0, 3]), False),
        (([0, 1, 0, 0], [0, 1]), True),
        (([1], [1]), False),
    ]:
        reference = build_layers()
        losses = [compute_loss(reference, indices[rank], rank) / 2 for rank in (0, 1)]
        sum(losses).backward()
        loss = compute_loss(layers, indices[replicas.rank], replicas.rank, reentrant)
        mean_loss = loss.detach().clone()
        with reducer.average_gradients(mean_loss):
            loss.backward()
        torch.testing.assert_close(mean_loss, sum(losses))
        for actual, expected in zip(layers.parameters(), reference.parameters(), strict=True):
            torch.testing.assert_close(actual.grad, expected.grad, check_stride=True)
        layers.zero_grad()


def check_compiled_phase_and_resume(replicas):
    """A compiled loss with a new optimizer at every step equals an eager, unbroken run."""
    eager_layers, layers = build_layers(), build_layers()
    eager_optimizer = build_optimizer(eager_layers, replicas, "fp16")
    compiled_loss = torch.compile(lambda x: layers[0](layers[2](x)).mean(), backend="aot_eager")
    state = copy.deepcopy(eager_optimizer.state_dict())
    for step in range(3):
        x = torch.full((1, 2, 4, 4), 1.0 + step + replicas.rank)
        eager_optimizer.descend(eager_layers[0](eager_layers[2](x)).mean())
        optimizer = build_optimizer(layers, replicas, "fp16")
        optimizer.load_state_dict(state)
        optimizer.descend(compiled_loss(x))
        state = optimizer.state_dict()
        torch.compiler.set_stance("fail_on_recompile")
    torch.testing.assert_close(state, eager_optimizer.state_dict(), rtol=0, atol=0)
    assert (state["0.step"], state["2.step"]) == (3, 0)


def check_overflow_on_one_rank(replicas):
    layers = build_layers()
    optimizer = build_optimizer(layers, replicas, "fp16")
    optimizer.descend(compute_loss(layers, [0, 1], replicas.rank) * (1e38 if replicas.rank else 1))
    assert (optimizer.streak, optimizer.scale) == (-1, FIRST_SCALE / 2)
    assert all(map(torch.equal, layers.parameters(), build_layers().parameters()))


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_average_gradients_during_backward(tmp_path):
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
        "WORLD_SIZE": "2",
        RENDEZVOUS: (tmp_path / "store").as_uri(),
    }
    command, root = [sys.executable, "-m", __name__], Path(__file__).parent.parent
    workers = [subprocess.Popen(command, cwd=root, env=environment | {"RANK": x}) for x in "01"]
    try:
        assert [worker.wait(timeout=300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()


def test_one_process_runs_no_hooks_and_no_collectives():
    layers = build_layers()
    optimizer = build_optimizer(layers, Replicas())
    with patch.object(torch.Tensor, "register_post_accumulate_grad_hook") as register_hook:
        optimizer.descend(compute_loss(layers, [0, 1], 0))
    register_hook.assert_not_called()
    assert optimizer.streak == 1 and not dist.is_initialized()


if __name__ == "__main__":
    gradient_reducer.BUCKET_BYTES = 4 * (BIAS_SIZE + WEIGHT_SIZE)  # one layer in each bucket
    with joined("cpu") as (replicas, _):
        check_overlap(replicas)
        check_gradients(replicas)
        check_overflow_on_one_rank(replicas)
        check_compiled_phase_and_resume(replicas)
