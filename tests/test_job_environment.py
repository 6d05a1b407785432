import pytest

from unpaired.job_environment import JobEnvironment, read_job_environment
from unpaired.messages import mute_notes, say
from unpaired.training.replicas import joined

from .helpers import cli

COMPLETE_JOB = {"RANK": "1", "LOCAL_RANK": "1", "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1"}


@pytest.fixture
def set_environment(monkeypatch):
    return lambda variables: [monkeypatch.setenv(*item) for item in variables.items()]


@pytest.mark.parametrize(
    "variables",
    [
        {"RANK": "1"},
        {"LOCAL_RANK": "x"},
        {"WORLD_SIZE": "2"},
        {"RANK": "1", "WORLD_SIZE": "2"},
        COMPLETE_JOB | {"RANK": "captain"},
        COMPLETE_JOB | {"WORLD_SIZE": "1"},
    ],
)
def test_incomplete_variables_give_a_single_process(variables, set_environment, capsys):
    set_environment(variables)
    assert read_job_environment() == JobEnvironment(rank=0, local_rank=0, world_size=1)
    with joined("cpu") as (replicas, _):
        say("note")
    assert (replicas.count, capsys.readouterr().err) == (1, "note\n")


@pytest.mark.parametrize("variables", [{"RANK": "1"}, COMPLETE_JOB])
def test_translate_reports_errors_on_any_rank(
    variables, set_environment, trained, tmp_path, capsys
):
    set_environment(variables)
    (tmp_path / "a.png").write_text("text")
    result = cli(capsys, "translate", trained.path, tmp_path / "a.png", "--out", tmp_path / "out")
    assert result.status == 1 and "a.png: damaged" in result.err


def test_notes_resume_after_muting(capsys):
    with mute_notes(True):
        say("muted")
    say("printed")
    assert capsys.readouterr().err == "printed\n"
