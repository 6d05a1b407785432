"""One training step of CycleGAN and of DLP-GAN. G maps X to Y and F maps Y to X."""

import warnings
from functools import cached_property
from importlib.metadata import distribution
from pathlib import Path
from typing import Self

import torch
from kornia.models.dexined import DexiNed
from lpips import LPIPS
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import l1_loss, mse_loss
from torchvision.models import vgg16

from unpaired.nn.weights_file import load_state_dict_file

from .networks import DenseFusionGenerator, ImagePool, PatchGAN, ResnetGenerator


def build_lpips() -> nn.Module:
    """The `lpips` package's module with its published heads and an uninitialized VGG-16."""
    with warnings.catch_warnings():  # lpips passes torchvision a deprecated argument
        warnings.filterwarnings("ignore", category=UserWarning, module="torchvision")
        module: nn.Module = LPIPS(net="vgg", pretrained=False, pnet_rand=True, verbose=False)
    # The package's own loader fails on torch 2.16, as the file is in the legacy format.
    heads_path = Path(str(distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth")))
    module.load_state_dict(load_state_dict_file(heads_path), strict=False)
    return module


def _lsgan(scores: Tensor, target: float) -> Tensor:
    return mse_loss(scores, torch.full_like(scores, target))


def _adam(a: nn.Module, b: nn.Module) -> torch.optim.Adam:
    return torch.optim.Adam([*a.parameters(), *b.parameters()], lr=2e-4, betas=(0.5, 0.999))


class TwoWayGAN(nn.Module):
    """What the two methods share: discriminators, pools, optimisers and the step."""

    fake_x: Tensor
    fake_y: Tensor

    def __init__(self, g: nn.Module, f: nn.Module, width: int, pool: int) -> None:
        super().__init__()
        self.G, self.F = g, f
        self.D_X, self.D_Y = PatchGAN(width), PatchGAN(width)
        self.pool_x, self.pool_y = ImagePool(pool), ImagePool(pool)

    @cached_property
    def optimizers(self) -> tuple[torch.optim.Adam, torch.optim.Adam]:
        """The generators' and the discriminators', built at first use, so after `.to()`."""
        return _adam(self.G, self.F), _adam(self.D_X, self.D_Y)

    def _adversarial(self) -> Tensor:
        return _lsgan(self.D_Y(self.fake_y), 1.0) + _lsgan(self.D_X(self.fake_x), 1.0)

    def _identity(self, x: Tensor, y: Tensor) -> Tensor:
        return l1_loss(self.G(y), y) + l1_loss(self.F(x), x)

    def generator_losses(self, x: Tensor, y: Tensor) -> dict[str, Tensor]:
        """The weighted terms, both directions summed. Keeps the fakes for the discriminators."""
        raise NotImplementedError

    def discriminator_loss(self, x: Tensor, y: Tensor) -> Tensor:
        """Both discriminators' loss, on the pooled fakes of the last `generator_losses`."""
        fake_x = self.pool_x.query(self.fake_x.detach())
        fake_y = self.pool_y.query(self.fake_y.detach())
        loss_x = _lsgan(self.D_X(x), 1.0) + _lsgan(self.D_X(fake_x), 0.0)
        loss_y = _lsgan(self.D_Y(y), 1.0) + _lsgan(self.D_Y(fake_y), 0.0)
        return 0.5 * (loss_x + loss_y)

    def step(self, x: Tensor, y: Tensor) -> None:
        """Update the generators, then the discriminators."""
        generators, discriminators = self.optimizers
        self.D_X.requires_grad_(False)
        self.D_Y.requires_grad_(False)
        generators.zero_grad()
        torch.autograd.backward(torch.stack(list(self.generator_losses(x, y).values())).sum())
        generators.step()
        self.D_X.requires_grad_(True)
        self.D_Y.requires_grad_(True)
        discriminators.zero_grad()
        torch.autograd.backward(self.discriminator_loss(x, y))
        discriminators.step()


class CycleGAN(TwoWayGAN):
    """Two 9-block generators with pixel cycle and identity losses."""

    def __init__(self, width: int = 64, pool: int = 50) -> None:
        super().__init__(ResnetGenerator(9, width), ResnetGenerator(9, width), width, pool)

    def generator_losses(self, x: Tensor, y: Tensor) -> dict[str, Tensor]:
        self.fake_y, self.fake_x = self.G(x), self.F(y)
        return {
            "adversarial": self._adversarial(),
            "cycle": 10 * (l1_loss(self.F(self.fake_y), x) + l1_loss(self.G(self.fake_x), y)),
            "identity": 5 * self._identity(x, y),
        }


class DLPGAN(TwoWayGAN):
    """Unequal generators with a VGG feature cycle and LPIPS between DexiNed edge maps."""

    rgb_mean: Tensor
    rgb_std: Tensor
    bgr_mean: Tensor

    def __init__(
        self, vgg_file: str | Path, dexined_file: str | Path, width: int = 64, pool: int = 50
    ) -> None:
        super().__init__(DenseFusionGenerator(width), ResnetGenerator(6, width), width, pool)
        self.vgg = vgg16(weights=None).features[:16]  # up to relu3_3
        self.lpips = build_lpips()
        weights = load_file(vgg_file)
        for part in (
            self.vgg,
            *self.lpips.get_submodule("net").children(),
        ):  # all keep torchvision's indices
            part.load_state_dict({key: weights[f"features.{key}"] for key in part.state_dict()})
        self.dexined = DexiNed(pretrained=False)
        self.dexined.load_state_dict(load_state_dict_file(Path(dexined_file)))
        for frozen in (self.vgg, self.lpips, self.dexined):
            frozen.requires_grad_(False).eval()
        for name, values in (
            ("rgb_mean", (0.485, 0.456, 0.406)),
            ("rgb_std", (0.229, 0.224, 0.225)),
            ("bgr_mean", (103.939, 116.779, 123.68)),
        ):
            self.register_buffer(name, torch.tensor(values).view(1, 3, 1, 1))

    def train(self, mode: bool = True) -> Self:
        """Set the mode, leaving the frozen networks in eval."""
        super().train(mode)
        for frozen in (self.vgg, self.lpips, self.dexined):
            frozen.eval()
        return self

    def _features(self, image: Tensor) -> Tensor:
        features: Tensor = self.vgg(((image + 1) / 2 - self.rgb_mean) / self.rgb_std)
        return features

    def _edges(self, image: Tensor) -> Tensor:
        logits = self.dexined((image.flip(1) + 1) * 127.5 - self.bgr_mean)
        return (2 * torch.sigmoid(logits) - 1).repeat(1, 3, 1, 1)

    def _feature(self, real: Tensor, cycled: Tensor) -> Tensor:
        return l1_loss(self._features(cycled), self._features(real))

    def _semantic(self, real: Tensor, fake: Tensor) -> Tensor:
        return torch.mean(self.lpips(self._edges(fake), self._edges(real)))

    def generator_losses(self, x: Tensor, y: Tensor) -> dict[str, Tensor]:
        self.fake_y, self.fake_x = self.G(x), self.F(y)
        cycled_x, cycled_y = self.F(self.fake_y), self.G(self.fake_x)
        return {
            "adversarial": 0.5 * self._adversarial(),
            "feature": 10 * (self._feature(x, cycled_x) + self._feature(y, cycled_y)),
            "semantic": 10 * (self._semantic(x, self.fake_y) + self._semantic(y, self.fake_x)),
            "identity": 5 * self._identity(x, y),
        }
