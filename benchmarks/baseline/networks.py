"""Generators, discriminator and image pool. Layers are defined in the order data flows."""

import random

import torch
from torch import Tensor, nn


def _norm_relu(channels: int) -> list[nn.Module]:
    return [nn.InstanceNorm2d(channels), nn.ReLU(inplace=True)]


def _conv_pair(c_in: int, c_out: int) -> nn.Sequential:
    return nn.Sequential(
        nn.ReflectionPad2d(1),
        nn.Conv2d(c_in, c_out, 3),
        *_norm_relu(c_out),
        nn.ReflectionPad2d(1),
        nn.Conv2d(c_out, c_out, 3),
        nn.InstanceNorm2d(c_out),
    )


def _encoder(width: int) -> list[nn.Module]:
    layers = [nn.ReflectionPad2d(3), nn.Conv2d(3, width, 7), *_norm_relu(width)]
    for c in (width, 2 * width):
        layers += [nn.Conv2d(c, 2 * c, 3, stride=2, padding=1), *_norm_relu(2 * c)]
    return layers


def _decoder(width: int) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for c in (2 * width, width):
        up = nn.ConvTranspose2d(2 * c, c, 3, stride=2, padding=1, output_padding=1)
        layers += [up, *_norm_relu(c)]
    return [*layers, nn.ReflectionPad2d(3), nn.Conv2d(width, 3, 7), nn.Tanh()]


class ResidualBlock(nn.Module):
    """The input plus two normalised convolutions of it."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv_block = _conv_pair(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.conv_block(x))


class DenseFusionBlock(nn.Module):
    """Four units, the first reading the input and the rest all earlier units, then a fusion."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        growth = channels // 2
        inputs = (channels, growth, 2 * growth, 3 * growth)
        self.units = nn.ModuleList(_conv_pair(c, growth) for c in inputs)
        self.fusion = nn.Sequential(
            nn.Conv2d(4 * growth, 4 * growth, 3, padding=1),
            *_norm_relu(4 * growth),
            nn.Conv2d(4 * growth, channels, 3, padding=1),
            *_norm_relu(channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        outputs = []
        for unit in self.units:
            outputs.append(unit(x))
            x = torch.cat(outputs, dim=1)
        fused: Tensor = self.fusion(x)
        return fused


class _Network(nn.Module):
    """A stack of layers with weights N(0, 0.02²) and zero biases."""

    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.model = nn.Sequential(*layers)
        for name, parameter in self.named_parameters():
            if name.endswith("weight"):
                nn.init.normal_(parameter, 0.0, 0.02)
            else:
                nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.model(x)
        return out


class ResnetGenerator(_Network):
    """CycleGAN's generator."""

    def __init__(self, blocks: int = 9, width: int = 64) -> None:
        trunk = [ResidualBlock(4 * width) for _ in range(blocks)]
        super().__init__(*_encoder(width), *trunk, *_decoder(width))


class DenseFusionGenerator(_Network):
    """DLP-GAN's G: two residual blocks, then the dense-fusion block."""

    def __init__(self, width: int = 64) -> None:
        trunk = [ResidualBlock(4 * width), ResidualBlock(4 * width), DenseFusionBlock(4 * width)]
        super().__init__(*_encoder(width), *trunk, *_decoder(width))


class PatchGAN(_Network):
    """The 70×70 discriminator."""

    def __init__(self, width: int = 64) -> None:
        layers = [nn.Conv2d(3, width, 4, stride=2, padding=1), nn.LeakyReLU(0.2, inplace=True)]
        for c, stride in ((width, 2), (2 * width, 2), (4 * width, 1)):
            conv = nn.Conv2d(c, 2 * c, 4, stride=stride, padding=1)
            layers += [conv, nn.InstanceNorm2d(2 * c), nn.LeakyReLU(0.2, inplace=True)]
        super().__init__(*layers, nn.Conv2d(8 * width, 1, 4, padding=1))


class ImagePool:
    """Past fakes: once full, half the queries get a stored image. Size 0 turns it off."""

    def __init__(self, size: int = 50) -> None:
        self.size = size
        self.images: list[Tensor] = []

    def query(self, batch: Tensor) -> Tensor:
        if self.size == 0:
            return batch
        chosen = []
        for image in torch.split(batch, 1):
            if len(self.images) < self.size:
                self.images.append(image)
            elif random.random() < 0.5:
                i = random.randrange(self.size)
                image, self.images[i] = self.images[i], image
            chosen.append(image)
        return torch.cat(chosen)
