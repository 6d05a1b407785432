"""A frozen timm network, for its feature maps."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from ..messages import UserError
from .frozen import ImageNetScale, Pretrained
from .layers import EdgeConv

Levels = int | Sequence[int]
ANY_SIZE = ("dynamic_img_size", "dynamic_img_pad")


class Backbone(Pretrained):
    """From images in [-1, 1] to feature maps of the timm model `name`: the first `levels`, or
    those that it lists. A vision transformer has one for each block, and takes any size.

    Zero padding tells a network where in the picture it is. With `replicate`, it tells far less.
    """

    def __init__(self, name: str, levels: Levels, *, replicate: bool = False) -> None:
        import timm  # slow to import, and it must not be imported on the meta device

        if "." not in name or not timm.is_model(name):
            raise UserError(f"{name!r} is not a timm model with its tag, like resnet18.a1_in1k.")

        tokens = timm.models.is_model_in_modules(name, ["vision_transformer", "deit"])
        options: dict[str, Any] = dict.fromkeys(ANY_SIZE if tokens else (), True)
        options["out_indices"] = tuple(range(levels) if isinstance(levels, int) else levels)

        def make(**weights: Any) -> nn.Module:
            try:
                network = timm.create_model(name, features_only=True, **options, **weights)
            except (RuntimeError, AssertionError, IndexError) as error:
                raise UserError(f"{name} does not give the levels {levels} ({error}).") from None
            for layer in network.modules():
                if replicate and type(layer) is nn.Conv2d and any(layer.padding):
                    layer.__class__ = EdgeConv
                if isinstance(layer, nn.AvgPool2d) and layer.padding:
                    layer.register_forward_pre_hook(_make_contiguous_on_gpu)
                if tokens and hasattr(layer, "fused_attn"):
                    vars(layer)["fused_attn"] = False  # on a CPU, fused is several times slower
            return network

        super().__init__(f"timm/{name}", make)
        self.tokens = tokens
        settings: Any = self.layers.pretrained_cfg
        self.normalise = ImageNetScale(settings["mean"], settings["std"])

    def fill(self, path: Path) -> None:
        overlay = {"state_dict": load_file(path), "custom_load": False}
        self.draw(pretrained=True, pretrained_cfg_overlay=overlay)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.layers(self.normalise(self.ready(images)))
        if self.tokens:  # a few are far larger than the rest
            return [F.layer_norm(x.movedim(1, -1), x.shape[1:2]).movedim(-1, 1) for x in maps]
        last = str(getattr(self.layers, "output_fmt", "")).endswith("NHWC")
        return [x.permute(0, 3, 1, 2) for x in maps] if last else maps


def _make_contiguous_on_gpu(layer: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """Avoid the wrong channels-last gradient that `compute_local_mean` describes."""
    return tuple(x if x.is_cpu else x.contiguous() for x in inputs)


class Features(nn.Module):
    """A backbone's maps, each channel scaled to the training images so that heads learn quickly."""

    def __init__(self, name: str, levels: Levels, *, replicate: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(name, levels, replicate=replicate)
        info: Any = self.backbone.layers.feature_info
        self.channels: list[int] = info.channels()
        self.steps: list[int] = info.reduction()
        """How many pixels of the image lie between those of each map."""
        self.shift = nn.Buffer(torch.zeros(sum(self.channels), 1, 1))
        self.scale = nn.Buffer(torch.ones(sum(self.channels), 1, 1))

    @classmethod
    def of_resnet(cls, name: str) -> Self:
        """Four maps, for a generator. Each pixel of them depends only on those around it."""
        features = cls(name, 4, replicate=True)
        if features.steps != [2, 4, 8, 16] or not name.startswith("resnet"):
            raise UserError(f"A generator needs local maps, as a ResNet has, and not {name}'s.")
        return features

    def calibrate(self, images: Tensor) -> None:
        for x, shift, scale in self._levels(images):
            variance, mean = torch.var_mean(x.float(), (0, 2, 3))
            # A channel that is silent on these few images must not be amplified without bound.
            scale.copy_((variance + 0.3 * variance.mean() + 1e-6).rsqrt()[:, None, None])
            shift.copy_(-mean[:, None, None] * scale)

    def forward(self, images: Tensor) -> list[Tensor]:
        return [b.to(x.dtype).addcmul(x, a.to(x.dtype)) for x, b, a in self._levels(images)]

    def _levels(self, images: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        shifts, scales = self.shift.split(self.channels), self.scale.split(self.channels)
        return zip(self.backbone(images), shifts, scales, strict=True)
