"""Times large pictures, video and exchange: `python -m benchmarks.large MODEL PICTURE`.

PICTURE is repeated side by side to make the larger inputs, and panned across to make the video.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyvips
import torch

from unpaired import load, translate_files
from unpaired.data.images import Pixels, read

from .measure import python, time_and_memory

WORKS = ("scales", "scan", "agreement", "video", "export")
FRAMES, PAN = 48, 8


class Bench:
    def __init__(self, model: Path, picture: Path, folder: Path) -> None:
        self.file, self.picture, self.folder = model, picture, folder
        self.model = load(model)

    def scales(self) -> None:
        for width, height in ((640, 480), (2500, 2500), (20_000, 2500)):
            file = self.folder / f"{width}.jpg"
            self._repeated(width, height).write_to_file(file, Q=92)
            for scale in ("trained", "native"):
                self._time(f"{width}×{height} JPEG, {scale}", file, scale)

    def scan(self) -> None:
        file = self.folder / "scan.tif"
        deep = self._repeated(20_000, 10_000).colourspace("rgb16")
        deep.tiffsave(file, bigtiff=True, tile=True, pyramid=True)
        self._time("20000×10000 pyramidal 16-bit BigTIFF, trained", file, "trained")

    def agreement(self) -> None:
        """In float32: two sizes of tile with each other, and with one pass."""
        model, pixels = load(self.file, precision="float32"), read(self.picture).rgb8
        first, second = (model.translate(pixels, scale="native", tile=n) for n in (None, 700))
        whole = _one_pass(model, pixels)
        gap = np.abs(first.astype(int) - second).max()
        error = np.square(first - whole, dtype=np.float32).mean()
        print(f"Tiles differ by {gap}/255; {10 * np.log10(255**2 / error):.1f} dB against one pass")

    def video(self) -> None:
        scene = read(self.picture, short_side=1152).rgb8
        frames = [scene[300:876, PAN * n : PAN * n + 768] for n in range(FRAMES)]
        file = _film(self.folder / "pan.mp4", frames)
        self._time(f"{len(frames)} frames of 768×576, trained", file, "trained")
        together = _frames(self.folder / "out" / file.name)
        apart = [self.model.translate(frame) for frame in _frames(file)]
        apart = _frames(_film(self.folder / "apart.mp4", apart))
        print(f"Flicker: {_flicker(together):.2f}, and frame by frame {_flicker(apart):.2f}")

    def export(self) -> None:
        command = python("unpaired", "export", self.file, "--out", self.folder / "model.onnx")
        seconds, memory = time_and_memory(command)
        print(f"| export | {seconds:.1f} s | | {memory / 1e9:.2f} GB |")

    def _repeated(self, width: int, height: int) -> Any:
        return pyvips.Image.new_from_file(self.picture).embed(0, 0, width, height, extend="mirror")

    def _time(self, title: str, file: Path, scale: Any) -> None:
        out = self.folder / "out"
        command = python("unpaired", "translate", self.file, file, "--out", out, "--scale", scale)
        seconds, memory = time_and_memory(command)
        inside = ""
        if seconds < 20:  # beyond that, the two differ by start-up alone
            inside = (
                f"{_seconds(lambda: translate_files(self.model, file, out, scale=scale)):.2f} s"
            )
        print(f"| {title} | {seconds:.1f} s | {inside} | {memory / 1e9:.2f} GB |", flush=True)


def _one_pass(model: Any, pixels: Pixels) -> Pixels:
    batch = torch.tensor(pixels).permute(2, 0, 1)[None].to(model.hardware.device) / 127.5 - 1
    return (model(batch)[0].permute(1, 2, 0).cpu().numpy() + 1) * 127.5


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _film(file: Path, frames: list[Pixels]) -> Path:
    with av.open(file, "w") as writer:
        stream: Any = writer.add_stream("libx264", 25, {"crf": "18", "preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width, _ = frames[0].shape
        for pixels in frames:
            writer.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))))
        writer.mux(stream.encode())
    return file


def _frames(file: Path) -> list[Pixels]:
    with av.open(file) as reader:
        return [frame.to_ndarray(format="rgb24") for frame in reader.decode(video=0)]


def _flicker(frames: list[Pixels]) -> float:
    """How much the same 64 px squares of the scene change in colour from frame to frame."""
    changes = []
    for before, after in pairwise(frames):
        change = after[:, 64:-64].astype(np.float32) - before[:, 64 + PAN : PAN - 64]
        changes.append(np.abs(change.reshape(9, 64, -1, 64, 3).mean((1, 3))).mean())
    return float(np.mean(changes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("picture", type=Path, help="a square of about 2500 px")
    parser.add_argument("--only", nargs="+", choices=WORKS, default=WORKS)
    arguments = parser.parse_args()
    print("| Work | Command | In Python | Peak memory |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.model, arguments.picture, Path(folder))
        for work in arguments.only:
            getattr(bench, work)()


if __name__ == "__main__":
    main()
