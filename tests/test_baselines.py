"""The baselines against their specifications, and through every command."""

import copy
import json

import pytest
import torch
from torch.nn import functional as F
from unpaired_plugins.unit.layers import Doubling, LayerNorm

from unpaired import UserError, build_model, compare, resume, train
from unpaired.hardware import Hardware
from unpaired.plugin import Batch
from unpaired.recipe.parts import Parts
from unpaired.testing.recipes import check_gradients
from unpaired.training.request import Request
from unpaired.training.trainer import Trainer

from .helpers import cli, images, method_of, pixels

BASELINES = ["dstn", "attentiongan", "inkwash", "cut", "unit", "munit", "adain", "gatys"]
NARROW_G = {"generators.G.width": 4, "data.size": 64}


def learned(module):
    return sum(weight.numel() for weight in module.parameters() if weight.requires_grad)


@pytest.mark.parametrize(
    ("name", "preset", "generators", "discriminators", "losses"),
    [
        ("dstn", None, [11_378_179] * 2, [2_764_737] * 2, 0),
        ("attentiongan", None, [11_822_949] * 2, [2_764_737] * 2, 0),
        ("attentiongan", "geometric", [11_832_360] * 2, [2_764_737] * 2, 0),
        ("inkwash", None, [11_378_179, 7_837_699], [2_764_737] * 2, 0),
        ("cut", None, [11_378_179], [2_764_737], 560_384),
        ("cut", "fastcut", [11_378_179], [2_764_737], 560_384),
        ("unit", None, [11_140_483] * 2, [8_271_171] * 2, 0),
        ("munit", None, [15_026_187] * 2, [8_271_171] * 2, 0),
        ("adain", None, [3_505_219], [], 0),
    ],
)
def test_published_parameter_counts(name, preset, generators, discriminators, losses, registry):
    recipe = Request(name, preset=preset).resolve(registry)
    method = Parts(recipe, registry).build("methods", recipe.method)
    assert list(map(learned, method.translator.generators.values())) == generators
    assert list(map(learned, method.discriminators.values())) == discriminators
    assert learned(method.losses) == losses


@pytest.mark.parametrize(
    ("name", "preset"), [*((name, "paper") for name in BASELINES[:-1]), ("cut", "fastcut")]
)
def test_each_published_term_teaches_something(name, preset, registry):
    settings = NARROW_G | ({"generators.F.width": 4} if name.endswith("unit") else {})
    recipe = Request(name, preset=preset, settings=settings).resolve(registry)
    check_gradients(Parts(recipe, registry))


def test_dstn_and_cut_start_from_xaviers_normal():
    for name in ("dstn", "cut"):
        weight = build_model(name).get_parameter("generators.G.trunk.0.0.0.weight")
        assert weight.std().item() == pytest.approx(0.02 * (2 / (2 * 256 * 9)) ** 0.5, rel=0.02)


def test_attention_can_keep_its_input():
    model, batch = build_model("attentiongan", settings=NARROW_G), images()
    model.generator().attention[-1].bias.data[-1] = 50
    assert torch.allclose(model.translate(batch), batch, atol=1e-5)


@pytest.mark.parametrize("flip", [False, True])
def test_cuts_loss_is_that_of_separate_passes(flip, registry):
    """With every place sampled, the order of the places does not matter."""
    settings = NARROW_G | {"data.size": 32, "losses.nce.patches": 38**2, "method.flip": flip}
    method = method_of("cut", registry, settings | {"losses.nce.init": "kaiming"})
    generator, (x, y) = method.translator.generator(), images(2).split(1)
    for seed in range(4):
        torch.manual_seed(seed)
        axes = [3] if flip and torch.rand(()) < 0.5 else []
        wanted = []
        for image in (x, y):
            taps = (generator.taps(each)[1] for each in (image, generator(image.flip(axes))))
            for head, before, after in zip(method.losses[1].heads, *taps, strict=True):
                keys, queries = (
                    F.normalize(head(tap[0].flatten(1).T)) for tap in (before, after.flip(axes))
                )
                wanted.append(F.cross_entropy(queries @ keys.T / 0.07, torch.arange(len(keys))))
        torch.manual_seed(seed)
        found = method.generator_losses(Batch(x, y))["nce"]
        assert found.item() == pytest.approx(torch.stack(wanted).mean().item(), rel=1e-3)


