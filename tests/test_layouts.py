"""Directory layouts: which files train, validate, test and are scored."""

import json
import shutil

import pytest

from unpaired import UserError
from unpaired.data.folders import Folders, find_domains
from unpaired.data.record import record_of, recorded
from unpaired.data.split import Domain, split_both
from unpaired.data.split_names import group_by_split
from unpaired.recipe.schema import Data
from unpaired.training.run import Run

from .helpers import TINY, cli, paint, paint_domains, sets


def run_command(capsys, output_directory, *flags):
    options = "--steps=1", "--device=cpu", "--out", output_directory, *sets(TINY)
    return cli(capsys, "run", "cyclegan", *options, *flags)


@pytest.mark.parametrize(
    ("train", "validation", "test"),
    [
        ("train/1.png", "val/1.png", "Test/1.png"),
        ("images/training/1.png", "images/valid/1.png", "images/testing/1.png"),
        ("train2017/1.png", "val2017/1.png", "test2017/1.png"),
        ("cats_train/1.png", "", "cats_test/x/1.png"),
        ("1.png", "validation/1.png", "test_set/1.png"),
        ("imagesTr/1.png", "", "imagesTs/1.png"),
        ("train/1.png", "dev/1.png eval/1.png", "holdout/1.png test1/1.png"),
        ("trainval/1.png", "", "test/1.png"),
        ("dev/1.png eval/1.png test1/1.png", "", ""),
        ("car/1.png train/1.png vale/1.png", "", ""),
        ("contest/1.png invalid/1.png test_tubes/1.png valid/1.png", "", ""),
    ],
)
def test_subdirectories_named_for_a_split_are_that_split(train, validation, test):
    expected = {"train": train.split(), "validation": validation.split(), "test": test.split()}
    assert group_by_split(f"{train} {validation} {test}".split()) == expected


@pytest.mark.parametrize("use_data_flag", [True, False])
def test_run_trains_only_on_the_frames_of_the_train_subdirectory(tmp_path, capsys, use_data_flag):
    data = paint_domains(tmp_path / "data", ("A/train/images", "B/train/images"), 3)
    paint_domains(data, ("A/train/masks", "B/train/masks"), 3, first=10)
    paint_domains(data, ("A/test/images", "B/test/images"), 2, first=20)
    flags = ("--data", data) if use_data_flag else ("--source", data / "A", "--target", data / "B")
    result = run_command(capsys, tmp_path / "run", *flags)
    assert result.status == 0 and "3 annotation files" in result.err
    for split in Run(tmp_path / "run").record["split"]:
        assert sorted(split["train"]) == [f"train/images/{index}.png" for index in range(3)]
        assert sorted(split["test"]) == ["test/images/20.png", "test/images/21.png"]


def test_domain_with_only_a_test_subdirectory_is_refused(tmp_path):
    paint(tmp_path / "test" / "1.png")
    with pytest.raises(UserError, match="only test and validation images"):
        Domain.split(Folders(tmp_path), Data())


@pytest.mark.parametrize(
    "pattern", ["{split}{domain}", "{split}/{domain}", "{domain}/{split}", "{domain}x_{split}"]
)
def test_validation_directories_are_used_and_recorded(tmp_path, pattern):
    for first, split in ((0, "train"), (10, "val"), (20, "test")):
        paint_domains(tmp_path, [pattern.format(split=split, domain=x) for x in "AB"], 3, first)
    folders = list(find_domains(tmp_path).values())
    for directories, domain in zip(folders, split_both(folders, Data()), strict=True):
        splits = domain.train, domain.validation, domain.test
        indices = [sorted(int(file.stem) for file in files) for files in splits]
        assert indices == [[0, 1, 2], [10, 11, 12], [20, 21, 22]]
        assert recorded(directories, record_of(domain)) == domain


def test_validation_directory_of_one_domain_is_never_trained_on(tmp_path):
    paint(paint_domains(tmp_path, count=3) / "valA" / "x.png")
    source, _ = split_both(list(find_domains(tmp_path).values()), Data())
    assert (len(source.train), source.validation) == (3, [])


