"""Checks and times training on a GPU in under ten minutes, offline, and writes a Markdown table."""

import argparse
import json
import multiprocessing
import os
import platform
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from unpaired import load_registry
from unpaired.hardware import Hardware

from ..inputs import write_domains
from ..weights import write_seeded_weights
from .context import FAILED, TABLE_HEADER, Context, has_weights
from .parity import check_parity
from .steps import time_compiled_steps, time_eager_steps
from .workflows import check_resume, score_sprint, time_translation

SECTIONS: dict[str, Callable[[Context], None]] = {
    "parity": check_parity,
    "steps": time_eager_steps,
    "resume": check_resume,
    "translate": time_translation,
    "sprint": score_sprint,
    "compiled": time_compiled_steps,
}


def write_catalog(directory: Path) -> tuple[Path, list[str]]:
    """Return a catalog with seeded files for the weights that are absent, and their names."""
    path, registry = write_seeded_weights(directory), load_registry()
    seeded = {
        name: {"file": str(directory / entry["file"])}
        for name, entry in json.loads(path.read_bytes())["weights"].items()
        if not has_weights(registry, name)
    }
    path.write_text(json.dumps({"weights": seeded}), "utf-8")
    return path, list(seeded)


def run_section(name: str, context: Context) -> None:
    if context.device.type == "cuda":
        torch.cuda.set_device(context.device)
    with context.report_errors(name):
        SECTIONS[name](context)


def run_sections(names: list[str], context: Context, deadline: float) -> None:
    """Run each in a process of its own, so that a CUDA error or a timeout loses only its rows."""
    processes: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    processes.set_forkserver_preload([__name__])
    for name in names:
        process = processes.Process(target=run_section, args=(name, context))
        if time.monotonic() < deadline:
            process.start()
            process.join(max(0, deadline - time.monotonic()))
        if process.exitcode is None:
            if process.is_alive():
                process.kill()
            context.add_row(name, "", "", f"incomplete: the time ran out; use --only {name}")
        elif process.exitcode:
            context.add_row(name, f"exit code {process.exitcode}", "", FAILED)


def main() -> None:
    start = time.monotonic()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu runs a short form")
    parser.add_argument("--data", type=Path, help="two domains for sprint; the default is drawn")
    parser.add_argument("--out", type=Path, default=Path("runs/gpu.md"), help="the table")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--minutes", type=float, default=9.8, help="the time limit")
    arguments = parser.parse_args()
    os.environ["HF_HUB_OFFLINE"] = "1"
    hardware = Hardware.pick(arguments.device)
    with tempfile.TemporaryDirectory() as temporary:
        directory = Path(temporary)
        catalog_path, seeded = write_catalog(directory / "weights")
        count = 4 if hardware.device.type == "cpu" else 24
        data = arguments.data or write_domains(directory / "data", count)
        versions = f"Python {platform.python_version()}, torch {torch.__version__}"
        header = f"{hardware}; {versions}. Seeded weights: {', '.join(seeded) or 'none'}.\n\n"
        arguments.out.parent.mkdir(parents=True, exist_ok=True)
        arguments.out.write_text(header + TABLE_HEADER, "utf-8")
        print(header + TABLE_HEADER, end="", flush=True)
        context = Context(hardware, directory, catalog_path, data, arguments.out)
        run_sections(arguments.only, context, start + 60 * arguments.minutes)
    print(f"Wrote {arguments.out} in {time.monotonic() - start:.0f} s.")
    sys.exit(FAILED in arguments.out.read_text("utf-8"))
