import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from unpaired.nn import winograd
from unpaired.nn.layers import Conv, Conv2d

from .helpers import relative_error


@given(
    size=st.tuples(st.integers(1, 3), st.integers(1, 5), st.integers(3, 70), st.integers(3, 70)),
    padding=st.integers(0, 2),
    learned=st.sampled_from([(True, True), (True, False), (False, True)]),
)
def test_values_and_gradients_are_those_of_a_convolution(size, padding, learned):
    x, weight = torch.randn(size), torch.randn(4, size[1], 3, 3)
    leaves = [t.requires_grad_() for t, on in zip((x, weight), learned, strict=True) if on]
    found = winograd.convolve(x, weight, padding)
    wanted = F.conv2d(x.double(), weight.double(), padding=padding)
    assert found.shape == wanted.shape
    assert relative_error(found.detach(), wanted.detach()) < 2e-5
    direction = torch.randn(found.shape)
    gradients = (torch.autograd.grad((y * direction).sum(), leaves) for y in (found, wanted))
    for ours, exact in zip(*gradients, strict=True):
        assert relative_error(ours, exact) < 2e-5


def test_a_gradient_penalty_can_be_differentiated():
    x, weight = torch.randn(1, 2, 9, 9).requires_grad_(), torch.randn(3, 2, 3, 3).requires_grad_()

    def penalty_gradient(y):
        (slope,) = torch.autograd.grad(y.square().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), weight)[0]

    found, wanted = winograd.convolve(x, weight, 1), F.conv2d(x, weight, padding=1)
    assert relative_error(penalty_gradient(found), penalty_gradient(wanted)) < 1e-4


@pytest.mark.parametrize(
    ("options", "used"),
    [({}, True), ({"stride": 2}, False), ({"groups": 2}, False), ({"padding": (1, 0)}, False)],
)
def test_a_wide_layer_uses_it_where_it_applies(options, used):
    conv, x = Conv2d(128, 128, 3, **options), torch.randn(1, 128, 33, 35)
    assert winograd.suits(conv, x) == used
    assert torch.allclose(conv(x), F.conv2d(x, conv.weight, conv.bias, **options), atol=1e-4)


def test_it_is_not_used_in_bf16():
    with torch.autocast("cpu"):
        assert not winograd.suits(Conv(128, 128), torch.zeros(1, 128, 32, 32))


def test_transformed_weights_are_kept_only_inside_the_block():
    x, weight = torch.randn(1, 2, 9, 9), torch.randn(3, 2, 3, 3)
    with winograd.unchanging_weights():
        first = winograd.convolve(x, weight, 1)
        weight *= 2
        assert torch.equal(winograd.convolve(x, weight, 1), first)
    assert torch.allclose(winograd.convolve(x, weight, 1), 2 * first)
