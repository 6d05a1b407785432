"""Every bundled part passes `unpaired.testing` by being registered, and faulty ones do not."""

import pytest
import torch
from torch import nn

from unpaired import load_registry, testing
from unpaired.plugin import Method, Phase, Term

from .helpers import GENERATORS, small_options

TABLES = load_registry().tables
PARTS = [(kind, name) for kind in testing.CHECKS if kind != "generators" for name in TABLES[kind]]
NEEDED = {
    ("discriminators", "several"): {"of": {"a": {"type": "plain"}, "b": {"type": "patchgan"}}},
    ("losses", "semantic"): {"edges": "sobel"},
    ("losses", "salient-edge"): {"edges": "sobel", "mask": True},
    ("recipes", "gatys"): {"settings": {"generators.G.evaluations": 2, "data.size": 32}},
}


@pytest.mark.parametrize(("name", "options"), GENERATORS)
def test_generators(name, options, registry):
    testing.check("generators", name, registry, **small_options(name), **options)


@pytest.mark.parametrize(("kind", "name"), PARTS)
def test_other_parts(kind, name, registry):
    testing.check(kind, name, registry, **NEEDED.get((kind, name), {}))


class Sound(nn.Conv2d):
    def __init__(self):
        super().__init__(3, 3, 5, padding=2)

    def forward(self, x):
        return super().forward(x).tanh()


class Halving(Sound):
    def forward(self, x):
        return nn.functional.interpolate(super().forward(x)[..., ::2, ::2], scale_factor=2)


class Myopic(Sound):
    margin = 1

    def forward(self, x):
        return super().forward(x - x.mean())


class Forgetful(Sound):
    def __init__(self):
        super().__init__()
        self.factor = torch.rand(())

    def forward(self, x):
        return super().forward(x) * self.factor


class Cancelling(Sound):
    def forward(self, x):
        return (super().forward(x) + 300 - 300).clamp(-1, 1)


class Detached(Term):
    def forward(self, images):
        return (images.translation.detach() - images.source).abs().mean()


class Summing(Term):
    batchable = True

    def forward(self, images):
        return images.translation.abs().sum()


class Counting(Method):
    count = 0

    def phases(self):
        return [Phase("generators", [self.translator], self.losses)]

    def losses(self, batch):
        self.count += 1
        return {"level": (self.translator(batch.source) - self.count / 10).square().mean()}


@pytest.mark.parametrize(
    ("kind", "part", "message"),
    [
        ("generators", Halving, "multiple"),
        ("generators", Myopic, "In tiles"),
        ("generators", Forgetful, "after saving and loading"),
        ("generators", Cancelling, "In bf16"),
        ("losses", Detached, "detached"),
        ("losses", Summing, "batchable"),
    ],
)
def test_a_fault_is_found(kind, part, message):
    registry = load_registry()
    registry.add(kind, "faulty", part)
    with pytest.raises(AssertionError, match=message):
        testing.check(kind, "faulty", registry)


def test_state_that_checkpoints_miss_is_found():
    registry = load_registry()
    registry.add("methods", "counting", Counting)
    with pytest.raises(AssertionError, match="resumed run differs"):
        testing.check("recipes", "cyclegan", registry, settings={"method.type": "counting"})
