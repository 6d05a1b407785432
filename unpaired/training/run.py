"""The run folder."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..data.record import draws_in, recorded
from ..data.split import Domain
from ..files import PARTIAL, write_text
from ..inference.file_errors import (
    DamagedFile,
    is_file,
    list_directory,
    read_optional_file,
    report_read_errors,
)
from ..inference.model_file import MODEL, training_of
from ..inference.tensor_file import FORMAT_VERSION, check_version, read_tensors
from ..messages import UserError
from ..recipe.parts import Parts
from ..recipe.schema import Recipe
from ..registry.yaml_parser import parse_yaml
from .budget import Budget
from .checkpoints import Checkpoints, Position
from .needs import datasets


@dataclass(frozen=True)
class Run:
    """A folder that holds one training run. docs/runs.md describes its files."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def model(self) -> Path:
        return self.path / MODEL

    @property
    def best(self) -> Path:
        return self.path / "best.safetensors"

    @property
    def last(self) -> Path:
        return self.path / "last.safetensors"

    @property
    def validation(self) -> Path:
        return self.path / "validation.jsonl"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def samples(self) -> Path:
        return self.path / "samples"

    @property
    def log(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.path / "checkpoints")

    @property
    def recipe(self) -> Recipe:
        """The resolved recipe. Data that has moved together with the run is followed."""
        file = self.path / "recipe.yaml"
        with report_read_errors(file):
            values = parse_yaml(file.read_bytes(), str(file), file)
        recipe = Recipe.checked(deepcopy(values), str(file))  # the copy has built-in types
        for (side, key), place in recipe.data.places.items():
            if not Path(place).exists() and (nearby := self.nearby(side, key)):
                getattr(recipe.data, side).options[key] = nearby
        return recipe

    def nearby(self, side: str, key: str) -> str | None:
        """The folder that lies where a data folder lay, as seen from this run."""
        way = self.record["nearby"].get(f"{side}.{key}")
        return str(place) if way and (place := (self.path / way).resolve()).is_dir() else None

    @property
    def record(self) -> dict[str, Any]:
        """The recipe as it was asked for, the split, and what the run has been trained with."""
        file = self.path / "run.json"
        try:
            record = dict(json.loads(read_optional_file(file)))
        except (ValueError, TypeError):
            record = {}
        if "format_version" in record:
            check_version(record["format_version"], file)
        if not {"format_version", "request", "split", "plugins"} <= set(record):
            raise UserError(f"{self.path} is not a run folder: it has no whole run.json.")
        return record

    def check(self) -> None:
        """Raise a UserError unless this is a run that this version can read."""
        _ = self.record

    @property
    def request(self) -> Recipe:
        return Recipe.checked(self.record["request"], str(self.path / "run.json"))

    @property
    def delivered(self) -> Position | None:
        """How far it had come when it last wrote its model, whose weights may be earlier."""
        try:
            return Position(*training_of(self.model)) if is_file(self.model) else None
        except DamagedFile:
            return None

    def find_damaged_models(self) -> dict[Path, DamagedFile]:
        """Verify the model files that exist. An unreadable one raises `UnreadableFile`."""
        damaged = {}
        for file in filter(is_file, (self.model, self.best, self.last)):
            try:
                read_tensors(file, "model")
            except DamagedFile as error:
                damaged[file] = error
        return damaged

    def budget(self, recipe: Recipe) -> Budget:
        record = self.record
        whole = Budget.of(recipe, [draws_in(split) for split in record["split"]])
        return replace(whole, raised_at=Position(**record.get("raised_at", {})))

    def domains(self, parts: Parts) -> list[Domain]:
        """The files that it began with."""
        recipe = parts.recipe.model_copy(deep=True)
        for (side, key), place in recipe.data.places.items():
            if key != "path" and not Path(place).is_dir():  # training can do without it
                getattr(recipe.data, side).options[key] = None
        pairs = zip(datasets(Parts(recipe, parts.registry)), self.record["split"], strict=True)
        return [recorded(dataset.folders(), split) for dataset, split in pairs]

    def write(self, recipe: Recipe, record: dict[str, Any]) -> None:
        """The recipe goes last: a folder has begun once it is there."""
        nearby = {}
        for (side, key), place in recipe.data.places.items():
            with suppress(ValueError):  # on Windows, it may be on another drive
                nearby[f"{side}.{key}"] = Path(
                    os.path.relpath(place, self.path.resolve())
                ).as_posix()
        text = json.dumps({"format_version": FORMAT_VERSION, **record, "nearby": nearby}, indent=1)
        write_text(self.path / "run.json", text)
        write_text(self.path / "recipe.yaml", recipe.to_yaml())

    @property
    def begun(self) -> bool:
        return is_file(self.path / "run.json") and is_file(self.path / "recipe.yaml")

    @property
    def vacant(self) -> bool:
        """Whether a new run can go here without mixing with anything."""
        names = [entry.name for entry in list_directory(self.path)]
        return not is_file(self.path) and all(name.startswith(".") for name in names)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only process that writes here. The lock ends with the process, however it ends."""
        lock = FileLock(self.path / ".lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0)
        except Timeout:
            raise UserError(f"Another process is training in {self.path}. Stop it first.") from None
        except OSError as error:
            raise UserError(f"Cannot write in {self.path}: {error.strerror}.") from None
        try:
            for folder in (self.path, self.samples, self.checkpoints.folder):
                for litter in folder.glob(f"{PARTIAL}*"):
                    litter.unlink()
            yield
        finally:
            lock.release()
