"""The examples in the docs work as written."""

import re
import runpy
import shlex
from functools import partial
from pathlib import Path

import pytest

from unpaired import load_registry, train
from unpaired.experiments.variants import plan
from unpaired.recipe.schema import Adam, Data, Train
from unpaired.training.request import Request

from .helpers import TINY, cli, logged, sets

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def tutorial(tmp_path, monkeypatch):
    """A folder with the tutorial's files."""
    monkeypatch.chdir(tmp_path)
    for code in blocks("tutorial.md", "python") + blocks("tutorial.md", "yaml"):
        Path(code.splitlines()[0].removeprefix("# ")).write_text(code, "utf-8")


@pytest.mark.parametrize("term", ["smooth", "colour"])
def test_the_tutorials_commands_train(term, tutorial, data, catalogue, capsys):
    (command,) = (block for block in blocks("tutorial.md", "sh") if f"{term}.py" in block)
    shorter = ["--data", data, "--steps=2", "--set=data.size=48", "--registry", catalogue]
    result = cli(capsys, *shlex.split(command)[1:], *shorter)
    assert result.status == 0, result.err
    assert logged(Path(result.out.strip()))[-1][term] > 0


def test_the_tutorials_notebook_trains(tutorial, data, catalogue, monkeypatch):
    monkeypatch.setattr("unpaired.load_registry", partial(load_registry, catalogues=[catalogue]))
    monkeypatch.setattr("unpaired.train", partial(train, data=data, steps=1))
    assert logged(runpy.run_path("notebook.py")["run"].path)[-1]["smooth"] > 0


def test_every_link_leads_somewhere():
    for page in (DOCS.with_name("README.md"), *DOCS.glob("*.md")):
        for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in titles]
                assert anchor in slugs, (page, file, anchor)


def test_the_example_metric_and_logger_work(data, tmp_path, capsys):
    (code,) = (block for block in blocks("plugins.md", "python") if "# watch.py" in block)
    (tmp_path / "watch.py").write_text(code)
    run, plugin = tmp_path / "run", f"--plugin={tmp_path / 'watch.py'}"
    flags = "--data", data, "--steps=1", "--out", run, "--log=printer", *sets(TINY)
    assert "loss/cycle" in cli(capsys, "run", "cyclegan", plugin, *flags).out
    assert "tint ↓" in cli(capsys, "evaluate", run, plugin).out


def test_the_example_ablation_resolves(tmp_path):
    (tmp_path / "mine.yaml").write_text(blocks("recipes.md", "yaml")[1], "utf-8")
    runs = plan(Request(tmp_path / "mine.yaml"), "cycle", 1, load_registry())
    assert {name: run.task for name, run in runs.items()} == {
        "full/seed-0": "demo",
        "no-cycle/seed-0": "demo",
    }


def test_the_example_recipe_and_catalogue_resolve(tmp_path):
    (tmp_path / "mine.yaml").write_text(blocks("recipes.md", "yaml")[0], "utf-8")
    (tmp_path / "pets.yaml").write_text(blocks("plugins.md", "yaml")[0], "utf-8")
    registry = load_registry(catalogues=[tmp_path / "pets.yaml"])
    recipe = Request(tmp_path / "mine.yaml", task="cats2dogs", preset="small").resolve(registry)
    assert (recipe.data.size, recipe.data.names) == (256, ("cat", "dog"))
    assert {"cycle", "feature"} <= recipe.losses.keys()


def test_every_key_of_a_recipe_is_described():
    page = (DOCS / "recipes.md").read_text("utf-8")
    keys = [*Adam.model_fields, *Data.model_fields, *Train.model_fields]
    assert [key for key in keys if f"{key}`" not in page] == []
