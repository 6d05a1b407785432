"""No picture is in two splits, and distinct pictures are not taken for copies."""

import shutil
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from unpaired import UserError, load_registry
from unpaired.data import image_checker
from unpaired.data.batches import Batches
from unpaired.data.folders import Folders
from unpaired.data.record import record_of, recorded
from unpaired.data.split import Domain, check_domains_differ, split_both
from unpaired.experiments.candidates import candidates
from unpaired.experiments.exam import Given, exam_for
from unpaired.recipe.schema import Data

from .helpers import paint, paint_domains


def reencode(source, destination, quality=80):
    destination.parent.mkdir(parents=True, exist_ok=True)
    with Image.open(source) as image:
        image.save(destination, quality=quality)


def get_picture_ids(files):
    return {int(file.stem.removeprefix("copy")) for file in files}


@settings(max_examples=8)
@given(
    copy_names=st.lists(
        st.sampled_from(["{}.tif", "copy{}.png", "copy{}.jpg", "web/{}.webp"]),
        min_size=10,
        max_size=10,
    )
)
def test_copies_stay_on_one_side_of_the_split(tmp_path_factory, copy_names):
    root = tmp_path_factory.mktemp("copies")
    for index, name in enumerate(copy_names):
        reencode(paint(root / f"{index}.png", (96, 64), seed=index), root / name.format(index))
    domain = Domain.split(Folders(root), Data(test_images=3, validation_images=2))
    splits = list(map(get_picture_ids, (domain.train, domain.validation, domain.test)))
    assert list(map(len, splits)) == [5, 2, 3]
    assert not any(first & second for first, second in combinations(splits, 2))


def test_split_directories_lose_their_reencoded_copies(tmp_path):
    paint_domains(tmp_path, ("train", "unused"), 3)
    paint_domains(tmp_path, ("test", "unused"), 1, first=10)
    paint_domains(tmp_path, ("val", "unused"), 1, first=20)
    reencode(tmp_path / "train" / "0.png", tmp_path / "test" / "copy0.jpg")
    reencode(tmp_path / "test" / "10.png", tmp_path / "val" / "copy10.jpg")
    domain = Domain.split(Folders(*(tmp_path / x for x in ("train", "test", "val"))), Data())
    assert (get_picture_ids(domain.test), get_picture_ids(domain.validation)) == ({10}, {20})


@pytest.mark.parametrize("kind", ["blank", "sensor noise", "fixed camera", "moving object"])
def test_similar_images_are_not_copies(tmp_path, kind):
    random = np.random.default_rng(0)
    scene = np.asarray(Image.open(paint(tmp_path / ".scene.png", (64, 64))))
    for index in range(20):
        noise = random.integers(0, 3, scene.shape, np.uint8)
        pixels = {
            "blank": np.full_like(scene, 230 + index),
            "sensor noise": 250 + noise,
            "fixed camera": scene - noise,
            "moving object": scene.copy(),
        }[kind]
        if kind == "moving object":
            pixels[30:33, 3 * index : 3 * index + 3] = 255
        Image.fromarray(pixels).save(tmp_path / f"{index}.png")
    domain = Domain.split(Folders(tmp_path), Data(validation_images=2))
    assert (len(domain.train), len(domain.validation), len(domain.test)) == (16, 2, 2)


def test_copies_in_a_large_domain_are_skipped_when_loaded(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(image_checker, "MAX_DECODED_COUNT", 4)
    monkeypatch.setattr(image_checker, "SAMPLE_COUNT", 1)
    for index in range(6):
        reencode(paint(tmp_path / f"{index}.png", seed=index), tmp_path / f"copy{index}.jpg")
    data = Data(size=32, test_images=1)
    domain = recorded(Folders(tmp_path), record_of(Domain.split(Folders(tmp_path), data)))
    batches = Batches([domain] * 2, data, seed=0)
    for step in range(len(domain.train)):
        batches[step]
    assert get_picture_ids(batches._cache) == set(range(6)) - get_picture_ids(domain.test)
    assert capsys.readouterr().err.count("a copy of the held-out image") == 1


@pytest.mark.parametrize(
    ("suffix", "is_refused"), [(".png", True), (".bmp", True), (".jpg", False)]
)
def test_identical_domains_are_refused_but_degraded_pairs_are_not(tmp_path, suffix, is_refused):
    for index in range(3):
        source = paint(tmp_path / "A" / f"{index}.png", seed=index)
        reencode(source, tmp_path / "B" / f"{index}{suffix}", quality=30)
    domains = split_both([Folders(tmp_path / name) for name in "AB"], Data())
    if is_refused:
        with pytest.raises(UserError, match="hold the same pictures"):
            check_domains_differ(*domains)
    else:
        check_domains_differ(*domains)


def test_evaluation_leaves_out_reencoded_training_images(trained, data, tmp_path):
    paint_domains(tmp_path, "AB", 1, first=50)
    name = next(iter(trained.record["split"][0]["train"]))
    reencode(data / "trainA" / name, tmp_path / "A" / "copy.jpg")
    shutil.copy(data / "trainA" / name, tmp_path / "A" / "copy.png")
    images = Given(source=tmp_path / "A", target=tmp_path / "B")
    exam = exam_for(candidates(trained.path), images, False, None, load_registry())
    assert exam.inputs == [tmp_path / "A" / "50.png"]


@pytest.mark.parametrize(("name", "count"), [("mri2ct/trainB", 149), ("landscape/testA", 200)])
def test_real_slices_and_paintings_are_distinct(shared, name, count):
    domain = Domain.split(Folders(shared / "data" / name), Data(test_images=count // 2))
    assert len(domain.train) + len(domain.test) == count
