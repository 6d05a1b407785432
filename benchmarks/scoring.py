"""Times `unpaired score` on new and on cached images: `python -m benchmarks.scoring`.

It loads the real extractors, and so downloads them if they are not here.
"""

import argparse
import os
import tempfile
from pathlib import Path

from .inputs import write_domains, write_mixed_sizes
from .measure import python, time_and_memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[200, 2000], help="images a side")
    arguments, flags = parser.parse_known_args()  # the rest, such as --metric=fid-tv, is passed on
    print("| Images | Features | Time | Peak memory |\n|---|---|---|---|")
    for count in arguments.counts:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            os.environ["UNPAIRED_CACHE"] = str(folder / "cache")
            domains = write_domains(folder / "scenes")
            sides = [
                write_mixed_sizes(domains / side, folder / side, count, (256, 400))
                for side in ("trainA", "trainB")
            ]
            for state in ("new", "cached"):
                seconds, memory = time_and_memory(python("unpaired", "score", *sides, *flags))
                row = (
                    f"{count:,} against {count:,}",
                    state,
                    f"{seconds:.0f} s",
                    f"{memory / 1e9:.2f} GB",
                )
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
