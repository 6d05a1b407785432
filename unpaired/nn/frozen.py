"""Networks whose weights are downloaded and never trained."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import safe_open
from torch import Tensor, nn

from ..data.downloads import WeightsDownload
from ..messages import UserError
from ..registry import Registry
from ..registry.catalogue import Weights
from .layer_index import LayerIndex
from .weights_file import load_state_dict_file


class Pretrained(nn.Module):
    """A frozen network. Gradients pass through it to its input, and it is always in eval mode.

    `weights` is an entry of the catalogue, and `make` builds layers whose keys match that file's.
    The layers hold no values until `load`, so the network cannot run on random weights.

    Adapters, which are trainable parameters or modules added anywhere inside it, are not frozen:
    they keep their values when the weights load, follow `train`, and are saved in checkpoints.
    """

    def __init__(self, weights: str, make: Callable[..., nn.Module]) -> None:
        super().__init__()
        self.weights, self.make = weights, make
        self.loaded = False
        self._reset_layers()
        self.eval()

    def train(self, mode: bool = True) -> Self:
        super().train(False)
        for module in self.find_adapter_modules():
            module.training = mode
        return self

    def find_adapter_modules(self) -> set[nn.Module]:
        """Return the added modules that have trainable parameters, with their added submodules."""
        original: set[nn.Module] = set()
        for network in pretrained_in(self):
            original |= {network, *network.layer_index.modules}
        return {
            submodule
            for module in self.modules()
            if module not in original and any(x.requires_grad for x in module.parameters())
            for submodule in module.modules()
        } - original

    def find_frozen_tensors(self) -> set[Tensor]:
        """Return the parameters and buffers that are neither trainable nor an adapter's own."""
        adapters, original = self.find_adapter_modules(), set(self.layer_index.tensors.values())
        return {
            tensor
            for module in self.modules()
            for tensor in (*module.parameters(recurse=False), *module.buffers(recurse=False))
            if not tensor.requires_grad and (module not in adapters or tensor in original)
        }

    def _reset_layers(self) -> None:
        with torch.device("meta"):
            self.layers = self.make().requires_grad_(False).eval()
        self.layer_index = LayerIndex(self.layers)

    def _materialize(self, fill_layers: Callable[[], None]) -> None:
        """Call `fill_layers`, which may replace `self.layers`, and keep any adapters in them."""
        layers, index = self.layers, self.layer_index
        if index.matches(layers):
            fill_layers()
            self.layer_index = LayerIndex(self.layers)
        else:
            try:
                self._reset_layers()
                fill_layers()
                index.swap_tensors_from(self.layers, self.weights)
            finally:
                self.layers, self.layer_index = layers, index
        for name, parameter in self.named_parameters():
            if parameter.is_meta and parameter.requires_grad and not torch.empty(0).is_meta:
                raise UserError(
                    f"The adapter parameter {name} in {self.weights} is on the meta device and "
                    "has no values. Create it without copying the device of a frozen layer."
                )
        self.loaded = True

    def load(self, path: Path) -> None:
        self._materialize(lambda: self._fill_from_file(path))

    def _fill_from_file(self, path: Path) -> None:
        try:
            self.fill(path)
        except UserError as error:
            raise UserError(f"{error} Get the {self.weights} weights again.") from error
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise UserError(
                f"{path} does not hold the {self.weights} weights ({cause}). Get it again."
            ) from error
        self.layers.float()

    def draw(self, **options: Any) -> None:
        """Give the layers fresh values: for a model that is untrained, or about to be loaded."""

        def create_layers() -> None:
            self.layers = self.make(**options).requires_grad_(False).eval()

        self._materialize(create_layers)

    def fill(self, path: Path) -> None:
        """Take each tensor that the layers have from a safetensors or PyTorch weight file."""
        if path.suffix == ".safetensors":
            with safe_open(path, "pt") as file:
                state = {key: file.get_tensor(key).clone() for key in self.layers.state_dict()}
        else:
            state = load_state_dict_file(path)
        self.layers.load_state_dict(state, assign=True)

    def ready(self, x: Tensor) -> Tensor:
        """Return `x`, having made sure that there are weights to apply to it."""
        if not self.loaded and not x.is_meta:
            raise RuntimeError(f"The {self.weights} weights have not been loaded.")
        return x


class ImageNetScale(nn.Module):
    """From [-1, 1] to the range that networks trained on ImageNet expect."""

    def __init__(
        self,
        mean: Sequence[float] = (0.485, 0.456, 0.406),
        std: Sequence[float] = (0.229, 0.224, 0.225),
    ) -> None:
        super().__init__()
        centre, spread = 2 * torch.tensor([mean, std]).view(2, 3, 1, 1)
        self.mean, self.std = nn.Buffer(centre - 1), nn.Buffer(spread.clone())

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std


def pretrained_in(module: nn.Module) -> list[Pretrained]:
    return [inner for inner in module.modules() if isinstance(inner, Pretrained)]


def weights_of(module: nn.Module, registry: Registry) -> dict[str, WeightsDownload]:
    names = [network.weights for network in pretrained_in(module)]
    return {name: WeightsDownload(name, _entry(name, registry)) for name in names}


def _entry(name: str, registry: Registry) -> Weights:
    """A timm model needs no entry in the catalogue, though one can pin it or point elsewhere."""
    if name in registry.weights or not name.startswith("timm/"):
        return registry.weights[name]
    file = f"{name.removeprefix('timm/')}.safetensors"
    return Weights(summary="a timm backbone", file=file, hub=f"{name}/model.safetensors")


def get_pretrained_prefixes(module: nn.Module) -> tuple[str, ...]:
    """Return the `state_dict` key prefixes of the pretrained networks in `module`."""
    return tuple(
        f"{name}."
        for name, inner in module.named_modules(remove_duplicate=False)
        if isinstance(inner, Pretrained)
    )


def find_frozen_keys(module: nn.Module) -> set[str]:
    """Return the `state_dict` keys of the frozen tensors in the pretrained networks of `module`.

    The result depends on `requires_grad`, so call it before the trainer toggles that flag.
    """
    frozen = {id(x) for network in pretrained_in(module) for x in network.find_frozen_tensors()}
    return {key for key, value in module.state_dict(keep_vars=True).items() if id(value) in frozen}


def learned_state(module: nn.Module, frozen_keys: set[str] | None = None) -> dict[str, Tensor]:
    """The module's state without the frozen tensors, which come from their own files."""
    frozen_keys = find_frozen_keys(module) if frozen_keys is None else frozen_keys
    return {key: value for key, value in module.state_dict().items() if key not in frozen_keys}


def cast_frozen_layers(module: nn.Module, dtype: torch.dtype) -> None:
    """Cast once the frozen layers that autocast would cast at every step. Adapters stay float32."""
    for network in pretrained_in(module):
        frozen = network.find_frozen_tensors()
        for layer in network.modules():
            is_castable = isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear)
            if is_castable and frozen.issuperset(layer.parameters()):
                layer.to(dtype)