def test_extra_domains_are_named_and_a_new_validation_directory_keeps_the_run(tmp_path, capsys):
    data = paint_domains(paint_domains(tmp_path / "data", count=3), ("trainC", "trainD"), 1)
    result = run_command(capsys, tmp_path / "run", "--data", data)
    assert f"Not used: {data / 'trainC'}, {data / 'trainD'}." in result.err
    paint_domains(data, ("valA", "valB"), 2, first=10)
    assert "is finished" in run_command(capsys, tmp_path / "run", "--data", data).err


def test_splits_are_not_domains_unless_a_run_recorded_them(tmp_path, capsys):
    data = paint_domains(tmp_path / "data", ("testing", "training"), 3)
    result = run_command(capsys, tmp_path / "run", "--data", data)
    assert result.status == 2 and "testing and training are splits of one dataset" in result.err
    run_command(
        capsys, tmp_path / "run", "--source", data / "testing", "--target", data / "training"
    )
    assert "is finished" in run_command(capsys, tmp_path / "run", "--data", data).err


def test_equally_named_directories_are_named_after_their_parents(tmp_path, capsys):
    data = paint_domains(tmp_path / "data", ("day/train", "night/train"), 3)
    flags = "--source", data / "day/train", "--target", data / "night/train"
    run_command(capsys, tmp_path / "run", *flags)
    assert Run(tmp_path / "run").recipe.data.names == ("day", "night")
    run_command(capsys, tmp_path / "old", *flags, "--set=data.names=[train, train]")
    assert "is finished" in run_command(capsys, tmp_path / "old", *flags).err


@pytest.mark.parametrize("names", [("cars", "trains"), ("images", "labels"), ("test_x", "train_y")])
def test_domains_may_be_named_like_splits_or_annotations(tmp_path, names):
    folders = list(find_domains(paint_domains(tmp_path, names, 3)).values())
    assert [len(domain.train) for domain in split_both(folders, Data())] == [3, 3]


@pytest.mark.parametrize("pattern", ["images/{name}_{role}.png", "images/{role}/{name}.png"])
def test_score_uses_only_the_translations_in_a_results_directory(tmp_path, capsys, pattern):
    results = tmp_path / "results"
    for name in range(3):
        source = paint(tmp_path / "testA" / f"{name}.png", seed=name)
        for role in ("real_A", "real_B", "rec_A", "fake_A", "fake_B"):
            path = paint(results / pattern.format(name=name, role=role), seed=name + 10)
            if role in ("real_A", "fake_B"):
                shutil.copy(source, path)
    (results / "index.html").touch()
    for sources in (results, tmp_path / "testA"):
        flags = "--sources", sources, "--metric=psnr", "--json"
        result = cli(capsys, "score", results, results, *flags)
        assert "its 3 fake_B images" in result.err and "1 other file" in result.err
        assert json.loads(result.out)["translated"]["psnr"]["value"] == 100
    result = cli(capsys, "score", results, tmp_path / "testA")
    assert result.status == 2 and "named for domain A" in result.err
    shutil.copytree(results / "images", results / "epoch_100")
    result = cli(capsys, "score", results, results, "--metric=psnr")
    assert result.status == 2 and "several sets of results" in result.err


def test_evaluate_uses_the_test_subdirectories_and_reports_skipped_files(trained, tmp_path, capsys):
    paint_domains(tmp_path, ("A/train", "B/train"), 3, first=50)
    paint_domains(tmp_path, ("A/test", "B/test"), 2, first=60)
    (tmp_path / "A" / "test" / "scan.pdf").touch()
    flags = "--source", tmp_path / "A", "--target", tmp_path / "B", "--metric=psnr", "--json"
    result = cli(capsys, "evaluate", trained.path, *flags)
    assert "1 PDF file" in result.err
    assert json.loads(result.out)["translated"]["psnr"]["images"] == 2
