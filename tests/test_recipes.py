import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from unpaired import UserError, build_model, load_registry
from unpaired.recipe.layers import parse_settings
from unpaired.recipe.recipe_file import read_recipe
from unpaired.recipe.schema import Recipe
from unpaired.registry.yaml_parser import parse_yaml, to_yaml
from unpaired.training.request import Request

REGISTRY = load_registry()
PRESETS = [(name, p) for name in REGISTRY.recipes for p in read_recipe(name, REGISTRY).presets]


def resolve(method="dlpgan", *assignments, **arguments):
    return Request(method, settings=parse_settings(assignments), **arguments).resolve(REGISTRY)


def test_the_default_is_the_papers_recipe():
    recipe = resolve()
    assert recipe.preset == "paper"
    assert {name: loss.weights[0] for name, loss in recipe.losses.items()} == {
        "adversarial": 1,
        "feature": 10,
        "semantic": 10,
        "identity": 5,
    }
    assert recipe.losses["semantic"].options["edges"] == "dexined"
    assert (recipe.data.views[0].short_side(recipe.data.size), recipe.data.batch) == (588, 1)
    assert {(adam.lr, adam.betas) for adam in recipe.optimizers.values()} == {(2e-4, (0.5, 0.999))}
    assert (recipe.train.epochs, recipe.train.average) == (200, 0)


def test_the_chinese_painting_preset():
    recipe = resolve("cyclegan", preset="chinese-painting")
    assert (recipe.data.size, recipe.train.epochs, recipe.losses["identity"].weight) == (256, 10, 0)
    assert {adam.lr for adam in recipe.optimizers.values()} == {3e-4}
    assert all(part.options["sigmoid"] for part in recipe.discriminators.values())


@pytest.mark.parametrize("task", list(REGISTRY.tasks))
@pytest.mark.parametrize(("method", "preset"), PRESETS)
def test_a_resolved_recipe_reads_back_as_itself(method, preset, task, tmp_path):
    recipe = resolve(method, preset=preset, task=task)
    (tmp_path / "recipe.yaml").write_text(recipe.to_yaml(), encoding="utf-8")
    assert resolve(tmp_path / "recipe.yaml") == recipe


def test_settings_apply_in_order_and_a_budget_replaces_the_one_before():
    assert (resolve(task="demo").preset, resolve(task="demo", preset="paper").preset) == (
        "quick",
        "paper",
    )
    budgets = [
        resolve(),
        resolve(preset="quick"),
        resolve(task="demo"),
        resolve("dlpgan", "train.epochs=3", task="demo"),
        resolve("dlpgan", "train.epochs=3", task="demo", steps=7),
    ]
    assert [(r.train.steps, r.train.epochs, r.train.minutes) for r in budgets] == [
        (None, 200, None),
        (None, None, 10),
        (None, None, 2.5),
        (None, 3, None),
        (7, None, None),
    ]


def test_data_replaces_a_tasks_downloads_and_keeps_the_rest(data):
    found = resolve(task="landscape", data=data).data
    assert (found.names, found.train_images) == (("painting", "photo"), 800)
    assert found.source.options == {
        "path": str(data / "trainA"),
        **dict.fromkeys(("test", "validation", "download")),
    }


def test_a_new_type_drops_the_old_options_whatever_the_order():
    recipe = resolve("dlpgan", "generators.G.width=8", "generators.G.type=unet", preset="quick")
    assert recipe.generators["G"].options == {"width": 8, "levels": 8}


@given(size=st.integers(32, 4096), rate=st.floats(1e-9, 10), spelling=st.sampled_from("egr"))
def test_numbers_mean_what_was_typed(size, rate, spelling):
    text = repr(rate) if spelling == "r" else format(rate, spelling)
    recipe = resolve("cyclegan", f"data.size = {size}", f"optimizers.generators.lr={text}")
    assert (recipe.data.size, recipe.optimizers["generators"].lr) == (size, float(text))
    assert Recipe.checked(yaml.safe_load(recipe.to_yaml()), "") == recipe


