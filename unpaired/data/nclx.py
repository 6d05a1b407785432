"""Conversion to sRGB from the `nclx` color description of HEIC and AVIF (ITU-T H.273)."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pillow_heif
import pyvips
from numpy.typing import NDArray

Floats = NDArray[np.float64]

D65 = (0.3127, 0.3290)
SRGB_PRIMARIES = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
PRIMARIES = {  # the chromaticities of red, green and blue, by H.273 code
    5: ((0.64, 0.33), (0.29, 0.60), (0.15, 0.06)),  # BT.601, 625 lines
    **dict.fromkeys((6, 7), ((0.63, 0.34), (0.31, 0.595), (0.155, 0.07))),  # BT.601, 525 lines
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),  # BT.2020
    **dict.fromkeys((11, 12), ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06))),  # P3
}
PQ, HLG = 16, 18
REFERENCE_WHITE_NITS = 203  # ITU-R BT.2408
HIGHLIGHT_KNEE = 0.75  # of reference white; brighter HDR values are compressed into the rest


def _decode_srgb(signal: Floats) -> Floats:
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _decode_pq(signal: Floats) -> Floats:
    power = signal ** (1 / 78.84375)
    ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
    return ratio ** (1 / 0.1593017578125) * 10_000 / REFERENCE_WHITE_NITS


def _decode_hlg(signal: Floats) -> Floats:
    """Return the light of a 1,000-nit display, with its system gamma applied per channel."""
    highlights = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, highlights) ** 1.2 * 1000 / REFERENCE_WHITE_NITS


# Other codes, including BT.709's, are decoded as sRGB.
TRANSFER_FUNCTIONS: dict[int, Callable[[Floats], Floats]] = {
    4: lambda signal: signal**2.2,
    5: lambda signal: signal**2.8,
    8: lambda signal: signal,
    PQ: _decode_pq,
    HLG: _decode_hlg,
}


class Nclx(NamedTuple):
    primaries: int
    transfer: int


def parse_nclx(info: dict[Any, Any]) -> Nclx | None:
    """Return the description in pillow-heif's `info`, or None if it is absent or means sRGB."""
    if not (profile := info.get("nclx_profile")):
        return None
    nclx = Nclx(profile["color_primaries"], profile["transfer_characteristics"])
    return nclx if nclx.primaries in PRIMARIES or nclx.transfer in TRANSFER_FUNCTIONS else None


def read_nclx(path: Path) -> Nclx | None:
    return parse_nclx(pillow_heif.open_heif(path).info)


def convert_nclx_to_srgb(image: pyvips.Image, nclx: Nclx) -> pyvips.Image:
    """Convert an `srgb` or `rgb16` image. The sample format and any alpha band are unchanged."""
    signal = np.linspace(0, 1, 65536 if image.format == "ushort" else 256)
    table = TRANSFER_FUNCTIONS.get(nclx.transfer, _decode_srgb)(signal)
    to_xyz = _compute_xyz_matrix(PRIMARIES.get(nclx.primaries, SRGB_PRIMARIES))
    matrix = np.linalg.solve(_compute_xyz_matrix(SRGB_PRIMARIES), to_xyz)
    linear = image[:3].maplut(pyvips.Image.new_from_array(table[None].astype(np.float32)))
    linear = linear.recomb(matrix.tolist())
    if nclx.transfer in (PQ, HLG):
        excess, headroom = linear - HIGHLIGHT_KNEE, 1 - HIGHLIGHT_KNEE
        compressed = excess * headroom / (excess + headroom) + HIGHLIGHT_KNEE
        linear = (excess > 0).ifthenelse(compressed, linear)
    converted = linear.copy(interpretation="scrgb").colourspace(image.interpretation)
    return converted.bandjoin(image[3:]) if image.bands > 3 else converted


def _compute_xyz_matrix(primaries: tuple[tuple[float, float], ...]) -> Floats:
    *columns, white = (np.array([x / y, 1, (1 - x - y) / y]) for x, y in (*primaries, D65))
    matrix = np.stack(columns, axis=1)
    return matrix * np.linalg.solve(matrix, white)
