"""The one trainer: it takes a step of any method."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from ..data.images import Pixels
from ..hardware import Hardware, out_of_memory
from ..inference.translator import Translator
from ..messages import UserError, say, unknown
from ..nn.frozen import cast_frozen_layers, find_frozen_keys, learned_state
from ..nn.modes import enable_training_mode
from ..nn.styled import StyleBank
from ..recipe.schema import Adam, Recipe
from .method import Batch, Method, Phase
from .optimizer import Optimizer
from .randomness import reseed
from .replay import Replay
from .replicas import Replicas
from .warm_start import start_from


class Stateful(Protocol):
    def state_dict(self) -> Mapping[str, Tensor]: ...
    def load_state_dict(self, state: Mapping[str, Tensor], /) -> object: ...


class Learned:
    """A module's state, less the frozen tensors that `frozen_keys` names."""

    def __init__(self, module: nn.Module, frozen_keys: set[str]) -> None:
        self.module, self.frozen_keys = module, frozen_keys

    def state_dict(self) -> Mapping[str, Tensor]:
        return learned_state(self.module, self.frozen_keys)

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        self.module.load_state_dict({key: state[key] for key in self.state_dict()}, strict=False)


def learners(phase: Phase) -> list[nn.Parameter]:
    return [p for p in nn.ModuleList(phase.modules).parameters() if p.requires_grad]


def check_phases(method: Method, recipe: Recipe) -> None:
    if recipe.train.steps == 0 and method.phases():
        raise UserError("train.steps is at least 1.")
    if not method.phases() and (recipe.train.steps != 0 or recipe.losses):
        raise UserError(f"{recipe.method.type} trains nothing: give it no losses, and 0 steps.")
    names = {phase.name for phase in method.phases()} | {"discriminators"}
    for name in recipe.optimizers.keys() - names:
        raise UserError(f"In optimizers, {unknown('phase', name, names)}")


