"""The product against the plain baseline, which is the papers' formulas written independently."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from benchmarks.baseline.steps import DLPGAN, CycleGAN, TwoWayGAN
from benchmarks.weights import DEXINED, VGG
from unpaired.hardware import Hardware
from unpaired.nn.frozen import pretrained_in
from unpaired.training.method import Batch
from unpaired.training.trainer import Trainer

from .helpers import NARROW, images, method_of, pixels, relative_error

WIDTH, SIZE = 8, 32
SETTINGS = dict.fromkeys(NARROW, WIDTH) | {"data.size": SIZE, "method.pool": 0}
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def networks(method):
    return [*method.translator.generators.values(), *method.discriminators.values()]


def twins(name, registry, catalogue):
    """The product's method and the baseline's, with equal weights."""
    ours = method_of(name, registry, SETTINGS)
    files = (catalogue.with_name(VGG), catalogue.with_name(DEXINED))
    theirs = DLPGAN(*files, WIDTH, pool=0) if name == "dlpgan" else CycleGAN(WIDTH, pool=0)
    pairs = list(zip(networks(ours), [theirs.G, theirs.F, theirs.D_X, theirs.D_Y], strict=True))
    with torch.no_grad():
        for our, their in pairs:
            for mine, other in zip(our.parameters(), their.parameters(), strict=True):
                other.copy_(mine.add_(0.01 * torch.randn_like(mine)))  # biases too
    return ours, theirs, pairs


def gradient(loss, network):
    found = torch.autograd.grad(
        loss, list(network.parameters()), retain_graph=True, materialize_grads=True
    )
    return torch.cat([part.flatten().cpu() for part in found])


def losses_of(method, hardware, x, y):
    x, y = hardware.images(x), hardware.images(y)
    with hardware.autocast():
        if isinstance(method, TwoWayGAN):
            return method.generator_losses(x, y) | {
                "discriminator": method.discriminator_loss(x, y)
            }
        batch = Batch(x, y)
        return method.generator_losses(batch) | method.discriminator_losses(batch)


def gradients_of(losses, networks):
    """Each term's gradient for G and F, or for the two discriminators."""
    return {
        term: gradient(
            loss, nn.ModuleList(networks[2:] if term == "discriminator" else networks[:2])
        )
        for term, loss in losses.items()
    }


@pytest.fixture(autouse=True)
def winograd_everywhere(monkeypatch):
    """Take the path that full-size networks take on a CPU in float32."""
    monkeypatch.setattr("unpaired.nn.winograd.FEWEST_CHANNELS", 16)
    monkeypatch.setattr("unpaired.nn.winograd.FEWEST_PIXELS", 64)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["cyclegan", "dlpgan"])
def test_losses_and_gradients_match_the_baseline(name, device, registry, catalogue, monkeypatch):
    """A rounding that flips a ReLU changes a deep network's gradient far more than its loss.

    So bf16 gradients are held to what stock autocast does to the baseline's.
    """
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    ours, theirs, pairs = twins(name, registry, catalogue)
    our_networks, their_networks = zip(*pairs, strict=True)
    x, y = F.interpolate(images(2, 16), size=SIZE, mode="bicubic").clamp(-1, 1).split(1)
    wanted = losses_of(theirs, Hardware.pick("cpu", "float32"), x, y)
    exact = gradients_of(wanted, their_networks)

    for precision, tolerance in {"float32": 1e-4, "bf16": 0.03}.items():
        hardware = Hardware.pick(device, precision)
        Trainer(ours, ours.translator.recipe, hardware)
        found = losses_of(ours, hardware, x, y)
        assert found.keys() == wanted.keys()
        allowed = dict.fromkeys(exact, 0.02)
        if precision == "bf16":
            stock = gradients_of(losses_of(theirs.to(device), hardware, x, y), their_networks)
            allowed = {
                term: 1.25 * relative_error(stock[term], exact[term]) + 0.02 for term in exact
            }
        for term, ours_gradient in gradients_of(found, our_networks).items():
            assert found[term].dtype == torch.float32
            assert found[term].item() == pytest.approx(wanted[term].item(), rel=tolerance), term
            assert relative_error(ours_gradient, exact[term]) < allowed[term], (precision, term)


