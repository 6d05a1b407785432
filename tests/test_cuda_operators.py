"""Each operator that runs channels-last or in half precision agrees on CUDA with the CPU."""

import copy
from functools import partial

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from unpaired_plugins.cut.blur import Halve
from unpaired_plugins.gatys.generator import gram
from unpaired_plugins.inkwash.losses import saliency
from unpaired_plugins.unit.layers import Doubling, LayerNorm

from unpaired.hardware import Hardware
from unpaired.nn import augment, layers
from unpaired.nn.edges import Sobel
from unpaired.nn.likeness import structure
from unpaired.nn.norm import InstanceNorm
from unpaired.nn.statistics import image_moments

from .helpers import relative_error

pytestmark = pytest.mark.cuda

TOLERANCES = {"float32": 1e-4, "bf16": 2e-2, "fp16": 3e-3}
CHANNELS = 16
# A class or a lambda builds each operator after the seed is set.
FEATURE_OPERATORS = {
    "local_mean": lambda: partial(layers.compute_local_mean, kernel_size=3),
    "local_mean_strided": lambda: partial(layers.compute_local_mean, kernel_size=3, stride=2),
    "avg_pool": lambda: nn.AvgPool2d(2),
    "avg_pool_overlapping": lambda: nn.AvgPool2d(3, 1),
    "adaptive_avg_pool": lambda: nn.AdaptiveAvgPool2d(1),
    "max_pool": lambda: nn.MaxPool2d(2),
    "max_pool_padded": lambda: nn.MaxPool2d(3, 2, 1),
    "reflection_pad": lambda: partial(layers.reflect, margin=3),
    "replication_pad": lambda: nn.ReplicationPad2d(2),
    "upsample_bilinear": lambda: layers.enlarge,
    "upsample_bilinear_8": lambda: partial(layers.enlarge, factor=8),
    "upsample_nearest": lambda: nn.Upsample(scale_factor=2),
    "pixel_shuffle": lambda: nn.PixelShuffle(2),
    "conv": lambda: layers.Conv(CHANNELS, 8),
    "conv_1x1": lambda: layers.Conv(CHANNELS, 1, 1),
    "conv_7x7_reflect": lambda: layers.Conv(CHANNELS, 3, 7, mirror=True),
    "conv_strided": lambda: layers.Conv(CHANNELS, 8, 4, stride=2),
    "conv_replicate": lambda: layers.EdgeConv(CHANNELS, 8, 3, padding=1),
    "conv_grouped": lambda: nn.Conv2d(CHANNELS, 2 * CHANNELS, 3, padding=1, groups=CHANNELS),
    "conv_transpose": lambda: layers.UpConv(CHANNELS, 8),
    "conv_transpose_to_one": lambda: nn.ConvTranspose2d(CHANNELS, 1, 4, 2, 1),
    "upsample_conv": lambda: Doubling(CHANNELS, 8),
    "blur_pool": Halve,
    "instance_norm": InstanceNorm,
    "batch_norm_training": lambda: nn.BatchNorm2d(CHANNELS),
    "batch_norm_frozen": lambda: nn.BatchNorm2d(CHANNELS).eval(),
    "layer_norm": lambda: LayerNorm(CHANNELS),
    "moments": lambda: lambda x: torch.cat(image_moments(x)),
    "softmax": lambda: lambda x: x.float().softmax(1),
    "leaky_relu": lambda: nn.LeakyReLU(0.2),
    "clamp": lambda: layers.clamp,
    "gram": lambda: gram,
}
IMAGE_OPERATORS = {
    "sobel": Sobel(),
    "saliency": saliency,
    "structure": lambda x: structure(x, x.flip(3)),
    "bicubic": partial(F.interpolate, size=(13, 17), mode="bicubic", antialias=True),
    **{
        step: partial(augment.augment, steps=[step])
        for step in ("shift", "zoom", "colour", "cutout")
    },
}


@pytest.fixture(autouse=True)
def disable_tf32(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


def run_operator(operator, x, hardware):
    """The output, and the gradients of the input and of each parameter, on the CPU."""
    torch.manual_seed(1)
    x = x.to(hardware.device).contiguous(memory_format=hardware.layout).detach()
    inputs = {"input gradient": x.requires_grad_()}
    if isinstance(operator, nn.Module):
        operator = hardware.place(copy.deepcopy(operator))
        inputs |= dict(operator.named_parameters())
    with hardware.autocast():
        output = operator(x)
    output_gradient = (torch.randn(output.shape) + 0.25).to(output)  # so that no sum is near 0
    if output.ndim == 4:
        output_gradient = output_gradient.contiguous(memory_format=hardware.layout)
    output.backward(output_gradient)
    gradients = {name: value.grad.cpu() for name, value in inputs.items() if value.grad is not None}
    return {"output": output.detach().cpu(), **gradients}


def assert_matches_cpu(operator, x, hardware):
    expected = run_operator(operator, x.float(), Hardware(torch.device("cpu"), training=True))
    actual = run_operator(operator, x, hardware)
    errors = {name: relative_error(actual[name], expected[name]) for name in expected}
    assert all(error < TOLERANCES[hardware.precision] for error in errors.values()), errors


@pytest.fixture(params=TOLERANCES)
def hardware(request):
    return Hardware(torch.device("cuda"), request.param)


@pytest.mark.parametrize("batch_size", [1, 3])
@pytest.mark.parametrize("name", FEATURE_OPERATORS)
def test_operator_on_feature_maps(name, batch_size, hardware):
    x = torch.randn(batch_size, CHANNELS, 37, 44).to(hardware.dtype)
    assert_matches_cpu(FEATURE_OPERATORS[name](), x, hardware)


@pytest.mark.parametrize("name", IMAGE_OPERATORS)
def test_operator_on_float32_images(name, hardware, monkeypatch):
    def sample_on_cpu(images, low, high):
        return torch.empty(len(images), 1, 1, 1).uniform_(low, high).to(images.device)

    monkeypatch.setattr(augment, "_uniform", sample_on_cpu)
    assert_matches_cpu(IMAGE_OPERATORS[name], torch.rand(2, 3, 37, 44) * 2 - 1, hardware)


def test_gram_matrix_of_a_large_feature_map(hardware):
    assert_matches_cpu(gram, (30 * torch.rand(1, 8, 128, 128)).to(hardware.dtype), hardware)


def test_blur_pool_does_not_synchronize():
    blur, x = Halve().cuda(), torch.ones(1, 4, 8, 8, device="cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        output = blur(x)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.equal(output.cpu(), torch.ones(1, 4, 4, 4))
