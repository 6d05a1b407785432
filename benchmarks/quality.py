"""Quality against wall time: `python -m benchmarks.quality DATA --out DIR`.

DATA holds trainA, trainB, testA and testB. The product's schedule follows its budget, so each of
its points is a run of its own, with start-up counted. The baseline's are stages of one run.
Points that DIR already has are kept, and the table and the plot show them all.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file

from unpaired import Run, load, load_registry
from unpaired.data.images import Pixels
from unpaired.data.squares import squares
from unpaired.evaluation.evaluation import Bench
from unpaired.evaluation.folders import image_files
from unpaired.evaluation.scorer import Scorer
from unpaired.hardware import pick_device
from unpaired.inference.levels import to_floats, to_levels
from unpaired.inference.model_file import training_of

from .baseline.networks import ResnetGenerator
from .curves import METRICS, plot, table
from .measure import python, time_command

SIZE, BASELINE = 128, "baseline"
START_UP = 0.2  # minutes of a run's time that are left for starting and for saving
Model = tuple[dict[str, Any], Callable[[Pixels], Pixels]]  # facts, and what translates


def product_runs(
    method: str, seed: int, budgets: list[float], data: Path, out: Path
) -> Iterator[Model]:
    for minutes in budgets:
        run = Run(out / f"{method}-{minutes:g}-{seed}")
        if not run.vacant:
            raise SystemExit(f"{run.path} was cut short, and cannot be timed. Delete it.")
        flags = "--data", data, "--minutes", minutes - START_UP, "--seed", seed, "--out", run.path
        seconds, _ = time_command(python("unpaired", "run", method, "--preset=quick", *flags))
        facts = {"minutes": minutes, "seconds": seconds, "steps": training_of(run.model)[0]}
        yield facts, load(run).translate_pixels


def baseline_run(
    method: str, seed: int, budgets: list[float], data: Path, out: Path
) -> Iterator[Model]:
    folder, device = out / f"{method}-{seed}", pick_device()
    folder.mkdir(exist_ok=True)
    flags = "--data", data, "--size", SIZE, "--steps", 10**6, "--device", device, "--seed", seed
    command = python("benchmarks.baseline.train", "cyclegan", *flags, "--out", folder)
    time_command([*command, "--minutes", *map(str, budgets)])
    for minutes in budgets:
        file, generator = folder / f"{minutes:g}.safetensors", ResnetGenerator(9)
        generator.load_state_dict(load_file(file))
        with safe_open(file, "pt") as saved:
            steps = int(saved.metadata()["step"])
        facts = {"minutes": minutes, "seconds": 60 * minutes, "steps": steps}
        yield facts, partial(_through, generator)


@torch.no_grad()
def _through(generator: torch.nn.Module, pixels: Pixels) -> Pixels:
    result = generator(to_floats(torch.tensor(pixels).permute(0, 3, 1, 2)))
    return to_levels(result, torch.uint8).permute(0, 2, 3, 1).contiguous().numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--methods", nargs="+", default=["sprint", "dlpgan", BASELINE])
    parser.add_argument("--minutes", nargs="+", type=float, default=[1, 5, 10, 30])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    arguments = parser.parse_args()
    data, out, file = arguments.data, arguments.out, arguments.out / "points.jsonl"
    out.mkdir(parents=True, exist_ok=True)
    file.touch()

    def points() -> list[dict[str, Any]]:
        return [json.loads(line) for line in file.read_text().splitlines()]

    scorer = Scorer(load_registry(), METRICS, SIZE, pick_device()).load()
    bench = Bench(scorer, image_files(data / "testA"), image_files(data / "testB"))
    for method, seed in product(arguments.methods, arguments.seeds):
        done = {p["minutes"] for p in points() if (p["method"], p["seed"]) == (method, seed)}
        budgets = sorted(set(arguments.minutes) - done)
        runs = baseline_run if method == BASELINE else product_runs
        for facts, translate in runs(method, seed, budgets, data, out) if budgets else ():
            pairs = ((x, translate(x)) for x in squares(bench.inputs, SIZE, scorer.batch))
            scores = bench.evaluate(pairs, len(bench.inputs)).translated
            point = {"method": method, "seed": seed, **facts}
            with file.open("a") as lines:
                print(json.dumps(point | {n: s.value for n, s in scores.items()}), file=lines)
    untranslated = {name: score.value for name, score in (bench.untranslated or {}).items()}
    plot(points(), untranslated, out / "curves.png")
    print(table(points(), untranslated))


if __name__ == "__main__":
    main()
