"""Recipe files, --set, --vary and catalogs give the typed value, or an error with the line."""

from copy import deepcopy

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from unpaired import UserError, load_registry
from unpaired.experiments.variants import plan
from unpaired.recipe.layers import parse_settings
from unpaired.recipe.schema import Recipe
from unpaired.registry.documents import read_settings
from unpaired.training.request import Request

REGISTRY = load_registry()


def resolve_recipe(method="cyclegan", *assignments, registry=REGISTRY, **arguments):
    return Request(method, settings=parse_settings(assignments), **arguments).resolve(registry)


@pytest.fixture
def write_recipe(tmp_path):
    def write(text, header="extends: cyclegan\n"):
        (tmp_path / "mine.yaml").write_text(header + text, encoding="utf-8")
        return tmp_path / "mine.yaml"

    return write


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("losses:\n  cycle: {weight: 0,5}", 3, "decimal point"),
        ("losses:\n  cycle:\n    weight: 0,5", 4, "not '0,5'"),
        ("train: {steps: 10,000}", 2, "thousands separator"),
        ("train:\n  steps: 10.000", 3, "10.000 is ambiguous"),
        ("data: {size:32}", 2, "space after the colon"),
        ("data:\n  size:32", 2, "not 'size:32'"),
        ("optimizers:\n  generators:\n    lr: yes", 4, "expected a number"),
        ("optimizers:\n  generators:\n    betas: [no, 0.9]", 4, "expected a number"),
        ("optimizers:\n  generators:\n    betas: [0,5, 0,9]", 4, "0,5 is ambiguous"),
        ("generators:\n  G:\n    blocks: on", 4, "expected a number"),
        ("generators:\n  G:\n    blokcs: 3", 4, "'blocks'"),
        ("losses:\n  cycle:\n    # weight: 5", 3, "'cycle' has no value"),
        ("losses:\n  cycel: {weight: 5}", 3, "'cycle'"),
        ("losses:\n  cycel: null", 3, "'cycle'"),
        ("losses:\n  cycle:\n    wieght: null", 4, "'weight'"),
        ("data:\n  sise: 32", 3, "'size'"),
        ("data:\n  sise: null", 3, "'size'"),
        ("data:\n  names:\n  - a\n  -", 5, "no value"),
        ("data:\n  names: [yes, no]", 3, "in quotes"),
        ("preset: quik", 2, "'quick'"),
        ("task: demo", 2, "--task"),
        ("presets:\n  small:\n    preset: quick", 4, "cannot select a preset"),
    ],
)
def test_invalid_recipe_file_reports_the_line(write_recipe, text, line, message):
    with pytest.raises(UserError, match=rf"mine\.yaml, line {line}\b") as error:
        resolve_recipe(write_recipe(text))
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("losses.cycle={weight: 0,5}", "decimal point"),
        ("losses.cycle.weight=yes", "expected a number"),
        ("losses.cycle=#5", "only a comment"),
        ("preset=quik", "'quick'"),
        ("loses=null", "'losses'"),
        ("optimizers.generator=null", "'generators'"),
        ("generators.G.widht=null", "'width'"),
        ("data.zoom.sorce=null", "'source'"),
    ],
)
def test_invalid_assignment_is_rejected_without_a_file_location(assignment, message):
    with pytest.raises(UserError, match=message) as error:
        resolve_recipe("cyclegan", assignment)
    assert ".yaml" not in str(error.value)


@pytest.mark.parametrize("key", ["train.steps", "losses.cycle.weight", "generators.G.blocks"])
def test_python_settings_reject_a_boolean_for_a_number(key):
    with pytest.raises(UserError, match="expected a number"):
        Request("cyclegan", settings={key: True}).resolve(REGISTRY)


@pytest.mark.parametrize("reverse", [False, True])
def test_null_removes_an_entry_or_restores_a_default(reverse):
    keys = "losses.identity", "data.zoom", "train.validate_every", "data.source.test"
    assignments = (f"{key}=null" for key in keys)
    recipe = resolve_recipe("cyclegan", *assignments, task="landscape", reverse=reverse)
    assert (list(recipe.losses), recipe.data.zoom) == (["adversarial", "cycle"], 1)


def test_booleans_and_whole_floats_keep_their_meaning(write_recipe):
    text = "data: {flip: no, zoom: 2.000}\ntrain: {steps: 1e4, compile: off}"
    recipe = resolve_recipe(write_recipe(text))
    assert (recipe.data.flip, recipe.data.zoom) == (False, 2)
    assert (recipe.train.steps, recipe.train.compile) == (10_000, False)


@given(name=st.from_regex(r"[0-9]{1,4}(\.[0-9]{1,3}|e[0-9]|-01-01)?", fullmatch=True))
def test_numeric_names_and_paths_keep_their_text(name):
    recipe = resolve_recipe(
        "cyclegan", f"data.names=[{name}, 2020]", f"data.source.path={name}", task="landscape"
    )
    assert (recipe.data.names, recipe.data.source.options["path"]) == ((name, "2020"), name)


def test_assignments_to_one_section_accumulate():
    recipe = resolve_recipe(
        "cyclegan",
        *("data.size=64", "data={flip: false}", "data={batch: 2}"),
        *("losses.cycle.weight=3", "losses.cycle.weight.forward=1"),
        *("train.seed=1", "train={seed: 2}", "train.seed=3"),
    )
    assert (recipe.data.size, recipe.data.flip, recipe.data.batch) == (64, False, 2)
    assert (recipe.losses["cycle"].weights, recipe.train.seed) == ((1, 3), 3)


