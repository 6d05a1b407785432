"""Training batches. Each is a function of the seed and the step alone."""

import threading
from collections.abc import Generator, Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path

import numpy as np

from ..files import fingerprint
from ..messages import say
from ..recipe.schema import Data
from ..threads import ahead
from .held_out_filter import HeldOutFilter
from .images import ImageError, Pixels
from .record import ImagesLost, check_enough
from .scans import viewed
from .split import Domain


class Batches:
    """Random crops of both domains, as uint8 arrays of domain × image × height × width × 3.

    `share` is the part of each batch that this process trains on. Scaled images are kept in
    memory until they fill `data.cache_mb`; the rest are decoded each time.
    """

    def __init__(
        self, domains: Sequence[Domain], data: Data, seed: int, share: range | None = None
    ) -> None:
        self.files = [domain.draws for domain in domains]
        self.domains, self.views = domains, data.views
        self.data, self.seed = data, seed
        self.share = range(data.batch) if share is None else share
        self._cache: dict[Path, Pixels] = {}
        self._room = data.cache_mb * 2**20
        self._lock = threading.Lock()
        self._spoilt: set[Path] = set()
        self._filters = [
            HeldOutFilter(domain, data.size, view)
            for domain, view in zip(domains, self.views, strict=True)
        ]
        self._lost: list[dict[Path, None]] = [{}, {}]

    def __getitem__(self, step: int) -> Pixels:
        places = [step * self.data.batch + offset for offset in self.share]
        return np.array([[self._crop(side, place) for place in places] for side in (0, 1)])

    def starting_at(self, step: int) -> Generator[Pixels, None, None]:
        return ahead(self.__getitem__, count(step))

    def _crop(self, side: int, place: int) -> Pixels:
        """The crop at `place` in a domain's endless series of shuffled passes."""
        files, size = self.files[side], self.data.size
        turn, index = divmod(place, len(files))
        image = self._image(side, _shuffled(self.seed, side, turn, len(files))[index])
        random = np.random.default_rng([self.seed, side, 1, place])
        top, left = (random.integers(length - size + 1) for length in image.shape[:2])
        crop = image[top : top + size, left : left + size]
        crop = crop[:, ::-1] if self.data.flip and random.random() < 0.5 else crop
        return _dither_if_constant(crop, random)

    def _image(self, side: int, index: int) -> Pixels:
        """That file or, if it has gone bad since the run began, the next good one."""
        files = self.files[side]
        for offset in range(len(files)):
            path = files[(index + offset) % len(files)]
            try:
                return self._cache[path] if path in self._cache else self._decode(side, path)
            except ImageError as error:
                if path not in self._spoilt:
                    self._spoilt.add(path)
                    say(f"Skipping {error}")
        raise ImagesLost(f"None of the images beside {files[0]} can be read any more.")

    def _decode(self, side: int, path: Path) -> Pixels:
        domain = self.domains[side]
        if domain.marks and fingerprint(path) != domain.marks[path]:
            with self._lock:
                self._lost[side][path] = None
                check_enough(domain, list(self._lost[side]))
            raise ImageError(f"{path}: gone or changed since the run began")
        image = viewed(path, self.data.size, self.views[side])
        self._filters[side].check_image(path, image)
        if isinstance(image, np.memmap):  # the system caches it, and it would hold a file open
            return image
        with self._lock:
            if image.nbytes <= self._room and path not in self._cache:
                self._cache[path] = image
                self._room -= image.nbytes
        return image


def _dither_if_constant(crop: Pixels, random: np.random.Generator) -> Pixels:
    """If `crop` has a single color, move half of its values by 1 toward mid-gray.

    At zero variance, each instance norm multiplies the gradient by 1/√ε. The product would inflate
    Adam's second moments by many orders of magnitude, and so stop learning for thousands of steps.
    """
    color = crop[0, 0]
    if (crop[::16, ::16] != color).any() or (crop != color).any():
        return crop
    noise = random.integers(2, size=crop.shape, dtype=crop.dtype)
    return np.where(color < 128, crop + noise, crop - noise)


@lru_cache(maxsize=16)
def _shuffled(seed: int, side: int, turn: int, length: int) -> Pixels:
    return np.random.default_rng([seed, side, 0, turn]).permutation(length)
