"""The passes of one step."""

import torch
from torch import Tensor

from unpaired.plugin import Batch, Offered, Parts, TermMethod


def noisy(code: Tensor) -> Tensor:
    # Drawing in the order of memory is far quicker for channels last.
    noise = torch.randn(code.movedim(1, -1).shape, device=code.device).movedim(-1, 1)
    return code + noise.to(code.dtype)


class SharedCode(TermMethod):
    """Both encoders write one kind of code, to which noise is added before it is decoded.

    A direction's `identity` is a target image through its own domain's encoder and decoder.
    """

    offers = (*TermMethod.offers, "code", "translation_code")
    judges_first = True

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.coders = self.generators("GF", having="decode")

    def images(self, batch: Batch) -> list[Offered]:
        coders, reals = self.coders, (batch.source, batch.target)
        codes = [coder.encode(real) for coder, real in zip(coders, reals, strict=True)]
        sent, offered = [noisy(code) for code in codes], []
        for way, back in ((0, 1), (1, 0)):
            pairs = (torch.cat([both[way], both[back]]) for both in (sent, reals))
            translation, identity = coders[way].decode(*pairs).chunk(2)
            again = coders[back].encode(translation)
            offered.append(
                {
                    "source": reals[way],
                    "target": reals[back],
                    "translation": translation,
                    "identity": identity,
                    "code": codes[way],
                    "translation_code": again,
                }
            )
            if "reconstruction" in self.needs[way]:
                offered[way]["reconstruction"] = coders[back].decode(noisy(again), translation)
        return offered
