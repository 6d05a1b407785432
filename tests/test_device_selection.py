"""Device selection and assignment to ranks, with mocked GPUs."""

import json
import warnings
from contextlib import nullcontext
from unittest.mock import MagicMock, Mock

import pytest
import torch
import torch.distributed as dist

from unpaired import UserError, hardware
from unpaired.cuda_support import is_compatible
from unpaired.hardware import Hardware, pick_device, select_devices
from unpaired.training import jobs, launch, replicas, worker


@pytest.fixture
def mock_gpus(monkeypatch):
    def install_gpus(*capabilities, architectures=("sm_75", "sm_86", "sm_90"), cuda="13.0"):
        monkeypatch.setattr(torch.version, "cuda", cuda)
        for name, function in {
            "is_available": lambda: True,
            "device_count": lambda: len(capabilities),
            "get_arch_list": lambda: list(architectures),
            "get_device_capability": lambda index: divmod(capabilities[index], 10),
            "get_device_name": lambda index: f"GPU {index}",
            "set_device": Mock(),
        }.items():
            monkeypatch.setattr(torch.cuda, name, function)

    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    hardware._report_skipped_gpu.cache_clear()
    return install_gpus


@pytest.fixture
def mock_rank(monkeypatch):
    """Return a function that makes this process one rank of a mocked process group."""

    def install_rank(rank, world_size, gather=None):
        def gather_requests(outputs, request, group):
            outputs[:] = gather(request) if gather else [request] * world_size

        for name, value in {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": world_size}.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
        for name in ("init_process_group", "new_group", "destroy_process_group"):
            monkeypatch.setattr(dist, name, Mock())
        monkeypatch.setattr(dist, "get_rank", lambda: rank)
        monkeypatch.setattr(dist, "get_world_size", lambda: world_size)
        monkeypatch.setattr(dist, "all_gather_object", gather_requests)

    return install_rank


def get_assigned_device(name):
    with replicas.joined(name) as (_, device):
        return str(device)


@pytest.mark.parametrize(
    ("architecture", "compatible", "incompatible"),
    [
        ("sm_86", [86, 89], [75, 80, 87, 90]),
        ("sm_120", [120, 121], [100, 130]),
        ("compute_86", [86, 87, 90, 120], [80]),
        ("sm_100a", [100], [103]),
        ("compute_90a", [90], [100]),
        ("compute_100f", [100, 103], [120]),
        ("gfx90a", [90], []),
    ],
)
def test_binary_and_ptx_compatibility(architecture, compatible, incompatible):
    actual = [x for x in compatible + incompatible if is_compatible(architecture, x, (13, 0))]
    assert actual == compatible


@pytest.mark.skipif(not hasattr(torch.cuda, "_device_requirement"), reason="torch has no table")
@pytest.mark.parametrize(("cuda_version", "minimum"), [((12, 6), 50), ((13, 2), 75)])
def test_binary_compatibility_matches_the_table_in_torch(cuda_version, minimum, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", ".".join(map(str, cuda_version)))
    capabilities = [x for x in torch.cuda.DEVICE_REQUIREMENT if x >= minimum]
    for target in capabilities:
        expected = [x for x in capabilities if x in torch.cuda._device_requirement(target)]
        actual = [x for x in capabilities if is_compatible(f"sm_{target}", x, cuda_version)]
        assert actual == expected


@pytest.mark.parametrize("name", [None, "auto", "cuda"])
def test_an_unsupported_gpu_is_skipped_and_reported_once(
    name, mock_gpus, mock_rank, monkeypatch, capsys
):
    mock_gpus(61, 89, 120, 90)
    assert [gpu.index for gpu in select_devices(name, 2)] == [1, 3]
    assert str(pick_device(name)) == "cuda:1"
    stderr = capsys.readouterr().err
    assert stderr.count("no kernels for cuda:0 (GPU 0, compute capability 6.1)") == 1
    assert stderr.count("no kernels for cuda:2 (GPU 2, compute capability 12.0)") == 1
    with pytest.raises(UserError, match=r"is 3; with --device cuda here it goes from 1 to 2"):
        select_devices(name, 3)
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert str(pick_device(name)) == "cuda:1"
    mock_rank(1, 2)
    assert str(pick_device(name)) == "cuda:3"


def test_auto_falls_back_to_the_cpu_without_a_second_warning(mock_gpus, monkeypatch, capsys):
    def get_capability(index):
        warnings.warn("Found GPU0 which is of compute capability (CC) 6.1.", stacklevel=1)
        return 6, 1

    mock_gpus(61)
    monkeypatch.setattr(torch.cuda, "get_device_capability", get_capability)
    with warnings.catch_warnings(action="error"):
        assert str(pick_device()) == "cpu"
    assert "built for sm_75, sm_86, sm_90" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("capabilities", "name", "count", "message"),
    [
        ([61], "cuda", 1, "no kernels for cuda:0"),
        ([61, 86], "cuda:0", 1, "no kernels for cuda:0"),
        ([86, 86, 61], "cuda:1", 2, "no kernels for cuda:2"),
        ([86] * 3, "cuda:2", 2, "is 2; with --device cuda:2 here it goes from 1 to 1"),
        ([86] * 2, "cuda:2", 1, "no device 'cuda:2' here. Choose from: cpu, cuda:0, cuda:1"),
    ],
)
def test_a_named_gpu_must_exist_and_have_kernels(
    capabilities, name, count, message, mock_gpus, capsys
):
    mock_gpus(*capabilities)
    with pytest.raises(UserError, match=message):
        pick_device(name, count)
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    "build", [{"cuda": None}, {"architectures": []}, {"architectures": ["sm_90", "compute_90"]}]
)
def test_rocm_ptx_and_unlisted_architectures_are_accepted(build, mock_gpus):
    mock_gpus(110, **build)
    assert str(pick_device()) == "cuda:0"


