"""Passing streams of images through the metrics. Only features are kept, never pixels."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..data.images import Pixels
from ..data.reach import Reach
from ..hardware import Hardware
from ..messages import UserError
from ..nn.extractors import Extractor
from ..nn.frozen import pretrained_in, weights_of
from ..nn.winograd import unchanging_weights
from ..recipe.parts import Builder
from ..registry import Registry
from .cache import FeatureCache
from .health import Health
from .metric import Metric, PairMetric, Score, SetMetric

SMALLEST, LARGEST = 32, 4096
Pair = tuple[Pixels | None, Pixels]  # a batch of inputs, if they are known, and what they became


@dataclass
class Sample:
    """What the metrics keep of a set of images."""

    count: int = 0
    features: dict[Extractor, list[Pixels]] = field(default_factory=lambda: defaultdict(list))
    values: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    health: Health = field(default_factory=Health)


def check_size(size: int) -> None:
    if not SMALLEST <= size <= LARGEST:
        raise UserError(f"--size goes from {SMALLEST} to {LARGEST}, not {size}.")


def build_metrics(registry: Registry, names: Sequence[str] = ()) -> dict[str, Metric]:
    """The named metrics, or else the default ones, without their weights."""
    builder = Builder(registry)
    named = {name: builder.build("metrics", name) for name in names}
    return named or {name: x for name, x in builder.every("metrics").items() if x.by_default}


class Scorer:
    """Scores squares of `size` px, in float32.

    A metric that cannot be computed is an error if it was named, and is otherwise explained.
    """

    def __init__(
        self, registry: Registry, names: Sequence[str], size: int, device: torch.device
    ) -> None:
        check_size(size)
        names = [names] if isinstance(names, str) else names
        self.size, self.named, self.hardware = size, bool(names), Hardware(device)
        self.batch = max(1, min(8, 2**19 // size**2)) * (8 if device.type == "cuda" else 1)
        self.metrics = build_metrics(registry, names)
        self.unavailable: dict[str, str] = {}
        self.caches: dict[Extractor, FeatureCache] = {}
        self._registry, self._reach = registry, Reach()
        self._digests: dict[str, str] = {}

    def load(self, *, paired: bool = True) -> "Scorer":
        """Get the weights. Without inputs to pair, the pair metrics are left out."""
        if not paired and not self.named:
            self.metrics = {k: m for k, m in self.metrics.items() if isinstance(m, SetMetric)}
        needs = {name: weights_of(m, self._registry) for name, m in self.metrics.items()}
        missing = self._reach.missing([n for each in needs.values() for n in each.values()])
        for name, metric in self.metrics.items():
            if lacks := [need for need in needs[name].values() if need in missing]:
                problem = f"its weights cannot be downloaded now.\n{self._reach.explain(lacks[0])}"
                self.unavailable[name] = self._excuse(name, problem)
                continue
            for network in pretrained_in(metric):
                if not network.loaded:
                    path, self._digests[network.weights] = needs[name][network.weights].verified()
                    network.load(path)
            self.hardware.place(metric).eval()
            if isinstance(metric, SetMetric):
                digest = self._digests[metric.extractor.weights]
                self.caches[metric.extractor] = FeatureCache(metric.label, digest)
        return self

    def check_counts(self, count: int, real: int) -> None:
        """Refuse now a named metric for which there will be too few images."""
        for name, metric in self.metrics.items():
            if problem := _too_few(metric, count, real):
                self._excuse(name, problem)

    @torch.no_grad()
    def sample(self, batches: Iterable[Pair], *, cached: bool = True) -> Sample:
        sample = Sample()
        with unchanging_weights():
            for inputs, images in batches:
                sample.count += len(images)
                sample.health.add(inputs, images)
                for extractor, cache in self.caches.items():
                    extract = partial(self._extract, extractor)
                    features = cache.features(images, extract) if cached else extract(images)
                    sample.features[extractor].append(features)
                for name, metric in self.metrics.items():
                    usable = name not in self.unavailable
                    if usable and inputs is not None and isinstance(metric, PairMetric):
                        sample.values[name] += self._compare(metric, inputs, images)
        return sample

    def scores(self, sample: Sample, real: Sample) -> dict[str, Score]:
        return {name: self._score(name, sample, real) for name in self.metrics}

    def _score(self, name: str, sample: Sample, real: Sample) -> Score:
        metric, value, spread = self.metrics[name], None, None
        real_count = real.count if isinstance(metric, SetMetric) else None
        problem = self.unavailable.get(name) or _too_few(metric, sample.count, real.count)
        if not problem and real_count is None and not sample.values[name]:
            problem = "it needs the translations' inputs (--sources DIR), in the same proportions."
        if not problem:
            if isinstance(metric, SetMetric):
                sets = (np.concatenate(x.features[metric.extractor]) for x in (sample, real))
                value, spread = metric.distance(*map(torch.from_numpy, sets))
            else:
                values = np.array(sample.values[name])
                value = float(values.mean())
                spread = float(values.std(ddof=1) / len(values) ** 0.5) if values[1:].size else None
            if not math.isfinite(value + (spread or 0)):
                value, spread, problem = None, None, "its value is not finite for these images."
        if problem:
            self._excuse(name, problem)
        facts = metric.higher_is_better, metric.label, self.size, sample.count, real_count
        return Score(value, spread, problem, *facts)

    def _excuse(self, name: str, problem: str) -> str:
        if self.named:
            raise UserError(f"Cannot compute {name}: {problem}")
        return problem

    def _tensor(self, pixels: Pixels) -> Tensor:
        batch = torch.tensor(pixels, device=self.hardware.device).permute(0, 3, 1, 2)
        return self.hardware.images(batch / 127.5 - 1)

    def _extract(self, extractor: Extractor, pixels: Pixels) -> Pixels:
        return extractor(self._tensor(pixels)).cpu().numpy().copy()  # a view would keep all tokens

    def _compare(self, metric: PairMetric, inputs: Pixels, images: Pixels) -> list[float]:
        if inputs is images and metric.identical is not None:
            return [metric.identical] * len(images)
        return metric(self._tensor(inputs), self._tensor(images)).tolist()


def _too_few(metric: Metric, count: int, real: int) -> str | None:
    if isinstance(metric, SetMetric) and min(count, real) < metric.fewest:
        return (
            f"it needs at least {metric.fewest} images on each side, and has {count} "
            f"against {real} real ones."
        )
    if count < metric.fewest:
        return f"it needs at least {metric.fewest} images, and has {count}."
    return None
