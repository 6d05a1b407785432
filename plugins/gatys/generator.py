"""Style transfer by optimising the pixels."""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from unpaired.plugin import VGG, StyleBank, VGGName, clamp, enlarge

SCALES = (1, 4, 16)


def gram(features: Tensor) -> Tensor:
    """How the channels go together, over all pixels, as a row for each image."""
    rows = features.flatten(2)
    if rows.dtype == torch.float16:  # a sum over all pixels exceeds its maximum, 65504
        with torch.autocast(rows.device.type, enabled=False):
            return gram(features.float())
    return (rows @ rows.mT).float().flatten(1) / rows.shape[2]


def error(found: Tensor, wanted: Tensor) -> Tensor:
    """Relative to what is wanted, so that the scale of a VGG's weights does not matter."""
    return (found.float() - wanted).square().mean() / (wanted.square().mean() + 1e-12)


class Optimiser(StyleBank):
    """From the input, L-BFGS seeks a picture with its features at the layer `content` of `vgg`,
    and with the style's Gram matrices at relu1_1 to relu`stages`_1.

    It stops after `evaluations` of the loss, in which the style counts `strength` times.
    """

    iterative = True

    def __init__(
        self,
        *,
        vgg: VGGName = "vgg19",
        content: str = "relu4_2",
        stages: Annotated[int, Field(ge=1, le=5)] = 5,
        strength: NonNegativeFloat = 1.0,
        evaluations: Annotated[int, Field(ge=2, le=5000)] = 500,
    ) -> None:
        network = VGG(vgg, [content, *(f"relu{stage + 1}_1" for stage in range(stages))])
        lengths = [channels**2 for channels in network.channels[1:]]
        super().__init__(sum(lengths))
        self.vgg, self.lengths = network, lengths
        self.strength, self.evaluations = strength, evaluations

    def style_of(self, images: Tensor) -> Tensor:
        return torch.cat([gram(features) for features in self.vgg(images)[1:]], dim=1)

    @torch.inference_mode(False)
    @torch.no_grad()
    def forward(self, images: Tensor, style: Tensor) -> Tensor:
        pairs = zip(images.split(1), style.expand(len(images), -1).split(1), strict=True)
        return torch.cat([self.optimise(image.clone(), row.clone()) for image, row in pairs])

    def optimise(self, image: Tensor, style: Tensor) -> Tensor:
        content, grams = self.vgg(image)[0].float(), style.split(self.lengths, dim=1)
        # A change at three scales. With the finest alone, broad colours take many evaluations.
        height, width = image.shape[2:]
        changes = [
            image.new_zeros(1, 3, -(-height // n), -(-width // n), requires_grad=True)
            for n in SCALES
        ]

        def picture() -> Tensor:
            whole = (
                enlarge(x, n)[..., :height, :width] / n**0.25
                for x, n in zip(changes, SCALES, strict=True)
            )
            return clamp(sum(whole, image))

        optimiser = torch.optim.LBFGS(
            changes,
            max_iter=self.evaluations,
            max_eval=self.evaluations,
            history_size=30,
            line_search_fn="strong_wolfe",
        )

        def loss() -> Tensor:
            own, *layers = self.vgg(picture().contiguous(memory_format=torch.channels_last))
            styles = [error(gram(x), wanted) for x, wanted in zip(layers, grams, strict=True)]
            # For each pixel to get a gradient of the same size, whatever the size of the picture.
            total = image.numel() * (error(own, content) + self.strength * sum(styles))
            for change, gradient in zip(changes, torch.autograd.grad(total, changes), strict=True):
                change.grad = gradient.contiguous()
            return total.detach()

        optimiser.step(loss)
        return picture()
