"""The Python API for training and loading. The command line is a thin layer over it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from .hardware import Device, Hardware, Precision
from .inference.importing import import_checkpoints
from .inference.model_file import load_model
from .inference.translator import Translator
from .recipe.parts import Parts
from .registry import Registry, load_registry
from .training.jobs import train_request, train_run
from .training.needs import datasets, fetch_metrics, fetch_needs, needs_of
from .training.reopen import changes_to
from .training.request import Place, Request, budget_flags
from .training.run import Run


def build_model(
    method: Place,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    registry: Registry | None = None,
) -> Translator:
    """The untrained generators of a recipe, on the CPU in float32. Nothing is downloaded."""
    registry = registry or load_registry()
    recipe = Request(method, preset=preset, settings=settings or {}).resolve(registry)
    return Translator(Parts(recipe, registry)).drawn()


def load(
    model: Place,
    *,
    device: Device = None,
    precision: Precision | Literal["auto"] = "auto",
    registry: Registry | None = None,
) -> Translator:
    """A trained model, from a run folder, a .safetensors file or hf:owner/name."""
    hardware = Hardware.pick(device, precision)
    return load_model(Path(model), registry or load_registry()).run_on(hardware)


def import_model(
    files: Place | Sequence[Place],
    out: Place,
    *,
    size: int | None = None,
    overwrite: bool = False,
    registry: Registry | None = None,
) -> Translator:
    """Write a model file from another tool's generator, or from its two, and return the model."""
    given = [files] if isinstance(files, str | PathLike) else files
    paths = [Path(file).expanduser() for file in given]
    return import_checkpoints(
        paths, Path(out).expanduser(), size, registry or load_registry(), overwrite
    )


def export(
    model: Place | Translator,
    out: Place,
    *,
    reverse: bool = False,
    style: Any = None,
    seed: int | None = None,
    overwrite: bool = False,
    registry: Registry | None = None,
) -> float:
    """Write one direction as ONNX. Return how far its pixels are from PyTorch's, out of 255."""
    from .inference.export import export_onnx

    inputs = [Path(x).expanduser() for x in (model, style) if isinstance(x, str | PathLike)]
    if not isinstance(model, Translator):
        model = load(model, device="cpu", registry=registry)
    return export_onnx(
        model,
        Path(out).expanduser(),
        reverse,
        {"style": style, "seed": seed},
        inputs=inputs,
        overwrite=overwrite,
    )


def serve(
    model: Translator, *, host: str = "127.0.0.1", port: int = 7860
) -> AbstractContextManager[str]:
    """Serve a model's page for the length of a `with` block, which is given its address."""
    from .inference.server import serving

    return serving(model, host, port)


def train(
    method: Place,
    *,
    task: str | None = None,
    data: Place | None = None,
    source: Place | None = None,
    target: Place | None = None,
    reverse: bool = False,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    steps: int | None = None,
    epochs: float | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    start_from: Place | None = None,
    out: Place | None = None,
    device: Device = None,
    devices: int = 1,
    registry: Registry | None = None,
) -> Run:
    """Train a recipe, as `unpaired run` does. The identical call resumes the same run.

    `settings` maps keys such as "data.size" to values. `reverse` swaps the two domains, with their
    names and per-domain settings. Ctrl-C saves the run, then raises KeyboardInterrupt.
    """
    request = Request(
        method,
        task,
        data,
        source,
        target,
        preset,
        settings or {},
        steps,
        epochs,
        minutes,
        seed,
        start_from,
        reverse,
    )
    return train_request(request, out, device, devices, registry or load_registry())


def resume(
    run: Place,
    *,
    steps: int | None = None,
    epochs: float | None = None,
    minutes: float | None = None,
    settings: Mapping[str, Any] | None = None,
    data: Place | None = None,
    source: Place | None = None,
    target: Place | None = None,
    device: Device = None,
    devices: int = 1,
    registry: Registry | None = None,
) -> Run:
    """Go on with a run. A budget is the new total, and a folder is where the data has moved."""
    folder, budget = Run(Path(run).expanduser()), budget_flags(steps, epochs, minutes)
    registry = registry or load_registry()
    changes = changes_to(folder, registry, budget, settings or {}, data, source, target)
    return train_run(lambda *_: (folder, changes), device, devices, registry)


def fetch(method: Place, *, registry: Registry | None = None, **arguments: Any) -> list[Path]:
    """Get all that `train` with these arguments, and then `evaluate`, would download."""
    return fetch_request(Request(method, **arguments), registry or load_registry())


def fetch_request(request: Request, registry: Registry) -> list[Path]:
    parts = Parts(request.resolve(registry), registry)
    fetch_needs(needs := needs_of(parts), request, registry)
    for dataset in datasets(parts):
        dataset.folders()
    return list(dict.fromkeys([*(need.kept() for need in needs), *fetch_metrics(parts)]))
