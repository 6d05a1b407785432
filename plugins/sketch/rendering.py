"""Rendering a photo as dark lines on white. Resumed runs check these pixels by their hash."""

import numpy as np
import pyvips
import torch
from PIL import Image, ImageFilter
from scipy import ndimage
from torch import nn

from unpaired.plugin import Pixels

DETECTION_SIZE = 288  # short side in pixels; at larger sizes, TEED also traces texture
DRAWING_SIZE = 588  # short side in pixels, as DLP-GAN's preset `paper` reads it
PADDING = 8  # pixels; TEED pads with zeros, and would detect the image border as an edge
LINE_THRESHOLD, STRONG_THRESHOLD = 0.66, 0.9  # TEED's output is 0.44 where there is no edge
MIN_STROKE_LENGTH = 14  # pixels, at DETECTION_SIZE


def render_contours(detector: nn.Module, rgb: Pixels) -> Pixels:
    """Draw the long, strong edges of a photo of DETECTION_SIZE as strokes at DRAWING_SIZE."""
    padded = np.pad(rgb, [(PADDING, PADDING), (PADDING, PADDING), (0, 0)], mode="reflect")
    batch = torch.from_numpy(padded)[None].permute(0, 3, 1, 2) / 127.5 - 1
    edges = detector(batch)[0, 0, PADDING:-PADDING, PADDING:-PADDING].numpy()
    # From the mask on, all arithmetic is in integers, so that it is the same on every CPU.
    strokes = Image.fromarray(select_strokes(edges).astype(np.uint8) * 255)
    width, height = (length * DRAWING_SIZE // min(strokes.size) for length in strokes.size)
    blurred = strokes.resize((width, height), Image.Resampling.BICUBIC).filter(
        ImageFilter.GaussianBlur(1.5)
    )
    antialiased = blurred.point([min(255, max(0, 2 * (215 - value))) for value in range(256)])
    return np.asarray(antialiased.convert("RGB"))


def select_strokes(edges: Pixels) -> Pixels:
    """Return the mask of connected edges that are long enough and have a strong pixel."""
    labels, label_count = ndimage.label(edges > LINE_THRESHOLD, np.ones((3, 3)))
    is_strong = np.bincount(labels[edges > STRONG_THRESHOLD], minlength=label_count + 1) > 0
    lengths = [max(axis.stop - axis.start for axis in box) for box in ndimage.find_objects(labels)]
    return (is_strong & (np.array([0, *lengths]) >= MIN_STROKE_LENGTH))[labels]


def render_stipple(rgb: Pixels) -> Pixels:
    """Darken the pixels with the strongest response to a difference of Gaussians."""
    gray = pyvips.Image.new_from_array(rgb.mean(axis=2, dtype=np.float32))
    fine, coarse = (gray.gaussblur(sigma, precision="float", min_ampl=0.01) for sigma in (1.4, 2.6))
    darker = (coarse - fine).numpy()
    strong = max(float(np.percentile(darker, 97)), 1.0)
    ink = np.tanh(np.maximum(darker / strong - 0.25, 0) * 1.4)
    return np.repeat((255 * (1 - ink)).round().astype(np.uint8)[..., None], 3, axis=2)
