"""Weight files of seeded values. They cost what the real ones do, and need no download."""

import json
from pathlib import Path

import timm
import torch
from kornia.models.dexined import DexiNed
from safetensors.torch import save_file
from torch import nn
from torchvision.models import vgg

VGG, DEXINED, CATALOGUE = "seeded-vgg16.safetensors", "seeded-dexined.pth", "seeded.yaml"
VGG19 = "seeded-vgg19.safetensors"
BACKBONES = ("resnet18.a1_in1k", "vit_tiny_patch16_224.augreg_in21k_ft_in1k")


def write_seeded_weights(folder: Path) -> Path:
    """Fill a folder for UNPAIRED_WEIGHTS, and return the --registry file that names its files."""
    folder.mkdir(parents=True, exist_ok=True)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        features = _drawn(vgg.make_layers(vgg.cfgs["D"]))
        save_file(features.state_dict(prefix="features."), folder / VGG)
        features = _drawn(vgg.make_layers(vgg.cfgs["E"]))
        save_file(features.state_dict(prefix="features."), folder / VGG19)
        torch.save(_calibrated(_drawn(DexiNed(pretrained=False))).state_dict(), folder / DEXINED)
        for name in BACKBONES:
            save_file(timm.create_model(name).state_dict(), folder / f"seeded-{name}.safetensors")
    catalogue = folder / CATALOGUE
    files = {"vgg16": VGG, "vgg19": VGG19, "dexined": DEXINED}
    files |= {f"timm/{name}": f"seeded-{name}.safetensors" for name in BACKBONES}
    catalogue.write_text(json.dumps({"weights": {k: {"file": file} for k, file in files.items()}}))
    return catalogue


def _drawn(network: nn.Module) -> nn.Module:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.kaiming_normal_(layer.weight)
            if layer.bias is not None:
                nn.init.normal_(layer.bias, std=0.05)
    return network


@torch.no_grad()
def _calibrated(network: nn.Module) -> nn.Module:
    """Give the batch norms the statistics of real-sized inputs, so that edges do not saturate."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
            nn.init.uniform_(layer.weight, 0.5, 1.0)
    network.train()(torch.rand(2, 3, 64, 64) * 255 - 115)
    return network
