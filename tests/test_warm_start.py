"""`--from` matches generators to the run's directions by domain name."""

import pytest
import torch

from unpaired import UserError, build_model, load, train
from unpaired.inference.model_file import save_model

from .helpers import images, paint_domains

SETTINGS = {"optimizers.generators.lr": 1e-12, "data.size": 32, "train.precision": "float32"}
ONE_DIRECTION = {"generators.F": None, "losses.cycle": None}


def save_night_to_day_model(path, settings):
    settings = {"data.names": ["Night", "day"], "generators.G.width": 4, **settings}
    model = build_model("cyclegan", settings=settings).eval()
    save_model(model, path)
    return model


def fine_tune(root, domain_names, settings=SETTINGS, **arguments):
    source, target = (paint_domains(root, domain_names, count=2) / name for name in domain_names)
    arguments |= {"source": source, "target": target, "out": root / "run", "device": "cpu"}
    model_path = root / "model.safetensors"
    return train(
        "cyclegan", preset="quick", settings=settings, steps=1, start_from=model_path, **arguments
    )


@pytest.mark.parametrize(
    ("domain_names", "reverse", "is_swapped"),
    [
        (("day", "night"), False, True),
        (("night", "day"), True, True),
        (("fog", "night"), False, True),
        (("day_images", "night_images"), False, True),
        (("day/train", "night/train"), False, True),
        (("night", "day"), False, False),
        (("cat", "dog"), False, False),
    ],
)
def test_generators_start_from_the_same_direction(domain_names, reverse, is_swapped, tmp_path):
    settings = {"generators.F.width": 2, "generators.F.blocks": 1}
    model, batch = save_night_to_day_model(tmp_path / "model.safetensors", settings), images()
    tuned = load(fine_tune(tmp_path, domain_names, reverse=reverse), precision="float32")
    for direction in (False, True):
        expected = model.translate(batch, direction != is_swapped)
        torch.testing.assert_close(tuned.translate(batch, direction), expected, atol=1e-3, rtol=0)


def test_model_of_only_the_opposite_direction_is_rejected(tmp_path):
    save_night_to_day_model(tmp_path / "model.safetensors", ONE_DIRECTION)
    with pytest.raises(UserError, match="Night → day, and this run day → night"):
        fine_tune(tmp_path, ("day", "night"), SETTINGS | ONE_DIRECTION)
    assert not (tmp_path / "run").exists()
