"""Frozen networks that describe an image by one vector, for the metrics that compare sets."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from .frozen import ImageNetScale, Pretrained
from .weights_file import load_state_dict_file


class Extractor(Pretrained):
    """From images in [-1, 1] to a row of features each.

    `label` is printed with every score, and with the weights' hash it keys the cache of features.
    So it must change whenever the features do.
    """

    label: str


def _timm(name: str, **options: Any) -> Callable[[], nn.Module]:
    import timm  # slow to import, and it must not be imported on the meta device

    return lambda: timm.create_model(name, num_classes=0, **options)


def _resized(images: Tensor, side: int) -> Tensor:
    """Antialiased bicubic, clipped but not rounded, as Parmar et al. (clean-fid) advise."""
    return F.interpolate(images, (side, side), mode="bicubic", antialias=True).clamp(-1, 1)


class Inception(Extractor):
    label = "timm/inception_v3.tv_in1k"

    def __init__(self) -> None:
        super().__init__("inception-tv", _timm("inception_v3"))

    def fill(self, path: Path) -> None:
        super().fill(path)
        for block in list(self.layers.modules()):
            if isinstance(conv := getattr(block, "conv", None), nn.Conv2d):
                block.conv = fuse_conv_bn_eval(conv, block.bn)  # type: ignore[arg-type]
                block.bn = nn.ReLU(inplace=True)  # timm's norm included it

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(_resized(self.ready(images), 299))


class StandardInception(Extractor):
    """The network of published FID, with TensorFlow's resizing, as torch-fidelity runs it."""

    label = "inception-2015-12-05"

    def __init__(self) -> None:
        super().__init__("inception-standard", nn.Module)

    def fill(self, path: Path) -> None:
        from torch_fidelity import FeatureExtractorInceptionV3

        # The library unpickles without restriction, so it gets a copy that holds only tensors.
        torch.save(load_state_dict_file(path), buffer := io.BytesIO())
        buffer.seek(0)
        self.layers = FeatureExtractorInceptionV3(self.label, ["2048"], buffer)

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(self.ready(images).add(1).mul(127.5).round().byte())[0]


class Dino(Extractor):
    """The class token at 224 px. The authors' file is laid out for transformers, not for timm."""

    label = "facebook/dinov2-small"
    NAMES = {
        "cls_token": "embeddings.cls_token",
        "pos_embed": "embeddings.position_embeddings",
        "patch_embed.proj": "embeddings.patch_embeddings.projection",
        "blocks.": "encoder.layer.",
        "attn.qkv": "attention.attention.{}",
        "attn.proj": "attention.output.dense",
        "ls1.gamma": "layer_scale1.lambda1",
        "ls2.gamma": "layer_scale2.lambda1",
        "norm.": "layernorm.",
    }

    def __init__(self) -> None:
        super().__init__("dinov2-small", _timm("vit_small_patch14_dinov2", img_size=224))
        self.normalise = ImageNetScale()

    def fill(self, path: Path) -> None:
        from timm.layers.pos_embed import resample_abs_pos_embed

        theirs, state = load_file(path), {}
        for key in self.layers.state_dict():
            name = key
            for ours, other in self.NAMES.items():
                name = name.replace(ours, other)
            parts = ("query", "key", "value") if "{}" in name else ("",)
            state[key] = torch.cat([theirs[name.format(part)] for part in parts])
        state["pos_embed"] = resample_abs_pos_embed(state["pos_embed"], [16, 16], antialias=False)
        self.layers.load_state_dict(state, assign=True)

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(self.normalise(_resized(self.ready(images), 224)))
