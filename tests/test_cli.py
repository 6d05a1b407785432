import json
import subprocess
import sys

import pytest
import yaml

from .helpers import cli


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["list"]])
def test_help_and_list_do_not_import_torch(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "unpaired", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numpy"}


def test_list_as_json(capsys):
    listing = json.loads(cli(capsys, "list", "--json").out)
    assert {"dlpgan", "cyclegan", "asymmetrygan"} <= {entry["name"] for entry in listing["recipes"]}
    assert all(entry["summary"] for entries in listing.values() for entry in entries)
    assert list(json.loads(cli(capsys, "list", "tasks", "--json").out)) == ["tasks"]


def test_show_prints_a_recipe_with_every_option(capsys):
    shown = cli(capsys, "show", "dlpgan", "--set", "losses.semantic.mu=5").out
    recipe = yaml.safe_load(shown)
    assert recipe["losses"]["semantic"]["mu"] == 5
    assert {"layout", "width", "depth", "fusion"} <= recipe["generators"]["G"].keys()
    assert "Equation 8" in shown


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run cyclegan", "--task NAME"),
        ("run cyclegan --data nowhere", "nowhere does not exist"),
        ("run cyclegan --task demo --device tpu", "no device 'tpu'"),
        ("run cyclegan --task demo --steps 0", "train.steps"),
        ("run cyclegan --task demo --devices 0 --dry-run", "--devices"),
        ("run dlpgan --task demo --set losses.semantic.edges=sobol", "Did you mean 'sobel'"),
        ("run cyclegan --task demo --set discriminators.X.layers=8", "data.size"),
        ("fetch cyclegan --task selfie2anime", "no direct download"),
        ("resume nowhere", "not a run folder"),
        ("translate nowhere a.png --out b", "no model at nowhere"),
        ("list generater", "Did you mean 'generators'"),
        ("list --plugin nowhere.py", "not a Python file"),
        ("show nowhere.yaml", "Cannot read nowhere.yaml"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(command, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(capsys, *command.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert list(tmp_path.iterdir()) == []