def test_where_the_discriminator_steps_first_the_generator_meets_its_new_weights(registry):
    method = method_of("cut", registry, NARROW_G | {"discriminators.Y": {"type": "plain"}})
    before, batch = copy.deepcopy(method), pixels(size=64)
    trainer = Trainer(method, method.translator.recipe, Hardware.pick("cpu", "float32"))
    losses = dict(zip(("discriminator", "adversarial"), trainer.step(batch, 0, 0), strict=False))
    fake = before.translator(torch.tensor(batch[0]).permute(0, 3, 1, 2) / 127.5 - 1)
    old, new = ((x.discriminators["Y"](fake) - 1).square().mean() for x in (before, method))
    assert torch.isclose(losses["adversarial"], new, 1e-4) and not torch.isclose(old, new, 1e-3)
    assert not torch.equal(before.translator(fake), method.translator(fake))


def test_units_layers_are_the_plain_ones():
    x, doubling, norm = torch.randn(2, 6, 9, 7) + 1, Doubling(6, 4), LayerNorm(6)
    large = F.pad(F.interpolate(x, scale_factor=2), [2] * 4, "replicate")
    assert torch.allclose(doubling(x), F.conv2d(large, doubling.weight, doubling.bias), atol=1e-5)
    assert torch.allclose(norm(x), F.layer_norm(x, x.shape[1:]) * norm.gain, atol=1e-4)
    assert torch.autograd.gradcheck(norm.double(), x[:, :, :3, :2].double().requires_grad_())


@pytest.mark.parametrize("name", ["unit", "munit"])
def test_the_autoencoders_cross_the_two_generators(name, registry):
    method = method_of(name, registry, NARROW_G | {"generators.F.width": 4})
    (G, F_), (x, y) = method.translator.generators.values(), images(2, 64).split(1)
    method.begin(batch := Batch(x, y))
    wanted = sum(
        (real - 1).square().mean() + fake.square().mean()
        for (domain, judge), image in zip(method.discriminators.items(), (x, y), strict=True)
        for real, fake in zip(judge(image), judge(batch.shared[domain]), strict=True)
    )
    assert torch.isclose(method.discriminator_losses(batch)["discriminator"], wanted)

    def reached(image):
        weights = [next(part.parameters()) for part in (G, F_)]  # of their content encoders
        found = torch.autograd.grad(image.sum(), weights, retain_graph=True, materialize_grads=True)
        return [bool(gradient.any()) for gradient in found]

    there, _ = method.images(Batch(x, y))
    assert reached(there["translation"]) == [True, False]
    assert reached(there["identity"]) == [False, True]
    assert reached(there["reconstruction"]) == [True, True]


def test_published_schedules(registry):
    unit, adain = (Request(name).resolve(registry).train for name in ("unit", "adain"))
    assert [unit.rate(0.5, step) for step in (99_999, 100_000, 250_000)] == [1, 0.5, 0.25]
    assert adain.rate(0.5, 20_000) == 0.5


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("cut", {"generators.G": {"type": "resnet"}}, "has no `taps`"),
        ("cut", {"generators.F.type": "unit", "discriminators.X.type": "plain"}, "no more"),
        ("munit", {"generators.F.width": 8}, "the same options"),
        ("unit", {"data.size": 66}, "multiple of 4"),
        ("adain", {"losses.c": {"type": "cycle"}}, "offers only"),
        ("cyclegan", {"losses.c": {"type": "patchnce"}}, "offers only"),
        ("cyclegan", {"train.steps": 0}, "at least 1"),
    ],
)
def test_parts_that_do_not_fit_a_method_are_explained(
    name, settings, message, data, registry, tmp_path
):
    with pytest.raises(UserError, match=message):
        train(name, data=data, settings=settings, out=tmp_path, registry=registry)


def test_all_of_them_resume_translate_evaluate_and_compare(tested, small, tmp_path, capsys):
    runs, common = [], {"data": tested, "preset": "quick", "registry": small, "device": "cpu"}
    for name in BASELINES:
        settings = {"data.size": 32} | ({"generators.G.evaluations": 2} if name == "gatys" else {})
        run = train(name, settings=settings, steps=1, out=tmp_path / name, **common)
        runs.append(resume(run, steps=2, registry=small, device="cpu"))
        files = tested / "testA" / "100.png", "--out", tmp_path / "out"
        assert cli(capsys, "translate", run.path, *files).status == 0
        back = cli(capsys, "translate", run.path, *files, "--reverse")
        assert ("one direction only" in back.err) == (name in ("cut", "adain", "gatys"))
        scores = cli(capsys, "evaluate", run.path, "--metric=ssim", "--json")
        assert -1 <= json.loads(scores.out)["translated"]["ssim"]["value"] <= 1
    groups = compare(runs, tmp_path / "all", metrics=["kid-small"], registry=small).groups
    assert {name: outcome.steps for name, (outcome,) in groups.items()} == {
        name: 0 if name == "gatys" else 2 for name in BASELINES
    }
