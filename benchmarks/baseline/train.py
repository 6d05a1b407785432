"""Train the baseline for a number of steps, printing timings as JSON lines."""

import argparse
import json
import random
import time
from pathlib import Path

import torch
from PIL import Image
from safetensors.torch import save_file
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, RandomSampler
from torchvision import transforms

from .steps import DLPGAN, CycleGAN


def _images(folder: Path) -> list[Path]:
    suffixes = Image.registered_extensions()
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in suffixes)


class UnpairedImages(Dataset[tuple[Tensor, Tensor]]):
    """An image of trainA with a random one of trainB, each resized, cropped and flipped."""

    def __init__(self, root: Path, resize: int, crop: int) -> None:
        self.a, self.b = _images(root / "trainA"), _images(root / "trainB")
        self.transform = transforms.Compose(
            [
                transforms.Resize((resize, resize), transforms.InterpolationMode.BICUBIC),
                transforms.RandomCrop(crop),
                transforms.RandomHorizontalFlip(),
                transforms.ToTensor(),
                transforms.Normalize((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
            ]
        )

    def __len__(self) -> int:
        return max(len(self.a), len(self.b))

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        paths = self.a[index % len(self.a)], random.choice(self.b)
        x, y = (self.transform(Image.open(path).convert("RGB")) for path in paths)
        return x, y


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["cyclegan", "dlpgan"])
    parser.add_argument("--data", type=Path, required=True, help="holds trainA and trainB")
    parser.add_argument("--size", type=int, required=True, help="side of the crop")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--device", type=torch.device, required=True)
    parser.add_argument("--vgg", type=Path, help="VGG-16 weights (safetensors)")
    parser.add_argument("--dexined", type=Path, help="DexiNed weights (torch state dict)")
    parser.add_argument("--minutes", type=float, nargs="+", help="save G at each, and then end")
    parser.add_argument("--out", type=Path, help="where G is saved, as <minutes>.safetensors")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    dlp, cuda = args.method == "dlpgan", args.device.type == "cuda"
    if dlp and not (args.vgg and args.dexined):
        parser.error("dlpgan needs --vgg and --dexined")

    random.seed(args.seed)
    torch.manual_seed(args.seed)
    torch.backends.cudnn.benchmark = True
    model = (DLPGAN(args.vgg, args.dexined) if dlp else CycleGAN()).to(args.device)
    resize = round(args.size * (588 / 512 if dlp else 286 / 256))
    data = UnpairedImages(args.data, resize, args.size)
    sampler = RandomSampler(data, num_samples=args.steps)  # shuffled epochs, end to end
    loader = DataLoader(data, batch_size=1, sampler=sampler, num_workers=4 if cuda else 0)

    start, marks = time.perf_counter(), sorted(args.minutes or ())
    for step, (x, y) in enumerate(loader, start=1):
        model.step(x.to(args.device), y.to(args.device))
        if cuda:
            if step % 10:
                continue
            torch.cuda.synchronize(args.device)
        seconds = time.perf_counter() - start
        print(json.dumps({"step": step, "seconds": seconds}), flush=True)
        if marks and seconds >= 60 * marks[0]:
            file = args.out / f"{marks.pop(0):g}.safetensors"
            save_file(model.G.state_dict(), file, {"step": str(step)})
            if not marks:
                return


if __name__ == "__main__":
    main()
