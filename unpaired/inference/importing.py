"""Turning other tools' checkpoints into model files. Plugins know their layouts."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from ..files import writable_folder
from ..messages import UserError
from ..nn.weights_file import load_state_dict_file
from ..output_files import OutputFiles
from ..recipe.parts import Builder, Parts, complete_part
from ..recipe.schema import Part, Recipe
from ..registry import Registry
from .model_file import save_model
from .translator import Translator

State = Mapping[str, Tensor]
BACKWARD = re.compile(r"G_B(?![A-Za-z])")  # in a file's name


class Importer:
    """Reads the generators that another tool saved."""

    size, zoom = 256, 286 / 256
    """How that tool trains by default."""

    def convert(self, state: State) -> tuple[dict[str, Any], State] | None:
        """A recipe's entry for the generator, and its weights. None if the layout is not its."""
        raise NotImplementedError


def renamed(state: State, layers: Mapping[str, str]) -> State | None:
    """The weights and biases under new names, if `state` has those of `layers` and no others."""
    names = {f"{a}.{kind}": f"{b}.{kind}" for a, b in layers.items() for kind in ("weight", "bias")}
    return {names[key]: state[key] for key in names} if names.keys() == state.keys() else None


def residual_blocks(state: State, first: int) -> dict[str, str]:
    """For `renamed`: CycleGAN's blocks, from index `first` on. Dropout moves their second layer."""
    second = 6 if f"model.{first}.conv_block.6.weight" in state else 5
    return {
        f"model.{first + block}.conv_block.{index}": f"trunk.{block}.{layer}.0"
        for block in range(sum(key.endswith("conv_block.1.weight") for key in state))
        for layer, index in enumerate((1, second))
    }


def import_checkpoints(
    files: Sequence[Path], out: Path, size: int | None, registry: Registry, overwrite: bool = False
) -> Translator:
    if not 1 <= len(files) <= 2:
        raise UserError("Give one generator's file, or two: there (G_A) and back (G_B).")
    if out.suffix != ".safetensors":
        raise UserError(f"--out names a .safetensors file, not {out}.")
    outputs = OutputFiles([out], inputs=files, overwrite=overwrite)
    outputs.check_conflicts()
    ordered = sorted(files, key=lambda file: bool(BACKWARD.search(file.name)))
    found = {name: _convert(file, registry) for name, file in zip("GF", ordered, strict=False)}
    name, importer, *_ = found["G"]
    values = {
        "name": name,
        "method": {"type": "imported"},
        "generators": {key: entry for key, (_, _, entry, _) in found.items()},
        "data": {"size": importer.size if size is None else size, "zoom": importer.zoom},
        "train": {"steps": 1},
    }
    recipe = Recipe.checked(values, "the imported model")
    for key, part in recipe.generators.items():
        complete_part(registry, f"generators.{key}", "generators", part.type, part.options)
    model = Translator(Parts(recipe, registry))
    for (key, (*_, state)), file in zip(found.items(), ordered, strict=True):
        try:
            model.generators[key].load_state_dict(state)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()
            raise UserError(f"{file} is not a generator from RGB to RGB ({cause})") from None
    writable_folder(out.parent)
    with outputs.stage_file(out) as temporary_path:
        save_model(model, temporary_path)
    return model.eval().requires_grad_(False)


def _convert(file: Path, registry: Registry) -> tuple[str, Importer, Part, State]:
    state = _read(file)
    for name, importer in Builder(registry).every("importers").items():
        if converted := importer.convert(state):
            return name, importer, Part(**converted[0]), converted[1]
    importers = ", ".join(registry.importers)
    raise UserError(f"No importer ({importers}) knows {file}. {_explain_unknown_layout(state)}")


def _explain_unknown_layout(state: State) -> str:
    weights = {key: tensor for key, tensor in state.items() if key.endswith("weight")}
    kernels = [key for key, tensor in weights.items() if tensor.ndim == 4]
    if kernels and len(state[kernels[-1]]) == 1 and not any("conv_block" in key for key in state):
        return "Give a generator's file, such as latest_net_G_A.pth, not a discriminator's."
    if any(tensor.ndim == 1 for tensor in weights.values()):
        return "It has norms with weights, as --norm batch gives; only instance norm can be read."
    if any(key.removesuffix("weight") + "bias" not in state for key in kernels):
        return (
            "It has convolutions without biases, as --norm none gives; "
            "only instance norm can be read."
        )
    return f"Its first keys are {', '.join(list(state)[:3]) or 'absent'}."


def _read(file: Path) -> State:
    """Its tensors, less the running statistics that old instance norms saved and never used."""
    if not file.is_file():
        raise UserError(f"{file} is not a file.")
    unused = ("running_mean", "running_var", "num_batches_tracked")
    return {
        str(key).removeprefix("module."): tensor
        for key, tensor in load_state_dict_file(file).items()
        if not str(key).endswith(unused)
    }