def test_a_whole_step_moves_the_networks_as_the_baseline_does(registry, catalogue):
    ours, theirs, pairs = twins("cyclegan", registry, catalogue)
    trainer = Trainer(ours, ours.translator.recipe, Hardware.pick("cpu", "float32"))
    probe = images(size=SIZE)
    before = [their(probe) for _, their in pairs]
    trainer.step(pixels(size=SIZE), 0, 0)
    theirs.step(*(torch.from_numpy(pixels(size=SIZE)).permute(0, 1, 4, 2, 3) / 127.5 - 1))
    with torch.no_grad():
        for (our, their), start in zip(pairs, before, strict=True):
            assert relative_error(our(probe) - start, their(probe) - start) < 0.05


@pytest.mark.parametrize("name", ["cyclegan", "dlpgan", "asymmetrygan"])
def test_each_term_alone_gives_both_generators_a_gradient(name, registry):
    method = method_of(name, registry, NARROW)
    losses = method.generator_losses(Batch(images(), images()))
    assert losses.keys() == method.translator.recipe.losses.keys()
    for term, loss in losses.items():
        for generator in method.translator.generators.values():
            assert 0 < gradient(loss, generator).norm() < float("inf"), term


def test_the_edge_term_is_l1_between_sobel_maps(registry):
    def edges(image):
        grey = torch.einsum("nchw,c->nhw", image, torch.tensor([0.299, 0.587, 0.114]))[:, None]
        kernel = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]])
        both = F.conv2d(
            F.pad(grey, [1] * 4, mode="replicate"), torch.stack([kernel, kernel.T])[:, None]
        )
        return both.norm(dim=1) / 8

    method, x, y = method_of("asymmetrygan", registry, NARROW), images(), images()
    G, F_ = method.translator.generators.values()
    wanted = (edges(G(x)) - edges(x)).abs().mean() + (edges(F_(y)) - edges(y)).abs().mean()
    assert method.generator_losses(Batch(x, y))["edge"].item() == pytest.approx(wanted.item(), 1e-3)


def test_mu_multiplies_the_semantic_weight(registry):
    batch, settings = Batch(images(), images()), {**NARROW, "losses.semantic.edges": "sobel"}
    one, five = (
        method_of("dlpgan", registry, {**settings, "losses.semantic.mu": mu}).generator_losses(
            batch
        )
        for mu in (1, 5)
    )
    assert five["semantic"].item() == pytest.approx(5 * one["semantic"].item())
    assert five["feature"] == one["feature"]


def test_weights_may_differ_by_direction(registry):
    method = method_of("cyclegan", registry, {**NARROW, "losses.cycle.weight.reverse": 0.5})
    (G, F_), x, y = method.translator.generators.values(), images(), images()
    wanted = 10 * F.l1_loss(F_(G(x)), x) + 0.5 * F.l1_loss(G(F_(y)), y)
    assert method.generator_losses(Batch(x, y))["cycle"].item() == pytest.approx(
        wanted.item(), 1e-4
    )


@pytest.mark.parametrize(
    ("off", "passes"),
    [
        ([], [2, 3, 1]),
        (["identity"], [1, 2, 1]),
        (["cycle"], [2, 2]),
        (["cycle", "identity"], [1, 1]),
    ],
)
def test_only_the_images_that_terms_need_are_computed(registry, off, passes):
    method = method_of("cyclegan", registry, NARROW | {f"losses.{term}.weight": 0 for term in off})
    seen = []
    for generator in method.translator.generators.values():
        generator.register_forward_hook(lambda _, inputs, __: seen.append(len(inputs[0])))
    assert not set(off) & set(method.generator_losses(Batch(images(), images())))
    assert seen == passes


def test_a_term_of_weight_zero_is_never_built(registry):
    off = {"losses.semantic.mu": 0, "losses.feature.weight": 0, "losses.adversarial.weight": 0}
    method = method_of("dlpgan", registry, NARROW | off)
    assert pretrained_in(method) == []
    assert [phase.name for phase in method.phases()] == ["generators"]
