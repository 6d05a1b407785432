"""`--overwrite` and `--skip-existing` in the commands that write to a path the user names."""

import os
import re
import shutil

import pytest
import torch

from unpaired import Study, UserError, import_model, load, study, translate_files
from unpaired.manifest import MANIFEST_NAME

from . import foreign
from .helpers import TINY, cli, narrow_model, paint, sets


def list_contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("translate", "a.png"),
        ("import", "a.safetensors"),
        ("export", "a.onnx"),
        ("compare", "comparison-pictures/1.jpg"),
        ("ablate", "comparison.csv"),
        ("study", "votes.csv"),
    ],
)
def test_a_command_replaces_only_its_own_output(command, name, rivals, tested, tmp_path, capsys):
    output_directory = tmp_path / "out"
    path = output_directory / name
    if command == "import":
        torch.save(foreign.resnet(1).state_dict(), tmp_path / "G.pth")
    training = "--data", tested, "--steps=1", "--vary=train.average=0.5,0.9", *sets(TINY)
    arguments = {
        "translate": [rivals[0].path, paint(tmp_path / "a.png")],
        "import": [tmp_path / "G.pth"],
        "export": [rivals[0].path],
        "compare": [rivals[0].path, "--metric=psnr"],
        "ablate": ["cyclegan", *training, "--metric=psnr"],
        "study": [rivals[0].path, rivals[1].path, "--results"],
    }[command]
    arguments += ["--out", path if command in ("import", "export") else output_directory]
    path.parent.mkdir(parents=True)
    path.write_bytes(b"user")

    result = cli(capsys, command, *arguments)
    assert result.status == 2 and str(path) in result.err and "--overwrite" in result.err
    assert list_contents(output_directory) == {path: b"user"}
    for flags in (["--overwrite"], []):
        result = cli(capsys, command, *arguments, *flags)
        assert result.status == 0, result.err
    assert path.read_bytes() != b"user"
    path.write_bytes(path.read_bytes() + b"edited")
    assert cli(capsys, command, *arguments).status == 2
    assert path.read_bytes().endswith(b"edited")


def test_new_plugin_writes_into_a_non_empty_directory_with_overwrite(tmp_path, capsys):
    for name in ("README.md", "notes.txt"):
        (tmp_path / name).write_text("user")
    assert "--overwrite" in cli(capsys, "new-plugin", "my-gan", "--out", tmp_path).err
    assert cli(capsys, "new-plugin", "my-gan", "--out", tmp_path, "--overwrite").status == 0
    assert "my-gan" in (tmp_path / "README.md").read_text()
    assert (tmp_path / "notes.txt").read_text() == "user"


def test_import_never_replaces_its_input(tmp_path):
    (path := tmp_path / "G.safetensors").write_bytes(b"input")
    with pytest.raises(UserError, match="among the inputs"):
        import_model(path, path, overwrite=True)


def test_skip_existing_follows_the_content_not_the_time_or_the_path(trained, tmp_path, capsys):
    inputs = tmp_path / "private"
    paths = [paint(inputs / name) for name in ("same.png", "sub/same.png", "changed.png")]
    assert cli(capsys, "translate", trained.path, inputs, "--out", inputs / "out").status == 0
    assert re.fullmatch(r"([0-9a-f ]{65}\n){2}", (inputs / "out" / MANIFEST_NAME).read_text())
    os.utime(paint(paths[2], seed=1), (0, 0))
    paths[0].touch()
    paint(inputs / "new.png")
    inputs = inputs.rename(tmp_path / "moved")
    model_path = shutil.copy(trained.model, tmp_path / "copy.safetensors")
    flags = "--out", inputs / "out", "--skip-existing", "--scale=trained"
    result = cli(capsys, "translate", model_path, inputs, *flags)
    assert result.out.split() == [str(inputs / "out" / x) for x in ("changed.png", "new.png")]
    assert result.status == 0 and "Skipped 2" in result.err


def test_skip_existing_distinguishes_options(trained, tmp_path):
    source, style_path = paint(tmp_path / "a.png"), paint(tmp_path / "style.png")
    two_way_model, styled_model = load(trained.path, device="cpu"), narrow_model("munit")

    def assert_translated_once(model, **options):
        for expected in ([source], []):
            result = translate_files(model, source, tmp_path / "out", skip_existing=True, **options)
            assert (list(result.written), result.failed) == (expected, {}), options

    for options in ({"reverse": True}, {"scale": "native"}, {"tile": 32}, {"format": "jpg"}):
        translate_files(two_way_model, source, tmp_path / "out")
        assert_translated_once(two_way_model, **options)
    for options in ({}, {"seed": 1}, {"style": style_path}):
        assert_translated_once(styled_model, **options)
    assert_translated_once(styled_model, style=paint(style_path, colour=(0, 200, 0)))
    assert_translated_once(two_way_model)
    next(two_way_model.generator().parameters()).data += 0.1
    assert_translated_once(two_way_model)


def test_skip_existing_reports_an_edited_output(tmp_path):
    arguments = narrow_model("resnet"), paint(tmp_path / "a.png"), tmp_path / "out"
    translate_files(*arguments)
    paint(tmp_path / "out" / "a.png", seed=1)
    with pytest.raises(UserError, match="--overwrite"):
        translate_files(*arguments, skip_existing=True)
    assert len(translate_files(*arguments, skip_existing=True, overwrite=True).written) == 1


def test_a_file_saved_during_a_batch_fails_one_input(tmp_path):
    model, sources = narrow_model("resnet"), [paint(tmp_path / x) for x in ("a.png", "b.png")]
    user_path = tmp_path / "out" / "b.png"

    def save_user_file(*_):
        user_path.write_bytes(b"user")

    model.generator().register_forward_hook(save_user_file)
    result = translate_files(model, sources, tmp_path / "out")
    assert list(result.written) == sources[:1] and "--overwrite" in result.failed[sources[1]]
    assert user_path.read_bytes() == b"user"


@pytest.mark.parametrize("counted_votes", [0, 2, 3])
def test_a_study_without_a_manifest_recognizes_its_results(rivals, tmp_path, counted_votes):
    opened = study(rivals, tmp_path, sets=2, device="cpu")
    token = opened.store.join("=name")
    for position in range(counted_votes):
        opened.store.vote(token, position, 0)
    opened.results()
    (tmp_path / MANIFEST_NAME).unlink()
    for position in range(3):
        opened.store.vote(token, position, 0)
    opened.store.comment(token, "two\r\nlines")
    for _ in range(2):
        Study(tmp_path).results()
        (tmp_path / MANIFEST_NAME).unlink()
    assert (tmp_path / "votes.csv").read_text("utf-8").count("'=name") == 3
    (tmp_path / "results.csv").write_text("user")
    with pytest.raises(UserError, match=r"results\.csv.*--overwrite"):
        Study(tmp_path).results()
