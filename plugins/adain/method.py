"""The passes of one step."""

from unpaired.plugin import Batch, Offered, Parts, TermMethod


class StyleDecoder(TermMethod):
    """Trains G's decoder to draw each source image in the style of a target image."""

    offers = ("source", "target", "translation", "goal", "target_features", "translation_features")

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.own = self.generators("G", having="paint")

    def images(self, batch: Batch) -> list[Offered]:
        (generator,) = self.own
        features = generator.features(batch.target)
        style = generator.style_of(batch.target, features[-1])
        translation, goal = generator.paint(batch.source, style)
        return [
            {
                "source": batch.source,
                "target": batch.target,
                "translation": translation,
                "goal": goal,
                "target_features": features,
                "translation_features": generator.features(translation),
            }
        ]
