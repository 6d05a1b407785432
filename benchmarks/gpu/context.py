"""What the sections of the benchmark share: the device, the inputs and the output table."""

import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from unpaired import load_registry
from unpaired.data.downloads import WeightsDownload
from unpaired.hardware import Hardware
from unpaired.recipe.parts import Parts
from unpaired.registry import Registry
from unpaired.training.method import Method
from unpaired.training.proceed import build_method
from unpaired.training.request import Request

TABLE_HEADER = "| Work | Measured | Reference | Result |\n|---|---|---|---|\n"
FAILED = "FAILED"


@dataclass
class Context:
    hardware: Hardware
    work_directory: Path
    catalog_path: Path
    data_directory: Path
    table_path: Path

    @property
    def device(self) -> torch.device:
        return self.hardware.device

    @property
    def is_short(self) -> bool:
        """On the CPU, each section runs on tiny inputs, to test the benchmark itself."""
        return self.device.type == "cpu"

    @cached_property
    def registry(self) -> Registry:
        return load_registry(catalogues=[self.catalog_path])

    def resolve_recipe(self, name: str, preset: str | None, settings: Mapping[str, Any]) -> Parts:
        recipe = Request(name, preset=preset, settings=settings).resolve(self.registry)
        return Parts(recipe, self.registry)

    def add_row(self, *cells: str) -> None:
        """Append the row to the table file at once, so that an interrupted benchmark keeps it."""
        row = f"| {' | '.join(' '.join(cell.replace('|', '/').split()) for cell in cells)} |"
        with self.table_path.open("a", encoding="utf-8") as file:
            print(row, file=file)
        print(row, flush=True)

    @contextmanager
    def report_errors(self, title: str) -> Iterator[None]:
        """Record an exception as a failed row, so that the next measurement still runs."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.add_row(title, repr(error)[:200], "", FAILED)


def build_independent_method(parts: Parts) -> Method:
    """`parts` caches its frozen networks, which loading and a trainer both modify in place."""
    return build_method(Parts(parts.recipe, parts.registry))


def has_weights(registry: Registry, name: str) -> bool:
    return WeightsDownload(name, registry.weights[name]).local() is not None


def format_status(passed: bool) -> str:
    return "ok" if passed else FAILED
