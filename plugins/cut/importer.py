"""The generators that contrastive-unpaired-translation saves."""

from typing import Any

from unpaired.plugin import Importer, State, renamed, residual_blocks


class Checkpoints(Importer):
    def convert(self, state: State) -> tuple[dict[str, Any], State] | None:
        layers = residual_blocks(state, first=12)
        blocks = len(layers) // 2
        layers |= {"model.1": "stem.0", "model.4": "down.0.0", "model.8": "down.1.0"}
        layers |= {f"model.{13 + blocks + 4 * n}": f"up.{n}.0" for n in range(2)}
        layers[f"model.{21 + blocks}"] = "head"
        learned = {key: x for key, x in state.items() if not key.endswith(".filt")}  # fixed blurs
        if ours := renamed(learned, layers):
            width = len(state["model.1.bias"])
            return {"type": "antialiased", "width": width, "blocks": blocks}, ours
        return None
