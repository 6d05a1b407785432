"""The meta and fp16 checks of `unpaired.testing` pass the recipes, and fail on planted faults."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from unpaired import load_registry, testing
from unpaired.plugin import Features, Parts, Term, compute_local_mean
from unpaired.testing.bench import check_half_precision
from unpaired.testing.meta_device import META, check_meta_pass, simulate_gpu
from unpaired.testing.steps import check_fp16_step, check_meta_step
from unpaired.training.request import Request

from .helpers import TINY, narrow_model


@pytest.mark.parametrize("name", list(load_registry().recipes))
def test_default_preset_steps_and_translates_on_meta(name, registry):
    """`test_parts` covers the preset `quick`."""
    check_meta_step(Parts(Request(name).resolve(registry), registry))


@pytest.mark.parametrize("options", [{}, {"scale": "native", "tile": 64}])
def test_rescaled_and_tiled_translation_stay_on_the_device(options):
    model = narrow_model("resnet").run_on(META)
    with simulate_gpu():
        translation = model.translate(torch.empty(1, 3, 60, 90, device="meta"), **options)
    assert (translation.shape, translation.device.type) == ((1, 3, 60, 90), "meta")


def test_backbone_with_padded_pooling_avoids_the_channels_last_kernel():
    features = Features("res2net50_14w_8s.in1k", 2)
    check_meta_pass(features, lambda x: features(x)[-1], torch.zeros(1, 3, 32, 32))


def assign_number(x):
    factors = x.new_ones(3)
    factors[1] = 0.5
    return x * factors[:, None, None]


def in_backward(operation):
    """An identity function that applies `operation` to its gradient."""

    class BackwardOperation(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x.clone()

        @staticmethod
        def backward(context, gradient):
            return operation(gradient)

    return BackwardOperation.apply


def convolve(x):
    return F.conv2d(x, x.new_full((3, 3, 1, 1), 0.3)).relu()


def overflow_in_fp16(x):
    """Intermediate values of up to 10⁶, in the autocast dtype."""
    return convolve(1e3 * convolve(1e3 * x)).float() / 1e6


def amplify_gradient(factor):
    """A convolution whose gradient reaches `factor` times its value, in the autocast dtype."""
    amplify = in_backward(lambda gradient: factor * gradient / factor)
    return lambda x: amplify(convolve(x))


DEVICE_FAULTS = {
    "cpu_tensor": (lambda x: x * torch.ones(3, 1, 1), r"CPU tensor of shape \(3, 1, 1\)"),
    "cpu_weight": (lambda x: F.conv2d(x, torch.ones(3, 3, 1, 1) / 3), "convolution mixes"),
    "item": (lambda x: x * x.detach().abs().max().item(), "_local_scalar_dense reads"),
    "cpu_copy": (lambda x: x.cpu().to(x.device), "_to_copy reads"),
    "boolean_index": (lambda x: x * x[x > -2].abs().mean(), "index reads"),
    "float64": (lambda x: x.double().float(), "returns float64"),
    "assigned_number": (assign_number, "number 0.5 is assigned to element 1"),
}
META_FAULTS = {
    **DEVICE_FAULTS,
    **{f"{name}_backward": (in_backward(f), text) for name, (f, text) in DEVICE_FAULTS.items()},
    "padded_pool": (lambda x: F.avg_pool2d(convolve(x), 3, 1, 1), r"padding=\[1, 1\]"),
}
ALLOWED_OPERATIONS = {
    "cpu_scalar": lambda x: x * torch.tensor(0.5),
    "cpu_indices": lambda x: x[:, [2, 1, 0]],
    "copy_to_device": lambda x: x * torch.ones(3, 1, 1).to(x.device),
    "assigned_slice": lambda x: x.clone().__setitem__(0, 0.5) or x,
    "local_mean": lambda x: compute_local_mean(convolve(x), 3),
    "contiguous_pool": lambda x: F.avg_pool2d(x.contiguous(), 3, 1, 1),
}


def make_registry(operation):
    """A registry with a loss and a generator, both named `planted`, that apply `operation`."""

    class PlantedLoss(Term):
        def forward(self, images):
            return operation(images.translation).float().square().mean()

    class PlantedGenerator(nn.Conv2d):
        def __init__(self):
            super().__init__(3, 3, 1)

        def forward(self, x):
            y = super().forward(x).float().tanh()
            return y if self.training else operation(y)

    registry = load_registry()
    registry.add("losses", "planted", PlantedLoss)
    registry.add("generators", "planted", PlantedGenerator)
    return registry


PLANTED_LOSS = TINY | {"losses.planted": {"type": "planted"}}
PLANTED_GENERATOR = {key: value for key, value in TINY.items() if "generators.F" not in key} | {
    "generators.F": {"type": "planted"}
}


def make_builder(operation, settings=PLANTED_LOSS):
    registry = make_registry(operation)
    return Parts(Request("cyclegan", settings=settings).resolve(registry), registry)


@pytest.mark.parametrize(("operation", "message"), META_FAULTS.values(), ids=META_FAULTS)
def test_meta_step_rejects_a_planted_fault(operation, message):
    with pytest.raises(AssertionError, match=message):
        check_meta_step(make_builder(operation))


@pytest.mark.parametrize("operation", ALLOWED_OPERATIONS.values(), ids=ALLOWED_OPERATIONS)
def test_simulation_accepts_what_a_gpu_accepts(operation):
    x = META.images(torch.zeros(2, 3, 8, 8)).requires_grad_()
    with simulate_gpu(), torch.autocast(x.device.type, enabled=False):
        operation(x).sum().backward()
    assert x.grad.shape == x.shape


@pytest.mark.parametrize(
    ("operation", "settings", "message"),
    [
        (DEVICE_FAULTS["item"][0], PLANTED_LOSS, "reads a device tensor"),
        (DEVICE_FAULTS["cpu_tensor"][0], PLANTED_GENERATOR, "CPU tensor"),
        (overflow_in_fp16, PLANTED_LOSS, "loss planted is (inf|nan) in fp16"),
        (amplify_gradient(1e12), PLANTED_LOSS, "gradient is not finite in fp16"),
        (overflow_in_fp16, PLANTED_GENERATOR, "output of F is not finite in fp16"),
    ],
)
def test_recipe_check_rejects_a_planted_fault(operation, settings, message):
    with pytest.raises(AssertionError, match=message):
        testing.check(
            "recipes", "cyclegan", make_registry(operation), preset="paper", settings=settings
        )


@pytest.mark.parametrize("kind", ["generators", "losses"])
@pytest.mark.parametrize(
    ("operation", "message"),
    [META_FAULTS["cpu_tensor"], META_FAULTS["item_backward"], (overflow_in_fp16, "In fp16")],
)
def test_component_check_rejects_a_planted_fault(kind, operation, message):
    with pytest.raises(AssertionError, match=message):
        testing.check(kind, "planted", make_registry(operation))


def test_fp16_step_tolerates_an_overflow_that_the_loss_scale_causes():
    check_fp16_step(make_builder(amplify_gradient(1e7)))


@pytest.mark.parametrize("perturb", [F.dropout, lambda x: x + torch.randn_like(x)])
def test_half_precision_check_accepts_a_stochastic_module(perturb):
    """The same seed gives other samples in another layout or dtype."""
    convolution, batch = nn.Conv2d(3, 8, 3), torch.randn(2, 3, 16, 16)
    check_half_precision(convolution, lambda: perturb(convolution(batch)))


def test_meta_check_accepts_autocast_queries():
    def cast_to_autocast_dtype(x):
        is_enabled = torch.is_autocast_enabled(x.device.type)
        dtype = torch.get_autocast_dtype(device_type=x.device.type)
        return x.to(dtype) if is_enabled else x

    check_meta_pass(nn.Identity(), cast_to_autocast_dtype, torch.zeros(1, 3, 4, 4))
