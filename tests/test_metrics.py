"""Each metric against an implementation that shares no code with it."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import linalg, ndimage, stats
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from benchmarks.baseline.steps import build_lpips
from unpaired.data import scenes
from unpaired.evaluation.distribution import FID, KID
from unpaired.evaluation.health import Fault, Health, Variety
from unpaired.evaluation.scorer import Scorer

from .small_metrics import Colours


@pytest.fixture(scope="module")
def pairs():
    inputs = np.stack([scenes.draw("photo", seed, 64) for seed in range(4)])
    noise = np.random.default_rng(0).normal(0, 12, inputs.shape)
    return inputs, (0.8 * np.roll(inputs, 1, 2) + 20 + noise).clip(0, 255).astype(np.uint8)


def measured(registry, name, inputs, translations):
    scorer = Scorer(registry, [name], 64, torch.device("cpu")).load()
    sample = scorer.sample([(inputs, translations)])
    return scorer.scores(sample, sample)[name], scorer.metrics[name]


def structure(*pair):
    def edges(image):
        grey = (image @ [0.299, 0.587, 0.114]).reshape(32, 2, 32, 2).mean((1, 3))
        size = np.hypot(*(ndimage.sobel(grey, axis, mode="nearest") for axis in (0, 1)))
        return ndimage.uniform_filter(size, 3)[1:-1, 1:-1].ravel()

    return stats.pearsonr(*map(edges, pair)).statistic


def ssim(*pair):
    return structural_similarity(
        *pair, channel_axis=2, gaussian_weights=True, use_sample_covariance=False
    )


@pytest.mark.parametrize(
    ("name", "oracle"),
    [("psnr", peak_signal_noise_ratio), ("ssim", ssim), ("structure", structure)],
)
def test_pixel_metrics_agree_with_scikit_image_and_scipy(name, oracle, pairs, registry):
    values = [oracle(*pair) for pair in zip(*pairs, strict=True)]
    score, _ = measured(registry, name, *pairs)
    assert score.value == pytest.approx(np.mean(values), rel=1e-3)
    assert score.spread == pytest.approx(stats.sem(values), rel=0.02)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_lpips_agrees_with_its_authors_package(pairs, registry):
    score, metric = measured(registry, "lpips", *pairs)
    theirs = build_lpips()
    for weight, ours in zip(theirs.net.parameters(), metric.lpips.vgg.parameters(), strict=True):
        weight.data = ours.data
    batches = (torch.tensor(x).permute(0, 3, 1, 2) / 127.5 - 1 for x in pairs)
    assert score.value == pytest.approx(theirs(*batches).mean().item(), rel=1e-3)


@pytest.mark.parametrize("name", ["psnr", "ssim", "lpips", "structure"])
@pytest.mark.parametrize("flat", [False, True])
def test_the_stated_value_of_doing_nothing_is_the_computed_one(name, flat, pairs, registry):
    images = np.full_like(pairs[0], 255) if flat else pairs[0]
    score, metric = measured(registry, name, images, images.copy())
    assert score.value == pytest.approx(metric.identical, abs=1e-3)


def features(count, width, seed, shift=0.0):
    return np.random.default_rng(seed).normal(shift, 1 + shift, (count, width)).astype(np.float32)


@given(st.integers(10, 60), st.integers(10, 60), st.sampled_from([4, 30, 200]))
def test_fid_is_the_frechet_distance_with_more_or_fewer_images_than_features(m, n, width):
    a, b = features(m, width, 0), features(n, width, 1, 0.3)
    first, second = np.cov(a.T), np.cov(b.T)
    values, vectors = linalg.eigh(first)
    root = vectors * np.sqrt(values.clip(0)) @ vectors.T
    overlap = np.sqrt(linalg.eigvalsh(root @ second @ root).clip(0)).sum()
    wanted = np.square(a.mean(0) - b.mean(0)).sum() + np.trace(first + second) - 2 * overlap
    found, _ = FID(Colours()).distance(torch.tensor(a), torch.tensor(b))
    assert found == pytest.approx(wanted, rel=1e-4)


def whole_kid(a, b):
    def mean(x, y):
        kernel = (x @ y.T / x.shape[1] + 1) ** 3
        return kernel[~np.eye(len(x), dtype=bool)].mean() if x is y else kernel.mean()

    return mean(a, a) + mean(b, b) - 2 * mean(a, b)


def test_kid_is_the_unbiased_estimate_and_its_spread_is_that_of_fresh_samples():
    draws = [(features(120, 16, n), features(120, 16, 1000 + n, 0.4)) for n in range(100)]
    value, spread = KID(Colours()).distance(*map(torch.tensor, draws[0]))
    assert value == pytest.approx(whole_kid(*draws[0]), abs=spread / 3)
    assert spread == pytest.approx(np.std([whole_kid(*draw) for draw in draws]), rel=0.35)


def grey(images):
    return np.stack([Image.fromarray(x).convert("L").convert("RGB") for x in images])


@pytest.mark.parametrize(
    ("change", "faults"),
    [
        (lambda x: x | 1, [Fault.COPIES]),
        (lambda x: np.broadcast_to(x[0], x.shape), [Fault.COLLAPSES]),
        (np.zeros_like, [Fault.COLLAPSES]),
        (lambda x: 255 - x, [Fault.INVERTS]),
        (grey, []),
        (lambda x: x // 2 + 100, []),
    ],
)
def test_copying_collapse_and_inversion_are_told_from_translation(change, faults, pairs):
    health, real = Health(), Variety()
    real.add(pairs[1])
    health.add(pairs[0], change(pairs[0]))
    assert health.faults(real) == faults
