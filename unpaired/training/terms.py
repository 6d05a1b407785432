"""Methods whose loss is a recipe's weighted terms, some of which have discriminators."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from ..losses.adversarial import Adversarial
from ..losses.term import IMAGES, Images, Term
from ..messages import UserError
from ..nn.staged import describe, judge
from ..recipe.parts import Parts
from .method import Batch, Method, Phase, mixes_images
from .pool import ImagePool

FORWARD, REVERSE = DIRECTIONS = (0, 1)
JUDGED = ("Y", "X")  # the domain that each direction translates into
Judge = Callable[[Tensor], list[Tensor]]
Offered = dict[str, Any]  # what one direction's terms can read, by name
Pool = Annotated[int, Field(ge=0, le=1000)]


class Weighted(NamedTuple):
    name: str
    term: Term
    weights: tuple[float, float]  # by direction


class TermMethod(Method):
    """A subclass makes the `images`, and the recipe's terms and discriminators judge them.

    Discriminator Y judges G's translations, and X judges F's. They draw those from a history of
    the last `pool`.
    """

    offers: tuple[str, ...] = IMAGES
    """What `images` gives for each direction, and so what a term's `needs` may name."""

    judges_first = False
    """Whether the discriminators step before the generators. Both see the same translations."""

    def __init__(self, parts: Parts, *, pool: Pool = 0) -> None:
        super().__init__(parts)
        recipe = parts.recipe
        both = "F" in recipe.generators
        weights = {name: (x.weights[0], both * x.weights[1]) for name, x in recipe.losses.items()}
        self.terms = [
            Weighted(name, parts.build("losses", loss), weights[name])
            for name, loss in recipe.losses.items()
            if any(weights[name])
        ]
        self._check()
        self.losses = nn.ModuleList(weighted.term for weighted in self.terms)
        self.needs = [{name for t in self._terms(way) for name in t.needs} for way in DIRECTIONS]
        self.judged = [
            way for way in DIRECTIONS if any(isinstance(t, Adversarial) for t in self._terms(way))
        ]
        self.discriminators, self.pools = nn.ModuleDict(), nn.ModuleDict()
        for domain in sorted(JUDGED[way] for way in self.judged):
            if domain not in recipe.discriminators:
                raise UserError(f"An adversarial term needs discriminators.{domain}.")
            self.discriminators[domain] = parts.build(
                "discriminators", recipe.discriminators[domain]
            )
            if recipe.data.size < (side := getattr(self.discriminators[domain], "smallest", 1)):
                raise UserError(f"discriminators.{domain} needs a data.size of at least {side}.")
            self.pools[domain] = ImagePool(pool, recipe.data.size)
        self.pooled = pool > 0
        self.apart = mixes_images(self.translator) or mixes_images(self.discriminators)

    def images(self, batch: Batch) -> list[Offered]:
        """For each generator, at least what `self.needs` lists for its direction."""
        raise NotImplementedError

    def begin(self, batch: Batch) -> None:
        if self.judges_first:
            batch.shared["translated"] = self._translate(batch)

    def phases(self) -> list[Phase]:
        phases = [Phase("generators", [self.translator, self.losses], self.generator_losses)]
        if self.judged:
            phases.append(Phase("discriminators", [self.discriminators], self.discriminator_losses))
        return phases[::-1] if self.judges_first else phases

    def generator_losses(self, batch: Batch) -> dict[str, Tensor]:
        """Each term's weighted value, both directions summed."""
        images, described = batch.shared.get("translated") or self._translate(batch)
        judges: dict[int, Judge] = {
            way: partial(self._judge, way, images[way]["translation"], described[way])
            for way in self.judged
        }
        return {
            name: self._evaluate(term, weights, images, judges)
            for name, term, weights in self.terms
        }

    def discriminator_losses(self, batch: Batch) -> dict[str, Tensor]:
        reals = {"X": batch.source, "Y": batch.target}
        losses = []
        for way in self.judged:
            domain, network = JUDGED[way], self.discriminators[JUDGED[way]]
            real = describe(network, reals[domain])
            if self.pooled:
                fake = describe(network, self._from_pool(domain, batch.shared[domain]))
            else:
                fake = batch.shared[f"{domain} described"]
            if self.apart:
                heads: list[tuple[Tensor, ...]] = [
                    *zip(judge(network, real), judge(network, fake), strict=True)
                ]
            else:
                both = [torch.cat(pair) for pair in zip(real, fake, strict=True)]
                heads = [scores.chunk(2) for scores in judge(network, both)]
            losses += [
                term.discriminator_loss(*scores) / len(heads)
                for term in self._terms(way)
                if isinstance(term, Adversarial)
                for scores in heads
            ]
        return {"discriminator": torch.stack(losses).sum()}

    def _translate(self, batch: Batch) -> tuple[list[Offered], dict[int, list[Tensor]]]:
        """The images, and each discriminator's description of a translation for both phases."""
        images, described = self.images(batch), {}
        for way in self.judged:
            domain, translation = JUDGED[way], images[way]["translation"]
            described[way] = describe(self.discriminators[domain], translation)
            batch.shared[domain] = translation.detach()
            batch.shared[f"{domain} described"] = [x.detach() for x in described[way]]
        return images, described

    def _judge(self, way: int, known: Tensor, described: list[Tensor], x: Tensor) -> list[Tensor]:
        network = self.discriminators[JUDGED[way]]
        return judge(network, described if x is known else describe(network, x))

    @torch.compiler.disable  # type: ignore[untyped-decorator]  # compiled, it would copy the pools
    def _from_pool(self, domain: str, fakes: Tensor) -> Tensor:
        return self.pools[domain](fakes)

    def _evaluate(
        self,
        term: Term,
        weights: tuple[float, float],
        images: list[Offered],
        judges: dict[int, Judge],
    ) -> Tensor:
        if term.batchable and weights[FORWARD] == weights[REVERSE]:
            both = {name: torch.cat([side[name] for side in images]) for name in term.needs}
            return 2 * weights[FORWARD] * term(Images(**both)).float()
        values = []
        for way in DIRECTIONS:
            if weights[way]:
                given = Images(**{name: images[way][name] for name in term.needs})
                if isinstance(term, Adversarial):
                    given.discriminator = judges[way]
                values.append(weights[way] * term(given).float())
        return torch.stack(values).sum()

    def _terms(self, way: int) -> list[Term]:
        return [term for _, term, weights in self.terms if weights[way]]

    def _check(self) -> None:
        recipe = self.translator.recipe
        if not self.terms:
            raise UserError("Every loss term has weight 0, so there is nothing to learn from.")
        for name, term, _ in self.terms:
            if not isinstance(term, Term):
                raise UserError(f"The class of losses.{name} must extend unpaired.plugin.Term.")
            for image in set(term.needs) - set(self.offers):
                raise UserError(
                    f"losses.{name} needs {image!r}, but the method {recipe.method.type} offers "
                    f"only {', '.join(self.offers)}."
                )
            if "reconstruction" in term.needs and "F" not in recipe.generators:
                raise UserError(f"losses.{name} needs a reconstruction, and so generators.F.")
        if not set(recipe.discriminators) <= set(JUDGED):
            raise UserError("A recipe has discriminator Y for generator G, and X for F.")