class Trainer:
    """Gives a method its precision, optimisers, schedule, averaged weights and compilation."""

    def __init__(
        self, method: Method, recipe: Recipe, hardware: Hardware, replicas: Replicas | None = None
    ) -> None:
        last = all(
            getattr(g, "channels_last", False) for g in method.translator.generators.values()
        )
        self.hardware = hardware = replace(hardware, training=not last)
        self.method, self.settings = hardware.place(method), recipe.train
        self.replicas = replicas or Replicas()
        enable_training_mode(method)
        method.translator.run_on(hardware)
        cast_frozen_layers(method, hardware.dtype)

        self.phases = method.phases()
        self.optimizers = {
            phase.name: Optimizer(
                learners(phase), recipe.optimizers.get(phase.name, Adam()), hardware, self.replicas
            )
            for phase in self.phases
        }
        self.is_compiled = self.settings.compile is True
        self._eager_functions: list[Callable[[Batch], Any]] = [
            method.begin,
            *(phase.losses for phase in self.phases),
        ]
        self._functions: list[Callable[[Batch], Any]] = [
            torch.compile(function, dynamic=False) if self.is_compiled else function
            for function in self._eager_functions
        ]

        self.translator: Translator = method.translator
        """What the run delivers: the translator itself, or a moving average of it."""
        self.parts: dict[str, Stateful] = {"method": Learned(method, find_frozen_keys(method))}
        """All that a checkpoint holds."""
        self.parts |= {f"optimizer.{name}": value for name, value in self.optimizers.items()}
        if self.settings.average:
            self.translator = copy.deepcopy(method.translator).eval().requires_grad_(False)
            self.parts["average"] = Learned(self.translator, find_frozen_keys(method.translator))

        self.names: list[str] = []
        """The names of the losses that `step` returns."""
        self._run: Callable[[Tensor], Tensor] = self._update
        if hardware.device.type == "cuda" and self.settings.cuda_graph and self.replicas.count == 1:
            self._run = Replay(self._update, method)

    @torch.no_grad()
    def set_up(self, sample: Callable[[], Pixels]) -> None:
        """Before the first step, show real images to the modules that take something from them."""
        images = cache(lambda: self._images(torch.from_numpy(sample())))
        with self.hardware.autocast():
            for module in self.method.modules():
                if calibrate := getattr(module, "calibrate", None):
                    calibrate(torch.cat(images()))
        if self.settings.start_from:  # it brings its calibration, but its styles are of other data
            start_from(self.settings.start_from, self.method.translator)
        with self.hardware.autocast():
            for way, generator in enumerate(self.method.translator.generators.values()):
                if isinstance(generator, StyleBank):
                    generator.remember(images()[not way])
        if self.settings.average:
            self._average(0)

    def warm_up(self, load_pixels: Callable[[], Pixels]) -> None:
        """Compile the phases and let cuDNN autotune, in one pass that changes no state.

        Call it before the run's clock starts. If compilation fails, the steps run eagerly.
        """
        if not self.is_compiled and self.hardware.device.type != "cuda":
            return
        buffers = {name: x.to("cpu", copy=True) for name, x in self.method.named_buffers()}
        batch = torch.from_numpy(load_pixels()).to(self.hardware.device)
        try:
            self._run_phases(batch, lambda _, loss: loss.backward())
        except Exception as error:
            if not self.is_compiled or out_of_memory(error):
                raise
            self.is_compiled, self._functions = False, self._eager_functions
            cause = str(error).strip().partition("\n")[0]
            say(f"Compilation is off, so steps are slower: torch.compile failed ({cause}).")
        self.method.zero_grad()
        for name, buffer in buffers.items():
            self.method.get_buffer(name).detach().copy_(buffer)

    def step(self, pixels: Pixels, number: int, progress: float, first: int = 0) -> Tensor:
        """The losses of step `number`, `progress` through a schedule begun at step `first`."""
        reseed(self.settings.seed, number, self.replicas.rank)
        for optimizer in self.optimizers.values():
            optimizer.set_rate(self.settings.rate(progress, max(0, number - first)))
        batch = torch.from_numpy(pixels)
        if self.hardware.device.type == "cuda":
            batch = batch.pin_memory().to(self.hardware.device, non_blocking=True)
        losses = self._run(batch.to(self.hardware.device))
        if self.settings.average:
            self._average(min(self.settings.average, number / (number + 9)))
        return losses

    def bad_steps(self) -> int:
        """How many of the latest steps in a row were skipped because they were not finite."""
        return max([0, *(-int(optimizer.streak) for optimizer in self.optimizers.values())])

    def _images(self, pixels: Tensor) -> list[Tensor]:
        return [self.hardware.images(x.permute(0, 3, 1, 2) / 127.5 - 1) for x in pixels]

    def _update(self, pixels: Tensor) -> Tensor:
        return self._run_phases(pixels, Optimizer.descend)

    def _run_phases(self, pixels: Tensor, backward: Callable[[Optimizer, Tensor], None]) -> Tensor:
        """Call `backward` with each phase's optimizer and total loss. Return all loss terms."""
        source, target = self._images(pixels)
        batch = Batch(source, target)
        begin, *loss_functions = self._functions
        losses: dict[str, Tensor] = {}
        self._learn_only(*self.optimizers.values())
        with self.hardware.autocast():
            begin(batch)
        for phase, compute_losses in zip(self.phases, loss_functions, strict=True):
            optimizer = self.optimizers[phase.name]
            self._learn_only(optimizer)
            with self.hardware.autocast():
                terms = compute_losses(batch)
            backward(optimizer, torch.stack([term.float() for term in terms.values()]).sum())
            losses |= {name: term.detach().float() for name, term in terms.items()}
        self.names = list(losses)
        return torch.stack(list(losses.values()))

    def _learn_only(self, *chosen: Optimizer) -> None:
        """Spare the backward pass the weights of the other phases."""
        for optimizer in sorted(self.optimizers.values(), key=lambda other: other in chosen):
            for parameter in optimizer.parameters:
                parameter.requires_grad = optimizer in chosen

    @torch.no_grad()
    def _average(self, decay: float) -> None:
        live = self.method.translator
        torch._foreach_lerp_(list(self.translator.parameters()), list(live.parameters()), 1 - decay)
        for kept, buffer in zip(self.translator.buffers(), live.buffers(), strict=True):
            kept.copy_(buffer)
