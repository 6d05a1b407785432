"""Times each recipe's step and translation: `python -m benchmarks.methods`.

Nothing is compiled, and frozen networks have seeded weights.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from unpaired import load_registry
from unpaired.data import scenes
from unpaired.hardware import Hardware
from unpaired.recipe.parts import Parts
from unpaired.training.estimate import step_flops
from unpaired.training.proceed import build_method
from unpaired.training.request import Request
from unpaired.training.trainer import Trainer
from unpaired.tuning import tuned_for_training

from .measure import matmul_peak
from .weights import write_seeded_weights

LONGEST = 20  # seconds, after which work is not repeated


def seconds(work: Callable[[], object]) -> float:
    """The median of three, after one to warm up."""
    times: list[float] = []
    while len(times) < 4 and sum(times) < LONGEST:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:] or times)


def row(parts: Parts, hardware: Hardware, peak: float) -> str:
    recipe, size = parts.recipe, parts.recipe.data.size
    pixels = np.array([[scenes.draw("ink", 0, size)] * 8, [scenes.draw("photo", 1, size)] * 8])
    trainer = Trainer(build_method(parts), recipe, hardware)
    trainer.set_up(lambda: pixels)
    cells = ["", "", ""]
    if trainer.phases:
        step = seconds(lambda: trainer.step(pixels[:, :1], 0, 0).tolist())
        flops = step_flops(Parts(recipe, parts.registry)) or 0
        cells = [f"{step:.2f} s", f"{flops / 1e9:,.0f}", f"{flops / step / peak:.0%}"]
    model = trainer.translator.run_on(hardware).eval()
    translation = seconds(lambda: model.translate(pixels[0, 0]))
    return f"| `{recipe.name}` | {' | '.join(cells)} | {translation:.3g} s |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", help="the default is all")
    parser.add_argument("--preset")
    parser.add_argument("--size", type=int, default=256)
    parser.add_argument("--device")
    arguments = parser.parse_args()
    hardware = Hardware.pick(arguments.device)
    peak, settings = matmul_peak(hardware), {"data.size": arguments.size, "data.batch": 1}
    print(f"{hardware}, with a matrix-multiply peak of {peak / 1e9:,.0f} GFLOP/s\n")
    print("| Method | Step | GFLOP | Of the peak | Translation |\n|---|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as folder,
        tuned_for_training(hardware.device, compiled=False),
    ):
        registry = load_registry(catalogues=[write_seeded_weights(Path(folder))])
        os.environ["UNPAIRED_WEIGHTS"] = folder
        for name in arguments.methods or registry.recipes:
            recipe = Request(name, preset=arguments.preset, settings=settings).resolve(registry)
            print(row(Parts(recipe, registry), hardware, peak), flush=True)


if __name__ == "__main__":
    main()
