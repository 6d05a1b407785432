"""Blank crops and `data.flip` reach the networks as intended."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from unpaired.data.batches import Batches
from unpaired.data.folders import Folders
from unpaired.data.split import Domain
from unpaired.plugin import Batch
from unpaired.recipe.schema import Data

from .helpers import NARROW, images, method_of, paint, trainer_of


def load_first_batch(source_path, target_path):
    domains = [Domain(Folders(path.parent), [path], []) for path in (source_path, target_path)]
    return Batches(domains, Data(size=32), 0)[0]


def write_blank_image(path, color):
    Image.new("RGB", (40, 40), color).save(path)
    return path


@given(color=st.tuples(*[st.integers(0, 255)] * 3))
def test_blank_crop_gets_variance_and_keeps_its_color(color, tmp_path):
    path = write_blank_image(tmp_path / f"{color}.png", color)
    crop = load_first_batch(path, path)[0, 0]
    assert np.abs(crop.astype(int) - color).max() == 1
    assert crop.std((0, 1)).min() > 0.4


@pytest.mark.parametrize("precision", ["float32", "bf16"])
@pytest.mark.parametrize("color", ["white", "black"])
def test_blank_image_does_not_inflate_second_moments(color, precision, registry, tmp_path):
    def compute_second_moment(source_path):
        trainer = trainer_of("cyclegan", registry, NARROW | {"train.precision": precision})
        trainer.step(load_first_batch(source_path, textured_path), 0, 0)
        state = trainer.optimizers["generators"].state_dict()
        return sum(float(x.sum()) for key, x in state.items() if key.endswith("exp_avg_sq"))

    textured_path = paint(tmp_path / "textured.png")
    blank_path = write_blank_image(tmp_path / "blank.png", color)
    assert 0 < compute_second_moment(blank_path) < 30 * compute_second_moment(textured_path)


@pytest.mark.parametrize("flip", [False, True])
def test_fastcut_mirrors_only_if_data_flip_is_set(flip, registry):
    settings = {"generators.G.width": 4, "data.flip": flip}
    method, batch = method_of("cut", registry, settings, "fastcut"), Batch(images(), images())
    sources = [method.images(batch)[0]["source"] for _ in range(8)]
    assert any(torch.equal(source, batch.source.flip(3)) for source in sources) == flip
