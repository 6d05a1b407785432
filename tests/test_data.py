import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from unpaired import UserError, train
from unpaired.data.batches import Batches
from unpaired.data.folders import Folders, find_domains, find_images
from unpaired.data.record import record_of, recorded
from unpaired.data.split import Domain
from unpaired.recipe.schema import Data

from .helpers import TINY, paint, paint_domains


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (("trainA", "trainB"), ("testA", "testB")),
        (("TRAINA", "Train_B"), ("testa", "test-b")),
        (("train/A", "train/B"), ("Test/a", "Test/b")),
        (("train/cats", "train/dogs"), ("test/cats", "test/dogs")),
        (("unzipped/trainA", "unzipped/trainB"), ("unzipped/testA", "unzipped/testB")),
        (("paintings", "Photos"), ()),
    ],
)
def test_the_layouts_that_people_use_are_understood(tmp_path, train, test):
    for folder in (*train, *test, "__MACOSX", ".git"):
        (tmp_path / folder).mkdir(parents=True)
    found = list(find_domains(tmp_path).values())
    assert [folders.train for folders in found] == [tmp_path / name for name in train]
    assert [f.test for f in found] == ([tmp_path / name for name in test] or [None, None])


@pytest.mark.parametrize("folders", [(), ("a", "b", "c"), ("trainA", "testA"), ("train", "test")])
def test_a_layout_that_is_not_two_domains_is_refused(tmp_path, folders):
    for folder in folders:
        (tmp_path / folder).mkdir()
    with pytest.raises(UserError, match="--source DIR --target DIR"):
        find_domains(tmp_path)


@pytest.mark.parametrize("folders", [("selfies", "cartoons"), ("me", "anime"), ("a", "b")])
def test_a_tasks_names_say_which_folder_is_the_source(tmp_path, folders):
    paint_domains(tmp_path, folders, 1)
    assert tuple(find_domains(tmp_path, ("selfie", "anime"))) == folders


def test_an_empty_test_folder_is_no_test_split(data, tmp_path):
    folders = Folders(data / "trainA", tmp_path)
    domain = Domain.split(folders, Data())
    assert (len(domain.train), len(domain.test)) == (7, 1)
    assert recorded(folders, record_of(domain)) == domain


def test_nested_images_are_found_and_litter_is_not(tmp_path):
    wanted = ["B.JPG", "a/deep/c.png", "山水.Jpeg"]
    for name in (*wanted, "._B.JPG", "__MACOSX/x.jpg", ".thumbnails/y.png"):
        paint(tmp_path / name)
    for name in (".DS_Store", "Thumbs.db", "notes.txt"):
        (tmp_path / name).write_text("x")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    (tmp_path / "twice").symlink_to(tmp_path / "a")
    assert find_images(tmp_path) == wanted


def test_unreadable_files_are_named_and_left_out(tmp_path, capsys):
    paint(tmp_path / "good.png")
    (tmp_path / "bad.png").write_text("not a picture")
    assert Domain.split(Folders(tmp_path), Data()).train == [tmp_path / "good.png"]
    assert "bad.png" in capsys.readouterr().err
    (tmp_path / "good.png").unlink()
    with pytest.raises(UserError, match="no readable image"):
        Domain.split(Folders(tmp_path), Data())


@pytest.mark.parametrize(
    ("count", "settings", "sizes"),
    [
        (3, {}, (3, 0)),
        (30, {}, (27, 3)),
        (30, {"train_images": 8, "test_images": 2}, (8, 2)),
        (30, {"train_images": 800, "test_images": 200}, (24, 6)),
        (30, {"test_images": 0}, (30, 0)),
    ],
)
def test_a_test_split_is_held_out_the_same_wherever_the_folder_is(tmp_path, count, settings, sizes):
    here = paint_domains(tmp_path, count=count) / "trainA"
    there = shutil.copytree(here, tmp_path / "moved")
    first, second = (Domain.split(Folders(folder), Data(**settings)) for folder in (here, there))
    assert (len(first.train), len(first.test)) == sizes
    assert not set(first.train) & set(first.test)
    assert record_of(first) == record_of(second)


def test_overlapping_domains_are_refused(data, tmp_path):
    with pytest.raises(UserError, match="overlap"):
        train("cyclegan", source=data, target=data / "trainB", settings=TINY, out=tmp_path)


@pytest.fixture(scope="module")
def domains(data):
    return [Domain.split(folders, Data()) for folders in find_domains(data).values()]


@given(seed=st.integers(0, 2**40), step=st.integers(0, 10**7), batch=st.integers(1, 3))
def test_a_batch_depends_on_the_seed_and_step_alone(domains, seed, step, batch):
    data = Data(size=32, zoom=1.25, batch=2 * batch)
    whole = Batches(domains, data, seed)[step]
    assert whole.shape == (2, 2 * batch, 32, 32, 3)
    uncached = Batches(domains, data.model_copy(update={"cache_mb": 0}), seed)
    assert np.array_equal(next(uncached.starting_at(step)), whole)
    assert np.array_equal(
        Batches(domains, data, seed, range(batch, 2 * batch))[step], whole[:, batch:]
    )
    assert not np.array_equal(Batches(domains, data, seed + 1)[step], whole)


def test_an_epoch_sees_every_image_once_and_the_cache_keeps_to_its_budget(tmp_path):
    files = [tmp_path / f"{level}.png" for level in range(9)]
    for level, file in enumerate(files):
        Image.new("L", (300, 200), level).save(file)
    batches = Batches([Domain(Folders(tmp_path), files, [])] * 2, Data(size=256, cache_mb=1), 0)
    assert sorted(batches[step][0].min() for step in range(9)) == list(range(9))
    assert 0 < sum(image.nbytes for image in batches._cache.values()) <= 2**20


def test_crops_keep_a_circle_round(tmp_path):
    image = Image.new("L", (900, 300))
    for left in range(0, 900, 100):
        ImageDraw.Draw(image).ellipse((left + 20, 120, left + 80, 180), 255)
    image.save(tmp_path / "wide.png")
    domain = Domain(Folders(tmp_path), [tmp_path / "wide.png"], [])
    crop = Batches([domain] * 2, Data(size=100), 0)[0][0, 0, ..., 0] > 127
    widest = max(map(len, "".join(map(str, crop[50].astype(int))).split("0")))
    assert widest == pytest.approx(crop.any(axis=1).sum(), abs=1)


def test_a_file_that_goes_bad_during_a_run_is_named_and_skipped(tmp_path, capsys):
    files = [paint(tmp_path / f"{number}.png") for number in range(2)]
    batches = Batches([Domain(Folders(tmp_path), files, [])] * 2, Data(size=32, batch=4), 0)
    files[0].write_text("spoilt")
    assert batches[0].shape == (2, 4, 32, 32, 3)
    assert capsys.readouterr().err.count("0.png") == 1
