"""A plugin of set metrics that cost next to nothing: their features are mixed colours."""

import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F

from unpaired.plugin import FID, KID, Extractor, hookimpl


class Colours(Extractor):
    label = "small-colours"

    def __init__(self):
        super().__init__("colours", lambda: nn.Linear(12, 6, bias=False))

    def forward(self, images):
        return self.layers(F.adaptive_avg_pool2d(self.ready(images), 2).flatten(1))


@hookimpl
def register_metrics(register):
    register("fid-small", lambda parts: FID(parts.shared(Colours)))
    register("kid-small", lambda parts: KID(parts.shared(Colours)))


def write_small_weights(folder):
    weight = torch.randn(6, 12, generator=torch.Generator().manual_seed(0)) / 3
    save_file({"weight": weight}, folder / "colours.safetensors")
    (folder / "colours.yaml").write_text("weights: {colours: {file: colours.safetensors}}")
    return folder / "colours.yaml"
