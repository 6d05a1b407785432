"""The rule that a command replaces only its own unchanged outputs."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unpaired.manifest import MANIFEST_NAME
from unpaired.output_files import OutputConflictError, OutputFiles


def write_output(path, text, **options):
    outputs = OutputFiles([path], **options)
    outputs.check_conflicts()
    outputs.write_text(path, text)


@given(actions=st.lists(st.sampled_from(["write", "overwrite", "edit", "delete", "move", "copy"])))
def test_only_unchanged_outputs_are_replaced_after_any_history(tmp_path_factory, actions):
    root = tmp_path_factory.mktemp("history")
    path, user_text = root / "start" / "a.txt", None
    path.parent.mkdir()
    for index, action in enumerate([*actions, "write"]):
        if action == "edit":
            path.write_text(user_text := f"user {index}")
        elif action == "delete":
            path.unlink(missing_ok=True)
            user_text = None
        elif action in ("move", "copy"):
            transfer = shutil.move if action == "move" else shutil.copytree
            path = Path(transfer(path.parent, root / str(index))) / path.name
        elif action == "write" and user_text:
            with pytest.raises(OutputConflictError, match=r"a\.txt.*--overwrite"):
                write_output(path, "output")
            assert path.read_text() == user_text
        else:
            write_output(path, f"output {index}", overwrite=action == "overwrite")
            assert path.read_text() == f"output {index}"
            user_text = None


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_write_interrupted_at_the_rename_is_repeatable(tmp_path, monkeypatch, is_renamed):
    def interrupt_rename(temporary_path, path):
        if is_renamed:
            temporary_path.replace(path)
        raise KeyboardInterrupt

    write_output(path := tmp_path / "a.txt", "first")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("unpaired.files._replace", interrupt_rename)
        with OutputFiles([path]).stage_file(path) as temporary_path:
            temporary_path.write_text("second")
    assert path.read_text() == ("second" if is_renamed else "first")
    write_output(path, "third")
    assert path.read_text() == "third"


def test_a_truncated_manifest_line_does_not_affect_other_entries(tmp_path):
    write_output(tmp_path / "a.txt", "first")
    manifest_path = tmp_path / MANIFEST_NAME
    manifest_path.write_bytes(manifest_path.read_bytes() + manifest_path.read_bytes()[:40])
    for name in ("b.txt", "a.txt", "b.txt"):
        write_output(tmp_path / name, "second")
    assert manifest_path.read_bytes().count(b"\n") == 3  # an identical output adds no line


def test_two_commands_share_a_directory(tmp_path):
    paths = [tmp_path / name for name in ("a.txt", "b.txt", "shared.txt")]
    first, second = OutputFiles(paths), OutputFiles(paths)
    for outputs, index, text in [
        (first, 0, "1"),
        (second, 2, "2"),
        (first, 2, "3"),
        (second, 1, "4"),
    ]:
        outputs.write_text(paths[index], text)
    OutputFiles(paths).check_conflicts()
    assert [path.read_text() for path in paths] == ["1", "4", "3"]


def test_a_file_saved_during_the_work_is_kept(tmp_path):
    outputs = OutputFiles([path := tmp_path / "a.txt"])
    outputs.check_conflicts()
    path.write_text("user")
    with pytest.raises(OutputConflictError, match="--overwrite"):
        outputs.write_text(path, "output")
    assert path.read_text() == "user"
    assert not list(tmp_path.glob(".partial-*"))


def test_renamed_and_read_only_outputs_belong_to_the_user(tmp_path):
    write_output(tmp_path / "a.txt", "output")
    shutil.copy(tmp_path / "a.txt", tmp_path / "b.txt")
    (tmp_path / "a.txt").chmod(0o444)
    for name, reason in [("a.txt", "read-only"), ("b.txt", "not recorded")]:
        with pytest.raises(OutputConflictError, match=reason):
            write_output(tmp_path / name, "new")


def test_an_output_is_recognized_under_another_case_and_unicode_form(tmp_path):
    write_output(tmp_path / "CAF\u00c9.txt", "first")
    path = (tmp_path / "CAF\u00c9.txt").rename(tmp_path / "cafe\u0301.txt")
    write_output(path, "second")
    assert path.read_text() == "second"


@pytest.mark.parametrize("target_name", ["target.txt", "missing.txt"])
def test_links_are_never_written_through(tmp_path, target_name):
    (tmp_path / "target.txt").write_text("user")
    (path := tmp_path / "a.txt").symlink_to(target_name)
    (tmp_path / MANIFEST_NAME).symlink_to(target_name)
    with pytest.raises(OutputConflictError, match="symbolic link"):
        write_output(path, "output")
    write_output(path, "output", overwrite=True)
    write_output(path, "again")
    assert (path.read_text(), (tmp_path / "target.txt").read_text()) == ("again", "user")
    assert not (tmp_path / "missing.txt").exists()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["input.txt"], "among the inputs"),
        (["symbolic.txt"], "among the inputs"),
        (["hard.txt"], "among the inputs"),
        (["directory"], "is a directory"),
        (["input.txt/a/b.txt"], "is not a directory"),
        (["directory/a.txt", "alias/a.txt"], "are one file"),
    ],
)
def test_conflicts_that_overwrite_does_not_resolve(tmp_path, names, message):
    (input_path := tmp_path / "input.txt").write_text("input")
    (tmp_path / "symbolic.txt").symlink_to(input_path)
    (tmp_path / "hard.txt").hardlink_to(input_path)
    (tmp_path / "directory").mkdir()
    (tmp_path / "alias").symlink_to("directory")
    outputs = OutputFiles([tmp_path / x for x in names], inputs=[input_path], overwrite=True)
    with pytest.raises(OutputConflictError, match=message):
        outputs.check_conflicts()


def test_many_conflicts_are_counted(tmp_path):
    paths = [tmp_path / f"{index}.txt" for index in range(12)]
    for path in paths:
        path.touch()
    with pytest.raises(OutputConflictError, match=r"(?s)4\.txt.*files is 7.*--overwrite"):
        OutputFiles(paths).check_conflicts()
