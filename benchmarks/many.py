"""The time to the first step on many files: `python -m benchmarks.many`."""

import argparse
import tempfile
from pathlib import Path

import torch

from .inputs import write_domains
from .measure import python, time_training


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=100_000, help="files in all")
    count = parser.parse_args().count
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for domain in write_domains(folder / "scenes").iterdir():
            images = [file.read_bytes() for file in domain.iterdir()]
            (copies := folder / "data" / domain.name).mkdir(parents=True)
            for number in range(count // 2):  # bytes after a JPEG's end make each file different
                padding = b"%d" % number + bytes(100_000)
                (copies / f"{number}.jpg").write_bytes(images[number % len(images)] + padding)
        flags = "--data", folder / "data", "--out", folder / "run", "--set=train.log_every=1"
        command = python("unpaired", "run", "cyclegan", "--preset=quick", "--device=cpu", *flags)
        log = folder / "run" / "metrics.jsonl"
        for title in ("A new run", "The same command again"):
            log.unlink(missing_ok=True)
            timed = time_training(command, log, folder / "out", range(1, 40), torch.device("cpu"))
            print(f"{title}: {timed.warm_up:.0f} s to its first step, {timed.memory / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
