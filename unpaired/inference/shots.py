"""Translating frames so that they do not flicker.

Norm statistics change slowly. And since a strided network answers differently when its input moves,
the change that it makes is averaged along the picture's motion. Both start afresh at a cut.
"""

from collections.abc import Callable

import cv2
import numpy as np

from ..data.images import Pixels
from ..nn.statistics import Estimate

NEWEST_SHARE = 0.05  # of a frame in the statistics, once a shot has gone on for a while
KEPT = 0.85  # of the change so far, where a pixel can be followed
MISMATCH = 12  # levels between a pixel and its past self, at which it is taken for another
CUT = 0.3  # the share of a frame's colours that must be new for it to begin a shot
SIDE = 192  # the short side at which motion is followed


class Shots:
    def __init__(self, translate: Callable[[Pixels, Estimate], Pixels]) -> None:
        self.translate = translate
        self.flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self.colours: Pixels = np.zeros(512)
        self.past: tuple[Pixels, Pixels] | None = None  # the last frame and its change, small

    def __call__(self, frame: Pixels) -> Pixels:
        height, width, _ = frame.shape
        size = [round(side * SIDE / min(height, width)) for side in (width, height)]
        small = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
        if self._cut(small):
            self.statistics, self.past = Estimate(NEWEST_SHARE), None
        result = self.translate(frame, self.statistics)
        change = cv2.resize(result, size, interpolation=cv2.INTER_AREA).astype(np.float32) - small
        correction = self._toward_past(small, change)
        self.past = small, change + correction
        return cv2.add(result, cv2.resize(correction, (width, height)), dtype=cv2.CV_8U)

    def _cut(self, frame: Pixels) -> bool:
        bins = (frame[::3, ::3] >> 5).reshape(-1, 3) @ np.array([64, 8, 1])
        before, self.colours = self.colours, np.bincount(bins, minlength=512) / len(bins)
        return bool((self.colours - before).clip(min=0).sum() > CUT)

    def _toward_past(self, frame: Pixels, change: Pixels) -> Pixels:
        if self.past is None or self.past[0].shape != frame.shape:
            return np.zeros_like(change)
        now, then = (cv2.cvtColor(x, cv2.COLOR_RGB2GRAY) for x in (frame, self.past[0]))
        places = self.flow.calc(now, then, np.zeros((*now.shape, 2), np.float32))
        places += np.indices(now.shape)[::-1].transpose(1, 2, 0)
        old_frame, old_change = (
            cv2.remap(x, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            for x in self.past
        )
        mismatch = cv2.blur(cv2.absdiff(frame, old_frame), (5, 5)).max(2) / np.float32(MISMATCH)
        seen = ((places >= -0.5) & (places < np.array(now.shape[::-1]) - 0.5)).all(2)
        return (KEPT * np.exp(-np.square(mismatch)) * seen)[..., None] * (old_change - change)
