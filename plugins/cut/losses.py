"""The patch contrastive loss."""

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from unpaired.plugin import Images, Init, Parts, Term, Width, initialise


class PatchNCE(Term):
    """At `patches` places in each of the generator's taps, the translation must be more like the
    source at that place than at the others. A head of `width` channels describes each place.

    With `identity`, it is the mean of that and the same for a target image passed through G.
    """

    def __init__(
        self,
        parts: Parts,
        *,
        identity: bool = True,
        patches: PositiveInt = 256,
        width: Width = 256,
        temperature: PositiveFloat = 0.07,
        init: Init = "xavier",
    ) -> None:
        super().__init__()
        pairs = ("source_taps", "translation_taps"), ("target_taps", "identity_taps")
        self.pairs = pairs[: 1 + identity]
        self.needs = sum(self.pairs, ())
        self.patches, self.temperature = patches, temperature
        with torch.device("meta"):
            generator = parts.build("generators", parts.recipe.generators["G"])
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(channels, width), nn.ReLU(), nn.Linear(width, width))
            for channels in getattr(generator, "tap_channels", ())
        )
        initialise(self, init)

    def forward(self, images: Images) -> Tensor:
        losses = [
            self.contrast(*tap)
            for before, after in self.pairs
            for tap in zip(self.heads, getattr(images, before), getattr(images, after), strict=True)
        ]
        return torch.stack(losses).mean()

    def contrast(self, head: nn.Module, before: Tensor, after: Tensor) -> Tensor:
        places = torch.randperm(before[0, 0].numel(), device=before.device)[: self.patches]

        def describe(tap: Tensor) -> Tensor:
            rows = head(tap.permute(0, 2, 3, 1).flatten(1, 2).index_select(1, places)).float()
            return rows / (rows.norm(dim=2, keepdim=True) + 1e-7)

        with torch.no_grad():
            keys = describe(before)
        scores = (describe(after) @ keys.mT).float() / self.temperature
        return -F.log_softmax(scores, dim=2).diagonal(dim1=1, dim2=2).mean()
