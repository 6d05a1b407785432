"""The passes of one step."""

import torch

from unpaired.plugin import Batch, Offered, Parts, TermMethod


class ContentStyle(TermMethod):
    """A translation is the source's content in a style drawn from N(0, I).

    A direction's `identity` is a target image from its own content and style, and its
    `reconstruction` is the translation's content in the source's own style.
    """

    offers = (*TermMethod.offers, "code", "translation_code", "style", "translation_style")
    judges_first = True

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.coders = self.generators("GF", having="draw")

    def images(self, batch: Batch) -> list[Offered]:
        coders, reals = self.coders, (batch.source, batch.target)
        codes = [coder.encode(real) for coder, real in zip(coders, reals, strict=True)]
        styles = [coder.style_of(real) for coder, real in zip(coders[::-1], reals, strict=True)]
        offered = []
        for way, back in ((0, 1), (1, 0)):
            style = torch.randn_like(styles[back])
            pairs = (torch.cat([both[way], both[back]]) for both in (codes, reals))
            drawn = coders[way].draw(*pairs, torch.cat([style, styles[back]]))
            translation, identity = drawn.chunk(2)
            again = coders[back].encode(translation)
            offered.append(
                {
                    "source": reals[way],
                    "target": reals[back],
                    "translation": translation,
                    "identity": identity,
                    "code": codes[way],
                    "translation_code": again,
                    "style": style,
                    "translation_style": coders[way].style_of(translation),
                }
            )
            if "reconstruction" in self.needs[way]:
                offered[way]["reconstruction"] = coders[back].draw(again, translation, styles[way])
        return offered
