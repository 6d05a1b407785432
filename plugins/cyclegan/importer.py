"""The generators that pytorch-CycleGAN-and-pix2pix saves."""

from typing import Any

from unpaired.plugin import Importer, State, renamed, residual_blocks


class Checkpoints(Importer):
    def convert(self, state: State) -> tuple[dict[str, Any], State] | None:
        return _resnet(state) or _unet(state)


def _resnet(state: State) -> tuple[dict[str, Any], State] | None:
    layers = residual_blocks(state, first=10)
    blocks = len(layers) // 2
    layers |= {f"model.{1 + 3 * n}": f"encoder.{n}.0" for n in range(3)}
    layers |= {f"model.{10 + blocks + 3 * n}": f"decoder.{n}.0" for n in range(2)}
    layers[f"model.{17 + blocks}"] = "decoder.2"
    if ours := renamed(state, layers):
        return {"type": "resnet", "width": len(state["model.1.bias"]), "blocks": blocks}, ours
    return None


def _unet(state: State) -> tuple[dict[str, Any], State] | None:
    """Each level is a sequence that holds the next one."""
    levels = len(state) // 4
    layers = {"model.model.0": "down.0", "model.model.3": "up.0"}
    for level in range(1, levels):
        at, innermost = "model.model.1.model" + ".3.model" * (level - 1), level == levels - 1
        layers[f"{at}.1"] = f"down.{level}" if innermost else f"down.{level}.0"
        layers[f"{at}.{3 if innermost else 5}"] = f"up.{level}.0"
    if ours := renamed(state, layers):
        return {"type": "unet", "width": len(state["model.model.0.bias"]), "levels": levels}, ours
    return None
