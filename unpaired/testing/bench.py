"""What the checks share: seeded parts, pictures, and comparisons."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..hardware import Hardware, Precision
from ..nn.frozen import pretrained_in
from .fp16 import Float32Accumulation

HALF_PRECISIONS: tuple[Precision, ...] = ("bf16", "fp16")


def fresh[M: nn.Module](module: M) -> M:
    """With values in its frozen networks, and in the layers that begin at zero."""
    for network in pretrained_in(module):
        if not network.loaded:
            network.draw()
    for weight in module.parameters():
        if weight.ndim > 1 and not weight.any():
            nn.init.normal_(weight, std=0.02)
    return module


def pictures(count: int, height: int, width: int) -> Tensor:
    """With detail at several scales, in [-1, 1]."""
    sizes = ((max(2, height // n), max(2, width // n)) for n in (2, 16, 128))
    layers = [torch.rand(count, 3, *size) - 0.5 for size in sizes]
    return (
        torch.stack([F.interpolate(x, (height, width), mode="bilinear") for x in layers]).sum(0)
        / 1.5
    )


def check_gradient(loss: Tensor, toward: Iterable[Tensor], what: str) -> None:
    assert loss.isfinite().all(), f"The value for {what} is not finite."
    found = (
        torch.autograd.grad(loss, list(toward), retain_graph=True, allow_unused=True)
        if loss.requires_grad
        else ()
    )
    gradients = [gradient for gradient in found if gradient is not None]
    assert all(x.isfinite().all() for x in gradients), f"The gradient of {what} is not finite."
    assert any(x.any() for x in gradients), f"There is no gradient of {what}. Is it detached?"


def check_half_precision(module: nn.Module, compute: Callable[[], Tensor]) -> None:
    """Compare bf16 and fp16 with float32. This leaves `module` in the channels-last layout."""
    torch.manual_seed(0)
    expected = compute().detach()
    # A seed gives other samples in another layout or dtype. This is 0 without dropout or noise.
    sampling_error = _compute_rms(compute().detach() - expected)
    for precision in HALF_PRECISIONS:
        hardware = Hardware(torch.device("cpu"), precision)
        hardware.place(module)
        torch.manual_seed(0)
        with hardware.autocast(), Float32Accumulation():
            actual = compute().detach().float()
        error, magnitude = _compute_rms(actual - expected), _compute_rms(expected)
        assert error <= 0.15 * magnitude + 0.01 + 2 * sampling_error, (
            f"In {precision} the output is off by {error:.2g} (RMS), in values of {magnitude:.2g}."
        )


def _compute_rms(x: Tensor) -> Tensor:
    return x.square().mean().sqrt()


def check_state[M: nn.Module](
    module: M, build: Callable[[], M], compute: Callable[[M], Tensor]
) -> None:
    """Another instance, given the state, must compute the same."""
    torch.manual_seed(1)
    other = build().train(module.training)
    other.load_state_dict(module.state_dict())
    results = []
    for each in (module, other):
        torch.manual_seed(0)
        results.append(compute(each))
    assert torch.allclose(results[0], results[1], atol=1e-5), (
        "It computes something else after saving and loading. Keep state in parameters and buffers."
    )
