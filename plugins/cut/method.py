"""The passes of one step. The source's taps come from the pass that translates it."""

import torch
from torch import Tensor

from unpaired.plugin import Batch, Offered, Parts, TermMethod

IMAGES = ("source", "target", "translation", "identity")


class Contrastive(TermMethod):
    """G alone, whose taps are offered for each image. With `flip`, half the steps translate the
    mirror image and mirror its taps back, as FastCUT does, unless `data.flip` is false.
    """

    offers = (*IMAGES, *(f"{name}_taps" for name in IMAGES))
    judges_first = True

    def __init__(self, parts: Parts, *, flip: bool = False) -> None:
        super().__init__(parts)
        self.own = self.generators("G", having="taps")
        self.flip = flip and parts.recipe.data.flip

    def images(self, batch: Batch) -> list[Offered]:
        (generator,) = self.own
        both = self.needs[0] & {"identity", "identity_taps", "target_taps"}
        flipped = torch.rand((), device=batch.source.device) < 0.5

        def mirrored(x: Tensor) -> Tensor:
            return torch.where(flipped, x.flip(3), x) if self.flip else x

        real = torch.cat([batch.source, batch.target]) if both else batch.source
        given = mirrored(real)
        middle, real_taps = generator.taps(given)
        drawn = generator.finish(given, middle)
        drawn_taps = [mirrored(tap) for tap in generator.taps(drawn)[1]]
        if self.flip:
            with torch.no_grad():
                real_taps = generator.taps(real)[1]

        offered: Offered = {"target": batch.target}
        count = len(batch.source)
        for names, images, taps in (
            (("source", "target"), given, real_taps),
            (("translation", "identity"), drawn, drawn_taps),
        ):
            parts = (x.split(count) for x in (images, *taps))
            for name, image, *own in zip(names, *parts, strict=False):
                offered |= {name: image, f"{name}_taps": own}
        return [offered]
