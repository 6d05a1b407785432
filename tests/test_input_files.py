"""Which files `translate` takes from its arguments, and what it reports about the rest."""

import pytest

from .faults import Child, linux_only, offline_and_unprivileged
from .helpers import cli, paint


@pytest.fixture
def dataset_directory(tmp_path):
    for name in ("images/a.jpg", "images/b.png", "images/b_mask.png", "masks/a.png"):
        paint(tmp_path / "data" / name)
    (tmp_path / "data" / "labels").mkdir()
    (tmp_path / "data" / "labels" / "a.txt").write_text("0 0.5 0.5 0.1 0.1")
    return tmp_path / "data"


@pytest.mark.parametrize(
    ("pattern", "expected_names", "last_line"),
    [
        ("../data", ["images/a.jpg", "images/b.png"], "Ignored 3 annotation files."),
        ("*", ["images/a.jpg", "images/b.png"], "Ignored 3 annotation files."),
        ("images/*", ["a.jpg", "b.png"], "Ignored 1 annotation file."),
        ("masks", ["a.png"], "Translated 1 of 1"),
    ],
)
def test_annotations_beside_images_are_not_translated(
    trained, dataset_directory, tmp_path, capsys, pattern, expected_names, last_line
):
    inputs = sorted(dataset_directory.glob(pattern))
    result = cli(capsys, "translate", trained.path, *inputs, "--out", tmp_path / "out")
    assert result.status == 0 and result.err.splitlines()[-1].startswith(last_line)
    assert sorted((tmp_path / "out").rglob("[!.]*.*")) == [
        tmp_path / "out" / name for name in expected_names
    ]


def test_ignored_files_are_counted_by_kind(trained, tmp_path, capsys):
    (tmp_path / "in" / "sub").mkdir(parents=True)
    for name in ("a.pdf", "b.pdf", "c.NEF", "sub/d.avi"):
        (tmp_path / "in" / name).touch()
    command = "translate", trained.path, tmp_path / "in", "--out", tmp_path / "out"
    for expected_status in (2, 0):
        result = cli(capsys, *command)
        assert result.status == expected_status
        assert "2 PDF files, 1 camera raw file, 1 video file" in result.err.splitlines()[-1]
        paint(tmp_path / "in" / "e.png")


@linux_only
def test_an_unreadable_directory_is_named_and_the_batch_continues(trained, tmp_path):
    for name in ("a/1.png", "locked/2.png", "z/3.png"):
        paint(tmp_path / "in" / name)
    (tmp_path / "in" / "locked").chmod(0)
    arguments = trained.path, tmp_path / "in", "--out", tmp_path / "out"
    child = Child("translate", *arguments, before=offline_and_unprivileged)
    exit_status = child.status()
    (tmp_path / "in" / "locked").chmod(0o700)
    assert exit_status == 1 and f"Failed {tmp_path / 'in' / 'locked'}: cannot list" in child.said
    assert sorted(path.name for path in (tmp_path / "out").rglob("*.png")) == ["1.png", "3.png"]
