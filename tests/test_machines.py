"""Tiny and huge folders, and what differs on other systems."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from unpaired import hardware, load, train
from unpaired.data import image_checker
from unpaired.files import write_text

from .faults import linux_only
from .helpers import TINY, images, logged, paint, paint_domains, sets


def test_three_images_a_domain_train_without_validation(tmp_path, capsys):
    data = paint_domains(tmp_path / "data", count=3)
    run = train(
        "cyclegan", data=data, settings=TINY | {"data.batch": 4}, steps=3, out=tmp_path / "r"
    )
    assert [len(side["train"]) for side in run.record["split"]] == [3, 3]
    assert "no validation" in capsys.readouterr().err
    assert load(run).translate(images()).isfinite().all()


def test_of_many_files_few_are_decoded_first_and_a_bad_one_is_skipped_later(
    tmp_path, monkeypatch, capsys
):
    data, decoded, read = paint_domains(tmp_path / "data", count=30), [], image_checker.read
    monkeypatch.setattr(image_checker, "MAX_DECODED_COUNT", 20)
    monkeypatch.setattr(image_checker, "SAMPLE_COUNT", 3)
    monkeypatch.setattr(
        image_checker, "read", lambda file, **how: decoded.append(file) or read(file, **how)
    )
    (data / "trainA" / "bad.png").write_text("no image")
    run = train(
        "cyclegan", data=data, settings=TINY | {"data.batch": 8}, steps=4, out=tmp_path / "r"
    )
    assert len(decoded) == 6 and len(logged(run.path)) == 4
    assert f"Skipping {data / 'trainA' / 'bad.png'}" in capsys.readouterr().err


def test_spaces_and_chinese_work_everywhere_and_no_file_relies_on_the_locale(tmp_path):
    root = tmp_path / "我的 山水"
    paint_domains(root / "数据 集", ("国 画", "照 片"))
    paint(root / "千里 江山.jpg")
    (root / "临时 文件").mkdir()
    strict = "-X", "warn_default_encoding", "-W", "always::EncodingWarning"
    environment = os.environ | {"TMPDIR": str(root / "临时 文件")}
    for command in (
        ["run", "cyclegan", "--data", "数据 集", "--steps=1", "--out", "第一 次", *sets(TINY)],
        ["resume", "第一 次", "--steps=2", "--devices=2", "--device=cpu", "--set=data.batch=2"],
        ["translate", "第一 次", "千里 江山.jpg", "--out", "结 果"],
    ):
        program = [sys.executable, *strict, "-m", "unpaired", *command]
        done = subprocess.run(
            program, cwd=root, env=environment, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stderr
        ours = str(Path(hardware.__file__).parent)
        assert not [x for x in done.stderr.splitlines() if "EncodingWarning" in x and ours in x]
    assert (root / "结 果" / "千里 江山.jpg").is_file()
    assert "国 画 → 照 片" in (root / "第一 次" / "report.html").read_text("utf-8")


def test_a_file_that_windows_holds_open_is_replaced_once_it_is_let_go(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(), PermissionError()], Path.replace

    def held(path, target):
        if refusals:
            raise refusals.pop()
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", held)
    write_text(tmp_path / "model", "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new"]


@linux_only
@pytest.mark.parametrize(("cuda", "cause"), [(None, "built without CUDA"), ("13.0", "driver")])
def test_an_idle_nvidia_card_is_pointed_out(cuda, cause, tmp_path, monkeypatch, capsys):
    (tool := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho NVIDIA GeForce RTX 4060")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    hardware._point_out_idle_gpu.cache_clear()
    hardware.pick_device("cpu")
    assert not capsys.readouterr().err
    hardware.pick_device()
    said = capsys.readouterr().err
    assert "RTX 4060 in this machine is idle" in said and cause in said