def test_workers_train_on_consecutive_gpus(mock_gpus, mock_rank, monkeypatch, tmp_path):
    mock_gpus(*[86] * 4)
    popen, proceed = MagicMock(), Mock()
    popen().__enter__().poll.return_value = 0
    monkeypatch.setattr(launch.subprocess, "Popen", popen)
    monkeypatch.setattr(jobs, "own_randomness", nullcontext)
    jobs.train_run(lambda *_: (Mock(path=tmp_path), {}), "cuda:2", 2, Mock(files=[]))

    monkeypatch.setattr(worker, "proceed", proceed)
    monkeypatch.setattr(worker, "stop_with_launcher", Mock())
    for call in popen.call_args_list[1:]:
        job, rank = call.args[0][-1], int(call.kwargs["env"]["RANK"])
        names = json.loads(job)[2]
        mock_rank(rank, 2, lambda request, names=names: [(request[0], name) for name in names])
        monkeypatch.setattr("sys.argv", ["worker", job])
        worker.main()
    assert [str(call.args[2]) for call in proceed.call_args_list] == ["cuda:2", "cuda:3"]


@pytest.mark.parametrize(("name", "first_index"), [("cuda:2", 2), ("cuda", 0), (None, 0)])
@pytest.mark.parametrize("rank", [0, 1])
def test_torchrun_ranks_take_consecutive_gpus(name, first_index, rank, mock_gpus, mock_rank):
    mock_gpus(*[86] * 4)
    mock_rank(rank, 2)
    expected = torch.device("cuda", first_index + rank)
    assert get_assigned_device(name) == str(expected)
    torch.cuda.set_device.assert_called_once_with(expected)
    assert Hardware.pick(expected, "bf16").device == expected


@pytest.mark.parametrize("rank", [0, 1])
def test_every_torchrun_rank_rejects_a_missing_gpu(rank, mock_gpus, mock_rank):
    mock_gpus(*[86] * 3)
    mock_rank(rank, 2)
    with pytest.raises(UserError, match="from 1 to 1"):
        get_assigned_device("cuda:2")


def test_a_rank_is_offset_only_by_equal_requests_on_its_machine(mock_gpus, mock_rank):
    mock_gpus(*[86] * 4)
    mock_rank(1, 2, lambda request: [(request[0], "cuda:0"), request])
    assert get_assigned_device("cuda:1") == "cuda:1"
    mock_rank(3, 4, lambda request: [("other machine", "cuda:2")] * 2 + [request] * 2)
    assert get_assigned_device("cuda:2") == "cuda:3"


@pytest.mark.parametrize(
    ("name", "has_nccl", "backend"),
    [("cuda", True, "nccl"), ("cuda", False, "gloo"), ("cpu", True, "gloo")],
)
def test_nccl_is_used_only_where_available(
    name, has_nccl, backend, mock_gpus, mock_rank, monkeypatch
):
    mock_gpus(86, 86)
    mock_rank(0, 2)
    monkeypatch.setattr(dist, "is_nccl_available", lambda: has_nccl)
    get_assigned_device(name)
    assert dist.init_process_group.call_args.args[0] == backend
