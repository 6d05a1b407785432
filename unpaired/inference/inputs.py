"""The kinds of image that Python callers give: paths, Pillow images, arrays and tensors."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from ..data import images
from ..data.image_header import ImageHeader, read_header
from ..data.images import ImageError, Picture, Pixels
from ..memory import get_available_memory
from ..messages import UserError
from .levels import to_floats

LONGEST_STYLE = 2  # times its short side
WORKING_BYTES = 500_000_000  # bands of rows, and a pass at the scale of training


def batch_of(tensor: Tensor) -> Tensor:
    if tensor.ndim not in (3, 4) or tensor.shape[-3] != 3 or not tensor.is_floating_point():
        raise UserError(
            "A tensor to translate is N×3×H×W or 3×H×W, of floats in [-1, 1]. "
            f"This one is {tuple(tensor.shape)}, of {tensor.dtype}."
        )
    return tensor.reshape(-1, *tensor.shape[-3:])


def check_input_file(path: Path) -> tuple[int, int]:
    """Return the width and height, or raise if the file cannot be translated whole."""
    header = read_header(path)
    if header.frame_count > 1:
        raise ImageError(
            f"{path}: it has {header.frame_count:,} frames or pages, and an output holds one; "
            "split it into single images, or convert an animation to a video"
        )
    required_bytes = estimate_memory(header)
    available_bytes = get_available_memory() if required_bytes > 1.1 * WORKING_BYTES else None
    if available_bytes is not None and required_bytes > available_bytes:
        raise ImageError(
            f"{path}: {header.width}×{header.height} requires {required_bytes / 1e9:.1f} GB of "
            f"memory, and {available_bytes / 1e9:.1f} GB is available"
        )
    return header.width, header.height


def estimate_memory(header: ImageHeader) -> int:
    """Return the peak bytes of decoding or translating the image, whichever is greater."""
    channel_count = 3 + header.has_alpha
    decoding = channel_count * (header.sample_bytes + header.decoder_sample_bytes)
    # The source and the result and, with alpha, a composite on white or a copy for the encoder.
    translating = (11 if header.has_alpha else 6) * header.sample_bytes
    return header.width * header.height * max(decoding, translating) + WORKING_BYTES


def picture_of(image: Any, short_side: int | None = None) -> Picture:
    if isinstance(image, np.ndarray):
        return images.from_array(_levels(image), short_side)
    if isinstance(image, Image.Image):
        return images.from_pil(image, short_side)
    if isinstance(image, str | PathLike):
        path = Path(image).expanduser()
        if not short_side:
            check_input_file(path)
        return images.read(path, short_side=short_side)
    kind = type(image).__name__
    raise UserError(f"translate takes a path, Pillow image, array or tensor, not {kind}.")


def style_image(image: Any, short_side: int) -> Tensor:
    """One image at the scale of training. Of a long one, the middle."""
    if not isinstance(image, Tensor):
        pixels = picture_of(image, short_side).on_white
        image = to_floats(torch.tensor(pixels).permute(2, 0, 1))
    if len(batch := batch_of(image)) != 1:
        raise UserError(f"A style is one image, not {len(batch)}.")
    short = min(batch.shape[2:])
    rows, columns = (max(0, side - LONGEST_STYLE * short) // 2 for side in batch.shape[2:])
    middle = batch[..., rows : -rows or None, columns : -columns or None].float()
    size = [round(side * short_side / short) for side in middle.shape[2:]]
    return F.interpolate(middle, size, mode="bicubic", antialias=True)


def _levels(pixels: Pixels) -> Pixels:
    shaped = pixels.size and (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4))
    if shaped and pixels.dtype in (np.uint8, np.uint16):
        return pixels
    if shaped and pixels.dtype.kind == "f" and 0 <= pixels.min() <= pixels.max() <= 1:
        return (pixels.astype(np.float32) * 65535).round().astype(np.uint16)
    raise UserError(
        "An array to translate is H×W, H×W×3 or H×W×4, of uint8, uint16 or floats in [0, 1]. "
        f"This one is {pixels.shape}, of {pixels.dtype}."
    )
