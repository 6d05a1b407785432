import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from unpaired import build_model, load_registry
from unpaired.nn.layers import Conv
from unpaired.nn.norm import InstanceNorm, normalize_as_one_image
from unpaired.nn.patchgan import PatchGAN

from .helpers import images, narrow_model, relative_error

GENERATORS = list(load_registry().generators)


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize(
    ("method", "options", "forward", "reverse"),
    [
        ("dlpgan", {}, 8_427_267, 7_837_699),
        ("dlpgan", {"settings": {"generators.G.layout": "B"}}, 18_454_531, 7_837_699),
        ("cyclegan", {}, 11_378_179, 11_378_179),
        ("cyclegan", {"preset": "unet"}, 54_409_603, 54_409_603),
        ("asymmetrygan", {}, 11_378_179, 7_837_699),
    ],
)
def test_generators_have_the_published_parameter_counts(method, options, forward, reverse):
    with torch.device("meta"):
        model = build_model(method, **options)
    assert (count(model.generators["G"]), count(model.generators["F"])) == (forward, reverse)


def test_patchgan_has_the_published_size_and_output():
    assert count(PatchGAN()) == 2_764_737
    assert PatchGAN(width=4)(images(size=256)).shape == (1, 1, 30, 30)
    scores = PatchGAN(width=4, sigmoid=True)(100 * images())
    assert 0 <= scores.min() <= scores.max() <= 1


def test_fusion_layers_can_be_left_out():
    fused, plain = (
        build_model("dlpgan", settings={"generators.G.fusion": fusion}) for fusion in (True, False)
    )
    fusion = (512 * 9 + 1) * 512 + (512 * 9 + 1) * 256
    wider_decoder = 256 * 128 * 9
    assert count(fused) - count(plain) == fusion - wider_decoder
    assert plain.translate(images()).shape == (1, 3, 32, 32)


def test_weights_start_as_in_the_paper():
    for name, parameter in build_model("dlpgan").named_parameters():
        if name.endswith("bias"):
            assert not parameter.any()
        else:
            assert parameter.std().item() == pytest.approx(0.02, rel=0.05)


@pytest.mark.parametrize("generator", GENERATORS)
def test_every_generator_keeps_any_size(generator):
    keeps_any_size(narrow_model(generator))


@given(height=st.integers(1, 70), width=st.integers(1, 70), count=st.integers(1, 2))
def keeps_any_size(model, height, width, count):
    result = model.translate(batch := torch.rand(count, 3, height, width) * 2 - 1)
    assert result.shape == batch.shape
    assert result.abs().max() <= 1


@pytest.mark.parametrize("method", ["dlpgan", "cyclegan", "asymmetrygan"])
def test_quick_generators_start_from_their_input(method):
    batch, model = images(), build_model(method, preset="quick")
    assert torch.allclose(model.translate(batch), batch, atol=1e-6)
    assert torch.allclose(model.translate(batch, reverse=True), batch, atol=1e-6)


@pytest.mark.parametrize("count", [1, 3])
def test_the_norm_is_instance_norm_and_keeps_channels_last(count):
    x = (torch.randn(count, 8, 9, 7) * 3 + 2).contiguous(memory_format=torch.channels_last)
    result = InstanceNorm()(x)
    assert torch.allclose(result, F.instance_norm(x), atol=1e-5)
    assert result.is_contiguous(memory_format=torch.channels_last)


def test_the_norm_is_accurate_on_a_large_flat_picture():
    x = 3.3 + 0.02 * torch.randn(1, 4, 1500, 1500)
    x[:, :, :900] = 3.31
    x = x.contiguous(memory_format=torch.channels_last).requires_grad_()
    found, wanted = InstanceNorm()(x), F.instance_norm(x.double())
    assert relative_error(found.detach(), wanted.detach()) < 1e-3
    direction = torch.randn(x.shape) + wanted.detach() + 1
    gradients = (torch.autograd.grad((y * direction).sum(), x)[0] for y in (found, wanted))
    assert relative_error(*gradients) < 1e-3


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@given(height=st.integers(4, 20), width=st.integers(4, 33), kernel=st.sampled_from([3, 7]))
def test_conv_is_a_padded_convolution(layout, height, width, kernel):
    conv = Conv(3, 8, kernel, mirror=True)
    x = torch.randn(2, 3, height, width).contiguous(memory_format=layout)
    wanted = F.conv2d(F.pad(x, [kernel // 2] * 4, mode="reflect"), conv.weight, conv.bias)
    assert torch.allclose(conv(x), wanted, atol=1e-4)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_in_bf16_the_norm_keeps_its_statistics_in_float32(layout):
    x = (5 + 0.05 * torch.randn(1, 16, 32, 32)).bfloat16().contiguous(memory_format=layout)
    found, wanted = x.clone().requires_grad_(), x.double().requires_grad_()
    outputs, direction = (InstanceNorm()(found), F.instance_norm(wanted)), torch.randn(x.shape)
    for output in outputs:
        (output * (direction + outputs[1].detach())).sum().backward()
    assert relative_error(outputs[0].detach(), outputs[1].detach()) < 0.01
    assert relative_error(found.grad, wanted.grad) < 0.02


@given(shape=st.tuples(st.integers(1, 4), st.integers(1, 5), st.integers(2, 7), st.integers(1, 7)))
def test_batch_folded_into_channels_equals_instance_norm(shape):
    x = torch.randn(shape, dtype=torch.float64).contiguous(memory_format=torch.channels_last)
    x.requires_grad_()
    actual, expected = normalize_as_one_image(x), F.instance_norm(x.contiguous())
    torch.testing.assert_close(actual, expected)
    assert actual.is_contiguous(memory_format=torch.channels_last)
    output_gradient = torch.randn(shape, dtype=torch.float64)
    torch.testing.assert_close(
        *(torch.autograd.grad(y, x, output_gradient) for y in (actual, expected))
    )


def test_folded_batch_norm_receives_a_channels_last_gradient():
    """CUDA's channels-last backward kernel needs both the input and the gradient in that layout."""
    x = torch.randn(2, 4, 5, 6).contiguous(memory_format=torch.channels_last).requires_grad_()
    output, gradients = normalize_as_one_image(x), []
    node = output.grad_fn
    while "BatchNorm" not in node.name():
        node = node.next_functions[0][0]
    node.register_prehook(gradients.extend)
    output.backward(torch.randn_like(x))
    assert gradients[0].is_contiguous(memory_format=torch.channels_last)
