"""What translates: a recipe's generators, without anything that trained them."""

from contextlib import nullcontext
from functools import partial
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any, Unpack, overload

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from ..data.images import ImageError, Picture, Pixels
from ..hardware import Hardware, Precision
from ..messages import UserError, unknown
from ..nn.frozen import pretrained_in
from ..nn.modes import use_eval_mode
from ..nn.statistics import Estimate, statistics_from
from ..nn.styled import Styled
from ..recipe.parts import Parts
from .inputs import batch_of, picture_of, style_image
from .levels import to_floats, to_levels
from .manner import SMALLEST_SIDE, UNTILED_PIXELS, Manner, Style, check_manner, working_side
from .rescale import at_scale
from .tiles import ONE_PASS, TILE, tiled


class Translator(nn.Module):
    """The generator G, from the source domain to the target, and perhaps F, which goes back.

    Calling it is differentiable. `translate` is for inference, and takes images of any kind.
    """

    def __init__(self, parts: Parts) -> None:
        super().__init__()
        self.recipe = parts.recipe
        self.precision: Precision = "float32"
        entries = self.recipe.generators
        for name in entries.keys() - {"G", "F"}:
            raise UserError(f"In generators, {unknown('name', name, 'GF')}")
        if "G" not in entries:
            raise UserError("The recipe needs generators.G, from the source to the target.")
        self.generators = nn.ModuleDict(
            {name: parts.build("generators", entries[name]) for name in "GF" if name in entries}
        )
        origins = parts.registry.generators.origins
        self.plugins = {part.type: Path(origins[part.type]).name for part in entries.values()}
        """Where each kind of generator comes from."""

    @property
    def hardware(self) -> Hardware:
        device = next((weight.device for weight in self.parameters()), torch.device("cpu"))
        return Hardware(device, self.precision)

    def run_on(self, hardware: Hardware) -> "Translator":
        self.precision = hardware.precision
        return hardware.place(self)

    def drawn(self) -> "Translator":
        """With fresh values in any frozen encoder, which would otherwise wait for its download."""
        for network in pretrained_in(self):
            network.draw()
        return self

    def generator(self, reverse: bool = False) -> nn.Module:
        if reverse and "F" not in self.generators:
            data = self.recipe.data
            raise UserError(
                f"This {self.recipe.name} model translates in one direction only. For "
                f"{data.title(reverse=True)}, train another: repeat its `unpaired run` command "
                f"{'without' if data.reversed else 'with'} --reverse."
            )
        return self.generators["F" if reverse else "G"]

    def forward(self, batch: Tensor, reverse: bool = False, style: Style | None = None) -> Tensor:
        """Translate NCHW images of any size, padded as the generator's `multiple` requires."""
        generator = self.generator(reverse)
        styles = []
        if isinstance(generator, Styled):
            styles = [(style.row if style else generator.style_for(0)).to(batch.device)]
        multiple = getattr(generator, "multiple", 1)
        height, width = batch.shape[2:]
        below, right = (
            -(-max(n, SMALLEST_SIDE) // multiple) * multiple - n for n in (height, width)
        )
        if not below and not right:
            return generator(batch, *styles).float()
        mode = "reflect" if below < height and right < width else "replicate"
        padded = F.pad(batch, (0, right, 0, below), mode)
        return generator(padded, *styles)[..., :height, :width].float()

    @overload
    def translate(self, image: Tensor, reverse: bool = False, **how: Unpack[Manner]) -> Tensor: ...
    @overload
    def translate(self, image: Pixels, reverse: bool = False, **how: Unpack[Manner]) -> Pixels: ...
    @overload
    def translate(
        self, image: str | PathLike[str] | Image.Image, reverse: bool = False, **how: Unpack[Manner]
    ) -> Image.Image: ...

    def translate(self, image: Any, reverse: bool = False, **how: Unpack[Manner]) -> Any:
        """Translate from the source domain to the target or, with `reverse`, back.

        A path or a Pillow image gives a Pillow image. A tensor (NCHW or CHW in [-1, 1]) gives a
        tensor. An array (channels last; uint8, uint16, or floats in [0, 1]) gives an array.
        `scale`, `tile`, `style` and `seed` are those of `unpaired translate`.
        """
        how = self.settled(how, reverse)
        if isinstance(image, Tensor):
            batch = self._scaled(batch_of(image).float(), reverse, how)  # MPS has no float64
            return batch.to(image.dtype).reshape(image.shape).contiguous()
        result = self.translate_picture(picture_of(image), reverse, **how)
        if not isinstance(image, np.ndarray):
            return result.to_pil()
        return (
            (result.bands / 65535).astype(image.dtype) if image.dtype.kind == "f" else result.bands
        )

    @torch.no_grad()
    def settled(self, how: Manner, reverse: bool = False) -> Manner:
        """`how`, checked, with its style worked out once for any number of pictures."""
        generator, style, data = self.generator(reverse), how.get("style"), self.recipe.data
        check_manner(how, generator)
        if not isinstance(generator, Styled) or isinstance(style, Style):
            return how
        if style is None:
            return {**how, "style": Style(generator.style_for(how.get("seed") or 0)), "seed": None}
        image = style_image(style, data.views[not reverse].short_side(data.size))
        with self.hardware.autocast():
            return {**how, "style": Style(generator.style_of(self.hardware.images(image)).float())}

    def translate_picture(
        self, picture: Picture, reverse: bool = False, **how: Unpack[Manner]
    ) -> Picture:
        return picture.changed(lambda rgb: self.translate_pixels(rgb[None], reverse, **how)[0])

    def translate_pixels(
        self,
        pixels: Pixels,
        reverse: bool = False,
        history: Estimate | None = None,
        **how: Unpack[Manner],
    ) -> Pixels:
        """Translate uint8 or uint16 RGB images, image × height × width × 3.

        The frames of a video share a `history` of the norms' statistics.
        """
        batch = torch.from_numpy(np.require(pixels, requirements=["C", "W"])).permute(0, 3, 1, 2)
        return self._scaled(batch, reverse, how, history).permute(0, 2, 3, 1).contiguous().numpy()

    @torch.no_grad()
    def _scaled(
        self, batch: Tensor, reverse: bool, how: Manner, history: Estimate | None = None
    ) -> Tensor:
        """This and the next two give what they take: floats or integers, on any device."""
        how = self.settled(how, reverse)
        translate = partial(self._in_pieces, reverse=reverse, how=how, history=history)
        if side := working_side(how, self.recipe.data, reverse, min(batch.shape[2:])):
            return at_scale(translate, batch, side)
        return translate(batch)

    def _in_pieces(
        self, batch: Tensor, reverse: bool, how: Manner, history: Estimate | None
    ) -> Tensor:
        generator, (height, width) = self.generator(reverse), batch.shape[2:]
        network = partial(self._infer, reverse=reverse, style=how.get("style"))
        margin, tile = getattr(generator, "margin", None), how.get("tile")
        if margin is None and height * width > UNTILED_PIXELS:
            raise ImageError(
                f"{width}×{height} is past {UNTILED_PIXELS / 1e6:g} megapixels, the limit for a "
                "generator that cannot work in tiles; use --scale trained"
            )
        if margin is None or (height * width <= ONE_PASS and max(height, width) <= (tile or inf)):
            with statistics_from(history.seeing()) if history else nullcontext():
                return network(batch)
        sizes = getattr(generator, "multiple", 1), max(margin, SMALLEST_SIDE), tile or TILE
        results = [tiled(network, image, history or Estimate(), *sizes) for image in batch.split(1)]
        return results[0] if len(results) == 1 else torch.cat(results)

    def _infer(self, batch: Tensor, reverse: bool, style: Style | None) -> Tensor:
        hardware = self.hardware
        with use_eval_mode(self), hardware.autocast():
            result = self(hardware.images(to_floats(batch.to(hardware.device))), reverse, style)
        return to_levels(result, batch.dtype).to(batch.device)
