"""Writing a generator as ONNX, and checking the file against PyTorch."""

import copy
import logging
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from ..files import writable_folder
from ..hardware import Hardware
from ..messages import UserError, needs_extra
from ..output_files import OutputFiles
from .manner import SMALLEST_SIDE, Manner, Style
from .translator import Translator

with needs_extra("export"):
    import onnxruntime
    import onnxscript  # torch.onnx imports it late

CHECKED = ((1, 3, 256, 256), (2, 3, 301, 187))
TOLERANCE = 1.0  # in levels of 255


class AnySize(nn.Module):
    """A generator behind `Translator`'s padding, written without branches on the size."""

    def __init__(self, generator: nn.Module, style: Style | None) -> None:
        super().__init__()
        self.generator, self.multiple = generator, getattr(generator, "multiple", 1)
        self.styles = [style.row.clone()] if style else []

    def forward(self, image: Tensor) -> Tensor:
        sides, multiple = image.shape[2:], self.multiple
        padded = [
            (torch.sym_max(n, SMALLEST_SIDE) + multiple - 1) // multiple * multiple for n in sides
        ]
        places = [torch.arange(n) for n in padded]
        mirrored = [2 * side - 2 - place for side, place in zip(sides, places, strict=True)]
        fits = (mirrored[0].min() >= 0) & (mirrored[1].min() >= 0)
        for axis, side in enumerate(sides):
            beyond = torch.where(fits, mirrored[axis], side - 1 + 0 * places[axis])
            image = image.index_select(2 + axis, places[axis].where(places[axis] < side, beyond))
        result = self.generator(image, *self.styles).float()
        return result.index_select(2, torch.arange(sides[0])).index_select(
            3, torch.arange(sides[1])
        )


def export_onnx(
    model: Translator,
    out: Path,
    reverse: bool,
    how: Manner,
    *,
    inputs: Sequence[Path] = (),
    overwrite: bool = False,
) -> float:
    """Return the largest difference from PyTorch, in levels of 255. A wrong file is not kept."""
    if out.suffix.lower() != ".onnx" or out.is_dir():
        raise UserError(f"--out names a .onnx file, not {out}.")
    if getattr(model.generator(reverse), "iterative", False):
        raise UserError(
            f"{model.recipe.name} optimises each picture as it translates, which ONNX cannot hold. "
            "Use `unpaired translate`, or export a trained method."
        )
    outputs = OutputFiles([out], inputs=inputs, overwrite=overwrite)
    outputs.check_conflicts()
    model = copy.deepcopy(model).run_on(Hardware(torch.device("cpu"), training=True)).float().eval()
    style = model.settled(how, reverse).get("style")
    network = AnySize(model.generator(reverse), style).eval()
    writable_folder(out.parent)
    free = dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC)
    for talker in ("torch.onnx", "onnxscript"):
        logging.getLogger(talker).setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                network,
                (torch.zeros(2, 3, 777, 555),),
                input_names=["image"],
                output_names=["translation"],
                dynamic_shapes=[free],
                opset_version=18,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise UserError(f"This model's generator cannot be written as ONNX ({cause}).") from None
    assert program is not None
    for value in (*program.model.graph.inputs, *program.model.graph.outputs):
        value.shape = onnxscript.ir.Shape(["batch", 3, "height", "width"])
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    graph = program.model_proto.SerializeToString()
    difference = _difference(graph, partial(model, reverse=reverse, style=style))
    if not difference <= TOLERANCE:
        raise UserError(
            f"In ONNX Runtime this model's pixels are off by up to {difference:.3g} of 255, "
            f"so {out} was not written."
        )
    with outputs.stage_file(out, durable=True) as file:
        file.write_bytes(graph)
    return difference


@torch.no_grad()
def _difference(graph: bytes, model: Callable[[Tensor], Tensor]) -> float:
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    random, gaps = torch.Generator().manual_seed(0), []
    for count, channels, *size in CHECKED:
        coarse = torch.rand(count, channels, 24, 24, generator=random)
        images = 2 * nn.functional.interpolate(coarse, size, mode="bilinear") - 1
        try:
            (found,) = session.run(None, {"image": images.numpy()})
            gaps.append((torch.from_numpy(found) - model(images)).abs().max())
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise UserError(f"The ONNX form of this model fails at {size} px ({cause}).") from None
    return 127.5 * float(torch.stack(gaps).max())