def test_preset_and_task_keys_equal_their_flags(write_recipe):
    expected = resolve_recipe(preset="quick")
    assert resolve_recipe("cyclegan", "preset=quick") == expected
    assert resolve_recipe(write_recipe("name: cyclegan\npreset: quick")) == expected
    assert resolve_recipe("cyclegan", "task=demo") == resolve_recipe(task="demo")


def test_preset_priority_is_flag_assignment_file_task(write_recipe):
    file = write_recipe("preset: unet")
    assert resolve_recipe(file, task="demo").preset == "unet"
    assert resolve_recipe(file, "preset=quick").preset == "quick"
    assert resolve_recipe(file, "preset=quick", preset="paper").preset == "paper"


def test_recipe_file_overrides_an_inherited_preset(write_recipe):
    text = "data: {size: 64, batch: 2}\ntrain: {steps: 7}\npresets: {quick: {data: {batch: 3}}}"
    recipe = resolve_recipe(write_recipe(text), preset="quick")
    assert (recipe.data.size, recipe.data.batch, recipe.train.steps) == (64, 3, 7)
    assert recipe.generators["G"].options["width"] == 16


def test_resolved_recipe_cannot_change_its_preset(write_recipe):
    file = write_recipe(resolve_recipe(preset="quick").to_yaml(), header="")
    assert resolve_recipe(file, preset="quick").data.size == 128
    with pytest.raises(UserError, match="Unknown preset"):
        resolve_recipe(file, "preset=paper")


def test_paths_are_relative_to_the_file_that_has_them(write_recipe, tmp_path, monkeypatch):
    file = write_recipe(
        "data:\n  source: {type: folder, path: 2020, test: ../test}\n"
        "  target: {type: folder, download: paintings, path: inner}"
    )
    (working_directory := tmp_path / "work").mkdir()
    monkeypatch.chdir(working_directory)
    data = resolve_recipe(f"../{file.name}", reverse=True).data
    assert data.places == {
        ("target", "path"): str(tmp_path / "2020"),
        ("target", "test"): str(tmp_path.parent / "test"),
    }
    assert data.source.options["path"] == "inner"
    overridden = resolve_recipe(file, "data.source.path=cats").data
    assert overridden.places["source", "path"] == str(working_directory / "cats")
    with pytest.raises(UserError) as error:
        resolve_recipe(write_recipe("train: {start_from: first.safetensors}"))
    assert str(tmp_path / "first.safetensors") in str(error.value)


def load_catalog(directory, preset):
    (directory / "catalog.yaml").write_text(
        f"tasks:\n  2020:\n    preset: {preset}\n    settings:\n"
        "      data.source: {type: folder, path: cats}\n"
        "      data.target.type: folder\n      data.target.path: dogs\n"
    )
    return load_registry(catalogues=[directory / "catalog.yaml"])


def test_task_paths_are_relative_to_the_catalog(tmp_path):
    data = resolve_recipe(task="2020", registry=load_catalog(tmp_path, "quick")).data
    assert list(data.places.values()) == [str(tmp_path / "cats"), str(tmp_path / "dogs")]


def test_task_preset_must_exist_in_some_recipe(tmp_path):
    assert resolve_recipe(task="2020", registry=load_catalog(tmp_path, "fastcut")).preset == "paper"
    with pytest.raises(UserError, match=r"'quick'.*catalog\.yaml, line 3"):
        resolve_recipe(task="2020", registry=load_catalog(tmp_path, "quik"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_other_encodings_are_reported(tmp_path, encoding):
    (tmp_path / "mine.yaml").write_text("extends: cyclegan\nname: café\n", encoding=encoding)
    with pytest.raises(UserError, match="line 2: not UTF-8"):
        resolve_recipe(tmp_path / "mine.yaml")


@pytest.mark.parametrize(
    ("text", "name"), [("\tname: a", "tab"), ("name:\xa0a\npreset: quick", "no-break space")]
)
def test_syntax_error_names_invisible_characters(write_recipe, text, name):
    with pytest.raises(UserError, match=f"a {name} in line 2"):
        resolve_recipe(write_recipe(text))


def test_recipes_hold_only_builtin_types(write_recipe):
    recipe = resolve_recipe("dlpgan", "rules.entropy={}", preset="quick", task="demo")
    values = read_settings(write_recipe(recipe.to_yaml(), header=""))
    stored = Recipe.checked(deepcopy(values), "the recipe")
    assert yaml.safe_dump(recipe.model_dump()) == yaml.safe_dump(stored.model_dump())


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ("train.steps=10,000,20,000", "10,000 is ambiguous"),
        ("losses.cycle.weight=0,5, 1,5", "0,5 is ambiguous"),
        ("losses.cycle.weight=yes,no", "expected a number"),
        ("data.sise=null,64", "'size'"),
        (["data.size=32,64", "data.size=128"], "given twice"),
    ],
)
def test_invalid_vary_is_rejected(vary, message):
    with pytest.raises(UserError, match=message):
        plan(Request("cyclegan"), vary, 1, REGISTRY)


def test_ablation_paths_are_relative_to_the_recipe_file(write_recipe, tmp_path):
    file = write_recipe(
        "data: {source: {type: folder, path: a}}\n"
        "ablations: {sets: {variants: {1: {}, 2: {data.source.path: b}}}}"
    )
    runs = plan(Request(file), "sets", 1, REGISTRY)
    paths = {
        name: run.resolve(REGISTRY).data.places["source", "path"] for name, run in runs.items()
    }
    assert paths == {"1/seed-0": str(tmp_path / "a"), "2/seed-0": str(tmp_path / "b")}


@pytest.mark.parametrize("text", ["scans #2", "'scans #2'"])
def test_number_sign_in_a_setting_is_not_a_comment(text):
    assert parse_settings([f"data.source.path={text}"]) == {"data.source.path": "scans #2"}
