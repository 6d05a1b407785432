"""Operators that are written around a device's defects compute what the stock ones do."""

import pytest
import torch
from torch.nn import functional as F
from unpaired_plugins.cut.blur import Halve
from unpaired_plugins.gatys.generator import gram

from unpaired.nn.augment import augment
from unpaired.nn.layers import _pool_after_padding, compute_local_mean


def assert_same_values_and_gradients(actual, expected, x):
    torch.testing.assert_close(actual, expected, atol=2e-5, rtol=0)
    output_gradient = torch.randn_like(expected)
    gradients = (torch.autograd.grad(y, x, output_gradient) for y in (actual, expected))
    torch.testing.assert_close(*gradients, atol=5e-5, rtol=0)


@pytest.mark.parametrize(("kernel_size", "stride"), [(3, 1), (3, 2), (9, 1)])
@pytest.mark.parametrize("size", [(1, 2), (12, 15)])
def test_local_mean_excludes_the_padding(kernel_size, stride, size):
    x = torch.randn(2, 4, *size).contiguous(memory_format=torch.channels_last).requires_grad_()
    expected = F.avg_pool2d(x, kernel_size, stride, kernel_size // 2, count_include_pad=False)
    assert torch.equal(compute_local_mean(x, kernel_size, stride), expected)
    assert_same_values_and_gradients(_pool_after_padding(x, kernel_size, stride), expected, x)


def test_zoom_matches_grid_sample():
    x = torch.rand(8, 3, 21, 30, requires_grad=True)
    torch.manual_seed(1)
    scale = 0.8 + 0.2 * torch.rand(8)
    transform = torch.zeros(8, 2, 3)
    for row in (0, 1):
        transform[:, row, row] = scale
        transform[:, row, 2] = (2 * torch.rand(8) - 1) * (1 - scale)
    grid = F.affine_grid(transform, x.shape, align_corners=False)
    expected = F.grid_sample(x, grid, padding_mode="border", align_corners=False)
    torch.manual_seed(1)
    assert_same_values_and_gradients(augment(x, ["zoom"]), expected, x)


def test_gram_matrix_does_not_overflow_in_fp16():
    with torch.autocast("cpu", torch.float16):
        matrix = gram(torch.full((1, 2, 64, 64), 300.0, dtype=torch.float16))
    assert matrix.tolist() == [[90_000.0] * 4]


def test_blur_pool_has_a_binomial_kernel_and_no_state():
    impulse = torch.zeros(1, 1, 6, 6)
    impulse[..., 2, 3] = 16
    assert Halve()(impulse)[0, 0].tolist() == [[0, 0, 0], [0, 2, 2], [0, 0, 0]]
    assert not Halve().state_dict()
