import errno
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unpaired.data.directory_scan import scan_directory

from .helpers import TINY, cli, paint_domains, sets


def create_files(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def test_skipped_files_are_counted_by_kind(tmp_path, capsys):
    names = "a.jpg a.xml b.CR2 c.nef d.pdf sub/e.avi notes.md Thumbs.db .hidden.png"
    scan = scan_directory(create_files(tmp_path, names.split()))
    assert scan.images == ["a.jpg"]
    scan.report_skipped()
    assert capsys.readouterr().err == (
        f"Skipped in {tmp_path}: 2 camera raw files, 1 PDF file, 1 video file, "
        "1 annotation file (such as a.xml), 1 other file.\n"
    )


def test_unreadable_directory_is_reported_and_the_scan_continues(tmp_path, monkeypatch, capsys):
    create_files(tmp_path, ["a/1.png", "locked/2.png", "z/3.png"])
    scandir = os.scandir

    def deny_access(path):
        if Path(path).name == "locked":
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", deny_access)
    scan = scan_directory(tmp_path)
    assert scan.images == ["a/1.png", "z/3.png"]
    scan.report_skipped()
    assert f"{tmp_path / 'locked'}: Permission denied" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("images", "annotations"),
    [
        ("images/1.jpg", "labels/1.txt masks/1.png"),
        ("images/train/1.jpg", "masks/train/other.jpg"),
        ("train/frames/1.png", "train/seg_maps/1.png"),
        ("JPEGImages/1.jpg", "Annotations/1.xml SegmentationClass/1.png"),
        ("leftImg8bit/ulm/1_leftImg8bit.png", "gtFine/ulm/1_gtFine_color.png"),
        ("1.jpg 2.jpg", "masks/1.png masks/2_mask.png"),
        ("day/1.jpg", "day_labels/1.png"),
        ("1.jpg 2_mask.png", "1.json 1_mask.png"),
        ("images/1.jpg", "depth/1.png instances/1.png semantic/1.png"),
        ("images/1.jpg", "binary_masks/other.png train_masks/1.jpg"),
        # A domain of label maps, and categories that are named like annotations:
        ("labels/1.png masks/1.png", ""),
        ("ulm/1_gtFine_color.png ulm/2_gtFine_color.png", ""),
        ("hats/1.jpg masks/1.jpg", ""),
        ("bottles/a.png labels/b.png", ""),
        ("Ann-Arbor/a.jpg Ford-GT/b.jpg images/1.jpg", ""),
        ("hat/1.png no_mask/1.png with_mask/1.png", ""),
        ("damask/1.png images/1.png", ""),
    ],
)
def test_annotations_are_excluded_only_beside_their_images(tmp_path, images, annotations):
    scan = scan_directory(create_files(tmp_path, f"{images} {annotations}".split()))
    assert (scan.images, scan.annotations) == (images.split(), annotations.split())


def test_captioned_photo_is_not_an_annotation(tmp_path):
    names = ["1 Ann and Bob.jpg", "1.jpg"]
    assert scan_directory(create_files(tmp_path, names)).images == names


DIRECTORIES = st.lists(st.sampled_from(["images/", "masks/", "x/"]), max_size=3).map("".join)
FILES = st.sampled_from(["1.png", "1.jpg", "1_mask.png", "1.txt", "2.pdf", "3.mp4", "README"])


@given(names=st.sets(st.tuples(DIRECTORIES, FILES).map("".join)))
def test_each_file_is_listed_exactly_once(tmp_path_factory, names):
    scan = scan_directory(create_files(tmp_path_factory.mktemp("scan"), names))
    listed = scan.images + scan.unsupported + scan.videos + scan.annotations + scan.other
    assert sorted(listed) == sorted(names)
    assert bool(scan.images) == any(name.endswith((".png", ".jpg")) for name in names)


def test_run_ends_with_the_skipped_file_counts(tmp_path, capsys):
    data = paint_domains(tmp_path / "data", count=2)
    (data / "trainA" / "scan.pdf").touch()
    flags = "--data", data, "--steps=1", "--out", tmp_path / "run", *sets(TINY)
    result = cli(capsys, "run", "cyclegan", *flags)
    assert result.err.splitlines()[-1] == f"Skipped in {data / 'trainA'}: 1 PDF file."