KEYS = """method generators generators.G generators.G.type generators.G.width losses losses.cycle
losses.cycle.weight losses.cycle.weight.forward optimizers.generators.betas data data.size
data.source data.names train train.steps rules rules.x presets name"""
VALUES = "null 0 -1 1.5 .nan x true [] [1,2,3] {} 2020-01-01 {1:2}"


@given(key=st.sampled_from(KEYS.split()), value=st.sampled_from(VALUES.split()))
@settings(max_examples=250)
def test_any_setting_gives_a_recipe_or_a_message(key, value):
    try:
        recipe = resolve("cyclegan", f"{key}={value}")
    except UserError as error:
        assert str(error)
    else:
        assert Recipe.checked(yaml.safe_load(recipe.to_yaml()), "") == recipe


@pytest.mark.parametrize(
    ("arguments", "keywords", "hint"),
    [
        (["dlgan"], {}, "'dlpgan'"),
        (["dlpgan"], {"task": "landscapes"}, "'landscape'"),
        (["dlpgan"], {"preset": "qick"}, "'quick'"),
        (["dlpgan", "data.sise=64"], {}, "'size'"),
        (["dlpgan", "loses.identity.weight=0"], {}, "'losses'"),
        (["dlpgan", "losses.semantc.weight=0"], {}, "'semantic'"),
        (["dlpgan", "losses.identiy=null"], {}, "'identity'"),
        (["dlpgan", "losses.semantic.wieght=0"], {}, "'weight'"),
        (["dlpgan", "generators.G.fusoin=false"], {}, "'fusion'"),
        (["dlpgan", "generators.G.type=resnt"], {}, "'resnet'"),
        (["dlpgan", "data.size=big"], {}, "data.size: .*'big'"),
        (["dlpgan", "data.size"], {}, "KEY=VALUE"),
        (["dlpgan"], {"steps": 1, "minutes": 1}, "one of --steps"),
    ],
)
def test_a_mistake_gets_the_nearest_valid_names(arguments, keywords, hint):
    with pytest.raises(UserError, match=hint):
        resolve(*arguments, **keywords)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_file_as_people_save_it(tmp_path, encoding):
    text = "extends: dlpgan\r\noptimizers:\r\n  generators: {lr: 3e-4}  # 山水\r\n"
    (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
    recipe = build_model(tmp_path / "mine.yaml", settings={"generators.G.width": 2}).recipe
    assert (recipe.name, recipe.optimizers["generators"].lr) == ("mine", 3e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data:\n  size: 64\n  size: 32\n", "line 3: the key 'size' is repeated"),
        ("a: &a [*a, *a]\n", "expands to more than"),
        ("data: [\n", "not valid YAML"),
        ("", "key: value"),
    ],
)
def test_a_bad_recipe_file_is_explained(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        resolve(tmp_path / "mine.yaml")


def test_a_recipe_files_presets_are_laid_over_those_that_it_extends(tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "extends: cyclegan\npresets: {quick: {train: {steps: 100}, losses: {identity: null}}}"
    )
    recipe = resolve(tmp_path / "mine.yaml", preset="quick")
    assert (recipe.train.steps, recipe.data.size) == (100, 128)
    assert list(recipe.losses) == ["adversarial", "cycle"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("2e-4", 2e-4), ("1E3", 1000), (".5", 0.5), ("010", 10), ("1_000", 1000), ("1:30", "1:30")],
)
def test_a_number_needs_no_type_to_be_read_as_meant(typed, meant):
    assert parse_yaml(f"key: {typed}", "here") == {"key": meant}


@given(text=st.text("0123456789.-+_eE:x", max_size=6))
@example(text="089")
@example(text="1e5")
def test_a_name_that_looks_like_a_number_stays_text(text):
    assert parse_yaml(to_yaml([text, 2e-5, 7]), "here") == [text, 2e-5, 7]


def test_a_recipe_that_extends_itself_is_refused(tmp_path):
    (tmp_path / "loop.yaml").write_text("extends: loop")
    registry = load_registry()
    registry.add("recipes", "loop", tmp_path / "loop.yaml")
    with pytest.raises(UserError, match="extends itself"):
        Request("loop").resolve(registry)
