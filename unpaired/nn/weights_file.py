"""The only reader of PyTorch weight files. It never executes code from a file."""

import pickle
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import torch
from torch import Tensor

from ..messages import UserError

ZIP_HEADER = b"PK\x03\x04"
STORAGE_DTYPES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


def load_state_dict_file(path: Path) -> dict[str, Tensor]:
    """Load onto the CPU a `state_dict` that `torch.save` wrote, before or after PyTorch 1.6."""
    with path.open("rb") as file:
        is_legacy = file.read(len(ZIP_HEADER)) != ZIP_HEADER
        file.seek(0)
        try:
            state = _load_legacy(file) if is_legacy else torch.load(file, "cpu", weights_only=True)
        except Exception as error:
            raise UserError(
                f"{path} is truncated, or is not a PyTorch file of tensors only. A file that "
                "contains other objects is not opened, because that could run code."
            ) from error
    if not isinstance(state, Mapping) or not all(isinstance(x, Tensor) for x in state.values()):
        raise UserError(f"{path} is not one network's weights. Save its state_dict() by itself.")
    return dict(state)


class _TensorView(NamedTuple):
    """A tensor whose storage has not been read yet. `offset` and `stride` count elements."""

    storage_key: str
    offset: int
    size: tuple[int, ...]
    stride: tuple[int, ...]


class _LegacyUnpickler(pickle.Unpickler):
    """Resolves the globals of a `state_dict` to inert substitutes, and imports nothing."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, encoding="utf-8")
        self.storage_dtypes: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda storage, offset, size, stride, *_: _TensorView(
                    storage[0], storage[1] + offset, tuple(size), tuple(stride)
                )
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in STORAGE_DTYPES:
                return STORAGE_DTYPES[name]
        raise pickle.UnpicklingError(f"The global {module}.{name} is not allowed.")

    def persistent_load(self, pid: Any) -> tuple[str, int]:
        """Return the storage's key and offset. Before PyTorch 0.4, a storage could be a view."""
        _, dtype, key, _, _, view = pid
        self.storage_dtypes[key] = dtype
        return key, view[1] if view else 0


def _load_legacy(file: BinaryIO) -> object:
    """Parse five pickles (three headers, the object, its storage keys), then each storage.

    torch 2.16 reads this format only with the unrestricted unpickler.
    """
    for _ in range(3):
        _LegacyUnpickler(file).load()
    unpickler = _LegacyUnpickler(file)
    state = unpickler.load()
    keys = _LegacyUnpickler(file).load()
    data, storages = memoryview(bytearray(file.read())), {}
    for key in keys:
        dtype = unpickler.storage_dtypes[key]
        end = 8 + int.from_bytes(data[:8], "little") * dtype.itemsize
        if end > len(data):
            raise EOFError(f"Storage {key} needs {end} bytes, but {len(data)} remain.")
        # The copy is aligned to its dtype, which an offset in the file need not be.
        storages[key] = torch.frombuffer(data[:end], dtype=torch.uint8)[8:].clone().view(dtype)
        data = data[end:]
    if not isinstance(state, Mapping):
        return state
    return {
        name: storages[value.storage_key].as_strided(value.size, value.stride, value.offset)
        if isinstance(value, _TensorView)
        else value
        for name, value in state.items()
    }
