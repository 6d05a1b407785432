"""PyTorch weight files load in both serialization formats, and never execute code."""

import io
import pickle
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from unpaired import UserError, import_model
from unpaired.nn.weights_file import STORAGE_DTYPES, load_state_dict_file

from .foreign import resnet


def save_legacy(state, path, protocol=2):
    torch.save(state, path, pickle_protocol=protocol, _use_new_zipfile_serialization=False)
    return path


@given(
    dtype=st.sampled_from(list(STORAGE_DTYPES.values())),
    shape=st.lists(st.integers(0, 4), max_size=4),
    protocol=st.integers(2, 5),
)
def test_legacy_file_round_trips_dtypes_shapes_and_views(dtype, shape, protocol, tmp_path):
    matrix = torch.arange(12.0).view(3, 4)
    expected = {
        "odd_byte_count": torch.ones(3, dtype=torch.uint8),
        "tensor": (torch.rand(shape) * 9).to(dtype),
        "parameter": nn.Parameter(matrix),
        "view": matrix[1:, ::2].T,
    }
    actual = load_state_dict_file(save_legacy(expected, tmp_path / "legacy.pth", protocol))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_legacy_checkpoint_imports_with_the_same_weights(tmp_path):
    state = resnet().state_dict()
    torch.save(state, tmp_path / "zip.pth")
    save_legacy(state, tmp_path / "legacy.pth")
    expected, actual = (
        import_model(tmp_path / f"{name}.pth", tmp_path / f"{name}.safetensors").state_dict()
        for name in ("zip", "legacy")
    )
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@given(fraction=st.floats(0, 0.999))
def test_truncated_legacy_file_is_rejected(fraction, tmp_path):
    path = save_legacy(nn.Linear(20, 20).state_dict(), tmp_path / "legacy.pth")
    path.write_bytes(path.read_bytes()[: int(fraction * path.stat().st_size)])
    with pytest.raises(UserError, match="truncated"):
        load_state_dict_file(path)


class TouchOnUnpickle:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("location", ["zip", "legacy", "legacy header", "plain pickle"])
def test_pickled_callable_is_never_executed(location, tmp_path):
    payload, path = {"weight": TouchOnUnpickle(tmp_path / "executed")}, tmp_path / "weights.pth"
    torch.save(payload, path, _use_new_zipfile_serialization=location == "zip")
    if location in ("legacy header", "plain pickle"):
        pickle.load(stream := io.BytesIO(path.read_bytes()))  # the magic number
        header = stream.getvalue()[: stream.tell() * (location == "legacy header")]
        path.write_bytes(header + pickle.dumps(payload, 2))
    with pytest.raises(UserError, match="could run code"):
        load_state_dict_file(path)
    assert not (tmp_path / "executed").exists()


def test_nested_legacy_checkpoint_is_rejected(tmp_path):
    path = save_legacy({"epoch": 3, "model": nn.Linear(2, 2).state_dict()}, tmp_path / "all.pth")
    with pytest.raises(UserError, match="not one network's weights"):
        load_state_dict_file(path)
