"""model.safetensors: a translator's weights and the recipe that builds it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import get_ident
from typing import Any

from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from ..messages import UserError
from ..recipe.parts import Parts
from ..recipe.schema import Recipe
from ..registry import Registry
from .file_errors import is_file
from .hub import from_hub, on_hub
from .tensor_file import read_notes, read_tensors, write_tensors
from .translator import Translator

MODEL = "model.safetensors"
SPARE_WEIGHTS = 100_000_000  # a generator may build a whole backbone, and keep a part


def save_model(
    translator: Translator, path: Path, step: int = 0, seconds: float = 0, **notes: Any
) -> None:
    """Write a model file. It is made to be shared, so it does not say where the data was."""
    recipe = translator.recipe.shareable().model_dump(mode="json")
    notes |= {"recipe": recipe, "plugins": translator.plugins, "step": step, "seconds": seconds}
    write_tensors(path, "model", translator.state_dict(), **notes)


def copy_model(source: Path, path: Path, **notes: Any) -> None:
    state, own = read_tensors(source, "model")
    write_tensors(path, "model", state, **own | notes)


def training_of(file: Path) -> tuple[int, float, int]:
    """The run's steps, seconds and images when it wrote this file, whose weights may be earlier."""
    notes = read_notes(file, "model")
    run = notes.get("run", notes)
    return run["step"], run["seconds"], run.get("images", 0)


def recipe_of(file: Path) -> Recipe:
    return Recipe.checked(read_notes(file, "model").get("recipe"), f"the recipe of {file}")


def model_file(path: Path) -> Path:
    """The file that a run folder, a file's path or an hf: address stands for."""
    if on_hub(path):
        return from_hub(path, MODEL)
    path = path.expanduser()
    file = path / MODEL if path.is_dir() else path
    if not is_file(file):
        raise UserError(
            f"There is no model at {file}. Give a .safetensors file, or the folder of a run that "
            "has reached its first checkpoint."
        )
    return file


def load_model(path: Path, registry: Registry) -> Translator:
    """Read a model file, or a run folder's. Only the generators' plugins need be installed."""
    file = model_file(path)
    recipe = recipe_of(file)
    check_plugins(file, registry)
    state, _ = read_tensors(file, "model")
    try:
        with _at_most(sum(tensor.numel() for tensor in state.values()) + SPARE_WEIGHTS):
            translator = Translator(Parts(recipe, registry)).drawn()
        translator.load_state_dict(state)
    except (UserError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:400]
        raise UserError(f"The weights in {file} do not fit its recipe. {cause}") from None
    if not all(tensor.isfinite().all() for tensor in state.values()):
        raise UserError(f"{file} is damaged: some of its weights are not finite.")
    return translator.eval().requires_grad_(False)


def check_plugins(file: Path, registry: Registry) -> None:
    for part in recipe_of(file).generators.values():
        if part.type not in registry.generators:
            origins = read_notes(file, "model").get("plugins")
            origin = origins.get(part.type) if isinstance(origins, dict) else None
            raise UserError(
                f"{file} needs a plugin that is not loaded: the generator {part.type!r}"
                f"{f', from {origin!r}' if origin else ''}. Install it, or give it with --plugin."
            )


@contextmanager
def _at_most(weights: int) -> Iterator[None]:
    """Stop building a network as soon as it is too large, before its memory is touched."""
    thread = get_ident()

    def count(_: nn.Module, __: str, parameter: nn.Parameter) -> None:
        nonlocal weights
        if get_ident() == thread and not parameter.is_meta:
            weights -= parameter.numel()
            if weights < 0:
                raise UserError("It asks for a network far larger than the file holds.")

    with register_module_parameter_registration_hook(count):
        yield
