"""Times the plain baseline and the product in turn: `python -m benchmarks.speed`."""

import argparse
import os
import re
import tempfile
from pathlib import Path

import torch

from unpaired import Run, build_model, load_registry
from unpaired.hardware import Hardware
from unpaired.inference.model_file import save_model
from unpaired.recipe.parts import Parts
from unpaired.training.estimate import step_flops

from . import weights
from .inputs import write_domains, write_mixed_sizes
from .measure import Training, matmul_peak, python, time_command, time_training

PAPER_STEPS = 160_000  # 200 epochs of 800 images. The runs are ended as soon as they are timed.
SHORT_STEPS = 100  # a budget too small to compile for
WORKS = ("cyclegan", "dlpgan", "cyclegan-short", "dlpgan-short", "translate", "start")


class Bench:
    def __init__(self, folder: Path, hardware: Hardware, data: Path | None) -> None:
        self.folder, self.hardware = folder, hardware
        self.on_gpu = hardware.device.type == "cuda"
        self.device = ["--device", str(hardware.device)]
        self.data = data or write_domains(folder / "data")
        self.catalogue = weights.write_seeded_weights(folder / "weights")
        os.environ["UNPAIRED_WEIGHTS"] = str(self.catalogue.parent)
        self.peak = matmul_peak(hardware)
        self.baselines: dict[str, Training] = {}
        self.uncompiled: set[str] = set()

    def training(self, work: str) -> None:
        """A step of the paper's recipe, in a run of the paper's length or in a short one."""
        method, _, short = work.partition("-")
        if short and method in self.uncompiled:
            return  # it would be the same run again
        size = 512 if self.on_gpu and method == "dlpgan" else 256
        steps = range(20, 90) if self.on_gpu else range(2, 5)
        common = [method, "--data", self.data, *self.device]
        if method not in self.baselines:
            plain = python("benchmarks.baseline.train", *common, "--size", size)
            plain += [
                "--steps",
                str(PAPER_STEPS),
                "--vgg",
                str(self.catalogue.with_name(weights.VGG)),
            ]
            plain += ["--dexined", str(self.catalogue.with_name(weights.DEXINED))]
            log = self.folder / f"{method}.jsonl"
            self.baselines[method] = time_training(plain, log, log, steps, self.hardware.device)
        run = Run(self.folder / work)
        command = python(
            "unpaired", "run", *common, "--out", run.path, "--registry", self.catalogue
        )
        command += [f"--steps={SHORT_STEPS if short else PAPER_STEPS}", f"--set=data.size={size}"]
        command += [] if self.on_gpu else ["--set=train.log_every=1"]
        ours = time_training(command, run.log, self.folder / "out", steps, self.hardware.device)
        base = self.baselines[method]
        if not run.recipe.train.compile:
            self.uncompiled.add(method)
        flops = step_flops(Parts(run.recipe, load_registry(catalogues=[self.catalogue]))) or 0
        title = f"{method}, {size} px, {'compiled' if run.recipe.train.compile else 'not compiled'}"
        share = f"{flops / 1e12:.2f} TFLOP at {flops / ours.step / self.peak:.0%} of the peak"
        row(f"{title}: step", 1e3 * base.step, 1e3 * ours.step, "ms", share)
        memory = f"{ours.memory / base.memory:.2f} of the baseline's"
        row(f"{title}: memory", base.memory / 1e9, ours.memory / 1e9, "GB", memory)
        row(f"{title}: time to step {steps.start}", base.warm_up, ours.warm_up, "s")

    def translation(self, count: int) -> None:
        """Files to files with a 9-block ResNet: many of mixed sizes, then one alone."""
        model = self.folder / "model.safetensors"
        save_model(build_model("cyclegan"), model)
        flags = "--scale=native", *self.device  # as the baseline does
        for number, sides in [
            (count, (256, 1024) if self.on_gpu else (96, 256)),
            (1, (1000, 1001)),
        ]:
            inputs = write_mixed_sizes(self.data, self.folder / f"in-{number}", number, sides)
            outs = [self.folder / f"{side}-{number}" for side in ("plain", "ours")]
            plain = time_command(
                python("benchmarks.baseline.translate", inputs, outs[0], *self.device)
            )
            ours = time_command(
                python("unpaired", "translate", model, inputs, "--out", outs[1], *flags)
            )
            work = [float(re.findall(r"\d+\.\d+", printed)[-1]) for _, printed in (plain, ours)]
            sizes = [sum(file.stat().st_size for file in out.iterdir()) for out in outs]
            title = f"translate {number}, sides {sides[0]}–{sides[1]} px"
            row(
                f"{title}: files to files",
                work[0],
                work[1],
                "s",
                f"files {sizes[1] / sizes[0]:.2f}× the size",
            )
            row(f"{title}: with start-up", plain[0], ours[0], "s")


def start_up() -> None:
    for command in ("--help", "list"):
        seconds = min(time_command(python("unpaired", command))[0] for _ in range(5))
        print(f"| unpaired {command} | | {seconds:.2f} s | | |", flush=True)


def row(title: str, baseline: float, product: float, unit: str, note: str = "") -> None:
    cells = [
        title,
        f"{_rounded(baseline)} {unit}",
        f"{_rounded(product)} {unit}",
        f"{baseline / product:.2f}×",
        note,
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORKS, default=WORKS)
    parser.add_argument("--device")
    parser.add_argument("--data", type=Path, help="holds trainA and trainB; the default is drawn")
    parser.add_argument("--images", type=int, default=200, help="how many to translate")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), Hardware.pick(arguments.device), arguments.data)
        print(f"{bench.hardware}, {torch.get_num_threads()} threads, torch {torch.__version__}")
        print(f"Matrix-multiply peak: {bench.peak / 1e12:.3g} TFLOP/s\n")
        print("| Work | Baseline | unpaired | Ratio | |\n|---|---|---|---|---|", flush=True)
        for work in arguments.only:
            if work == "translate":
                bench.translation(arguments.images)
            elif work == "start":
                start_up()
            else:
                bench.training(work)


if __name__ == "__main__":
    main()
