"""One phase's optimiser."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from ..hardware import Hardware
from ..recipe.schema import Adam
from .gradient_reducer import GradientReducer
from .replicas import Replicas

FIRST_SCALE, GROWTH_INTERVAL = 2.0**12, 1000


class Optimizer:
    """Fused Adam that skips a step whose loss or gradient is not finite.

    In fp16 it also scales the loss: down after a skipped step, up after a long run of good ones.
    On CUDA all of this is decided on the device, so the host does not wait for it.
    """

    def __init__(
        self, parameters: list[nn.Parameter], settings: Adam, hardware: Hardware, replicas: Replicas
    ) -> None:
        self.parameters, self.settings = parameters, settings
        self.reducer = GradientReducer(parameters, replicas)
        device = hardware.device
        self.on_cuda = device.type == "cuda"
        self.scaled = hardware.precision == "fp16"
        self.rate = torch.tensor(settings.lr, device=device if self.on_cuda else "cpu")
        self.scale = torch.tensor(FIRST_SCALE, device=device)
        self.streak = torch.zeros((), device=device)  # good steps in a row, or minus the bad ones
        self.adam = torch.optim.Adam(
            parameters,
            self.rate,
            settings.betas,
            weight_decay=settings.weight_decay,
            fused=True,
            capturable=self.on_cuda,
        )
        self.adam._warned_capturable_if_run_uncaptured = True  # fused, it costs nothing
        # The fused kernel needs moments laid out like their parameters; loading copies into these.
        for parameter in parameters:
            self.adam.state[parameter] = {
                "step": torch.zeros((), device=device),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }

    def set_rate(self, factor: float) -> None:
        self.rate.fill_(self.settings.lr * factor)

    def descend(self, loss: Tensor) -> None:
        mean_loss = loss.detach().clone()
        with self.reducer.average_gradients(mean_loss):
            (loss * self.scale if self.scaled else loss).backward()
        gradients = [p.grad for p in self.parameters if p.grad is not None]
        if self.scaled:
            torch._foreach_div_(gradients, self.scale)
        norm = nn.utils.get_total_norm(gradients)
        if self.settings.clip:
            nn.utils.clip_grads_with_norm_(self.parameters, self.settings.clip, norm)
        bad = ~(mean_loss + norm).isfinite()
        if self.on_cuda:
            self.adam.found_inf = bad.float()  # type: ignore[attr-defined]
        if self.on_cuda or not bad:
            self.adam.step()
        self.adam.zero_grad()
        streak = self.streak
        streak.copy_(torch.where(bad, streak.clamp(max=0) - 1, streak.clamp(min=0) + 1))
        if self.scaled:
            self.scale.mul_(
                torch.where(bad, 0.5, torch.where(streak % GROWTH_INTERVAL == 0, 2.0, 1.0))
            )

    def state_dict(self) -> dict[str, Tensor]:
        state = {"scale": self.scale, "streak": self.streak}
        for index, parameter in enumerate(self.parameters):
            state |= {f"{index}.{key}": value for key, value in self.adam.state[parameter].items()}
        return state

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        for key, tensor in self.state_dict().items():
            tensor.copy_(state[key])
