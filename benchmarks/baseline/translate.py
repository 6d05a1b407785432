"""Translate a folder one image at a time with a seeded generator, printing the time as JSON."""

import argparse
import json
import time
from pathlib import Path

import torch
from PIL import Image
from torch import nn
from torchvision.transforms.functional import to_pil_image, to_tensor

from .networks import ResnetGenerator


@torch.no_grad()
def translate(generator: nn.Module, image: Image.Image, device: torch.device) -> Image.Image:
    """Reflect-pad the right and bottom to a multiple of 4, run the generator and crop back."""
    width, height = image.size
    x = (to_tensor(image) * 2 - 1).unsqueeze(0).to(device)
    x = nn.functional.pad(x, (0, -width % 4, 0, -height % 4), mode="reflect")
    y = generator(x)[0, :, :height, :width]
    result: Image.Image = to_pil_image(((y + 1) * 127.5).round().byte().cpu())
    return result


def translate_directory(
    generator: nn.Module, input_directory: Path, output_directory: Path, device: torch.device
) -> float:
    """Return the elapsed seconds."""
    formats = Image.registered_extensions()
    paths = sorted(path for path in input_directory.iterdir() if path.suffix.lower() in formats)
    output_directory.mkdir(parents=True, exist_ok=True)

    start = time.perf_counter()
    for path in paths:
        result = translate(generator, Image.open(path).convert("RGB"), device)
        if formats[path.suffix.lower()] == "JPEG":
            result.save(output_directory / path.name, quality=95, subsampling=0)
        else:
            result.save(output_directory / path.name)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input_dir", type=Path)
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("--device", type=torch.device, required=True)
    args = parser.parse_args()

    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = False  # sizes vary, and each new one would be tuned afresh
    generator = ResnetGenerator(9).to(args.device).eval()
    seconds = translate_directory(generator, args.input_dir, args.out_dir, args.device)
    print(json.dumps({"seconds": seconds}), flush=True)


if __name__ == "__main__":
    main()
