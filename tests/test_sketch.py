"""The task `sketch`: its drawings, and the generators that learn them."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from unpaired_plugins.sketch.rendering import select_strokes

from unpaired import build_model, load, load_registry, resume, train
from unpaired.data.conversion import convert_images
from unpaired.data.folders import Folders, find_images
from unpaired.data.images import read
from unpaired.data.split import Domain
from unpaired.experiments.candidates import candidates
from unpaired.nn.teed import TEED
from unpaired.recipe.parts import Parts
from unpaired.recipe.schema import Data
from unpaired.training.needs import datasets, needs_of
from unpaired.training.request import Request

from .helpers import TINY, images, paint, paint_domains

SKIP = {**TINY, "generators.G.skip": True, "generators.F.skip": True}


def build_parts(registry, **arguments):
    return Parts(Request("cyclegan", task="sketch", **arguments).resolve(registry), registry)


def load_first_drawing(parts):
    directory = datasets(parts)[1].folders().train
    return read(directory / find_images(directory)[0]).rgb


@pytest.fixture
def square_photo(tmp_path):
    """A data directory whose one photo is a dark square on blue, with fine noise."""
    photo = Image.new("RGB", (600, 600), "skyblue")
    ImageDraw.Draw(photo).rectangle((200, 200, 400, 400), "darkgreen")
    noisy = np.asarray(photo) + np.random.default_rng(0).normal(0, 12, (600, 600, 1))
    file = paint_domains(tmp_path, count=1) / "trainB" / "0.png"
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(file)
    return tmp_path


@pytest.fixture
def drawings(tmp_path):
    """A data directory whose second domain is bright and gray."""
    root = paint_domains(tmp_path / "data", count=2)
    for index in range(2):
        paint(root / "trainB" / f"{index}.png", colour=(240, 240, 240), seed=index)
    return root


def test_teed_traces_the_outline_and_not_the_noise(square_photo, shared, monkeypatch):
    monkeypatch.setenv("UNPAIRED_WEIGHTS", str(shared / "weights"))
    drawing = load_first_drawing(build_parts(load_registry(), data=square_photo)).copy()
    assert drawing[205:385, 186:206].min(axis=1).max() < 30  # an unbroken left edge
    assert drawing[210:380, 210:380].min() == 255
    drawing[180:410, 180:410] = 255
    assert drawing.min() == 255


def test_contours_report_progress_and_are_cached(data, tmp_path, monkeypatch, capsys):
    torch.save(TEED().make().state_dict(), tmp_path / "teed.pth")
    (catalog := tmp_path / "c.yaml").write_text("weights: {teed: {file: teed.pth}}")
    monkeypatch.setenv("UNPAIRED_WEIGHTS", str(tmp_path))
    monkeypatch.setenv("UNPAIRED_CACHE", str(tmp_path / "cache"))
    parts = build_parts(load_registry(catalogues=[catalog]), data=data)
    assert [download.name for download in needs_of(parts)] == ["teed"]
    assert min(load_first_drawing(parts).shape[:2]) == 588
    stderr = capsys.readouterr().err
    assert "computed from the photos" in stderr
    assert "8/8" in stderr
    (tmp_path / "teed.pth").unlink()
    load_first_drawing(parts)
    assert "Computing" not in capsys.readouterr().err


def test_short_and_weak_edges_are_dropped():
    edges = np.full((9, 40), 0.44)
    edges[1, :30], edges[1, 3] = 0.7, 0.95
    edges[4, :30] = 0.7
    edges[7, :5] = 0.95
    assert select_strokes(edges).sum(axis=1).tolist() == [0, 30, 0, 0, 0, 0, 0, 0, 0]


def test_the_users_drawings_are_unchanged_and_need_no_download(drawings, data, registry):
    parts = build_parts(registry, data=drawings)
    assert (datasets(parts)[1].folders().train, needs_of(parts)) == (drawings / "trainB", [])
    parts = build_parts(registry, target=data / "trainB")
    assert datasets(parts)[1].folders().train == data / "trainB"


def test_the_dataset_drawings_keeps_its_released_pixels(square_photo, registry):
    settings = {"data.target": {"type": "drawings", "download": "landscape-photos"}}
    drawing = load_first_drawing(build_parts(registry, data=square_photo, settings=settings))
    assert drawing.mean() == pytest.approx(225.636, abs=0.01)


def test_skipping_unused_images_does_not_change_the_split(tmp_path):
    for index in range(400):
        Image.new("RGB", (8, 8), (index % 256, index // 256, 0)).save(tmp_path / f"{index}.png")
    data, splits, counts = Data(train_images=6, test_images=3, validation_images=2), [], []
    for limit in (None, data):
        directories = convert_images(Folders(tmp_path), "copies", lambda: np.copy, 8, limit)
        domain = Domain.split(directories, data)
        splits.append([[x.name for x in files] for files in (domain.train, domain.test)])
        counts.append(len(find_images(directories.train)))
    assert splits[0] == splits[1]
    assert counts == [400, 338]


@pytest.mark.parametrize(("reverse", "expected"), [(False, [True, None]), (True, [None, True])])
def test_line_art_is_set_on_the_generator_that_draws(drawings, tmp_path, reverse, expected):
    arguments = {"task": "sketch", "data": drawings, "settings": SKIP, "out": tmp_path / "run"}
    run = train("cyclegan", **arguments, reverse=reverse, steps=2, device="cpu")
    assert [part.options["line_art"] for part in run.recipe.generators.values()] == expected
    output = load(run, device="cpu").translate(images(), reverse)
    assert torch.equal(output[:, 0], output[:, 1])
    assert train("cyclegan", **arguments, reverse=reverse, steps=2, device="cpu") == run


@pytest.mark.parametrize("background", [(230, 220, 200), (120, 70, 30), (150, 190, 140)])
def test_line_art_starts_as_dark_lines_on_white_for_any_background(background):
    model = build_model("cyclegan", settings={**SKIP, "generators.G.line_art": True})
    painting = np.full((32, 32, 3), background, np.uint8)
    painting[:, 16] -= 25
    drawing = model.translate(painting)
    assert drawing[:, 16].max() < 30
    assert np.delete(drawing, 16, axis=1).min() >= 250


def test_a_model_file_without_the_line_art_key_stays_with_its_run(trained, tmp_path, monkeypatch):
    run = type(trained)(shutil.copytree(trained, tmp_path / "run"))
    released_recipe, record = run.recipe, run.record
    for name, part in released_recipe.generators.items():
        del part.options["line_art"], record["request"]["generators"][name]["line_art"]
    (run.path / "run.json").write_text(json.dumps(record))
    (run.path / "recipe.yaml").write_text(released_recipe.to_yaml())
    assert resume(run, steps=13, device="cpu").delivered.step == 13
    monkeypatch.setattr(
        "unpaired.experiments.candidates.recipe_of", lambda _: released_recipe.shareable()
    )
    assert candidates(run)[0].run == run
