"""`run --reverse`: training with the two domains swapped."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from unpaired import UserError, load, resume, train
from unpaired.experiments.candidates import candidates
from unpaired.experiments.exam import Given, exam_for
from unpaired.training.request import Request

from .helpers import TINY, assert_same_tensors, cli, paint_domains, sets

ARGUMENTS = {"settings": TINY, "steps": 1, "device": "cpu"}


def get_directory_names(recipe):
    return [Path(part.options["path"]).name for part in (recipe.data.source, recipe.data.target)]


def test_datasets_names_and_per_domain_settings_are_swapped(registry):
    settings = {"data.zoom.source": 2, "data.margin.target": 0.1}
    forward, reverse = (
        Request("cyclegan", task="sketch", settings=settings, reverse=flag).resolve(registry).data
        for flag in (False, True)
    )
    assert reverse.names == ("drawing", "painting")
    assert (reverse.source, reverse.target) == (forward.target, forward.source)
    assert reverse.views == forward.views[::-1]
    assert (reverse.views[0].margin, reverse.views[1].zoom) == (0.1, 2)


@pytest.mark.parametrize(
    ("directories", "task", "expected_names"),
    [
        (("trainA", "trainB"), None, ("B", "A")),
        (("trainA", "trainB"), "landscape", ("photo", "painting")),
        (("cats", "dogs"), None, ("dogs", "cats")),
        (("paintings", "camera"), "landscape", ("photo", "painting")),
    ],
)
def test_each_name_stays_with_its_directory(tmp_path, registry, directories, task, expected_names):
    paint_domains(tmp_path, directories, count=1)
    recipe = Request("cyclegan", task=task, data=tmp_path, reverse=True).resolve(registry)
    assert recipe.data.names == expected_names
    assert get_directory_names(recipe) == list(directories[::-1])


def test_the_recipe_of_a_reversed_run_stays_reversed(data, tmp_path, registry):
    request = Request("cyclegan", data=data, settings={"data.zoom.source": 2}, reverse=True)
    expected = request.resolve(registry)
    (recipe_file := tmp_path / "recipe.yaml").write_text(expected.to_yaml())
    assert Request(recipe_file).resolve(registry).data == expected.data
    assert Request(recipe_file, data=data).resolve(registry).data == expected.data
    restored = Request(recipe_file, reverse=True).resolve(registry)
    assert (get_directory_names(restored), restored.data.zoom.source) == (["trainA", "trainB"], 2)


def test_reverse_trains_the_same_weights_as_swapped_directories(data, tmp_path):
    first, second = data / "trainA", data / "trainB"
    swapped = train("cyclegan", source=second, target=first, out=tmp_path / "a", **ARGUMENTS)
    run = train(
        "cyclegan", source=first, target=second, reverse=True, out=tmp_path / "b", **ARGUMENTS
    )
    assert_same_tensors(run.model, swapped.model)
    assert run.recipe.data.names == ("trainB", "trainA")


def test_each_direction_has_its_own_run_directory(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = ["run", "cyclegan", "--data", data, *sets(TINY), "--steps", 1, "--device", "cpu"]
    output_directory = Path("runs/cyclegan-reverse")
    assert Path(cli(capsys, *command, "--reverse").out.strip()) == output_directory
    assert f"{output_directory} is finished" in cli(capsys, *command, "--reverse").err
    assert Path(cli(capsys, *command).out.strip()) == Path("runs/cyclegan")
    refused = cli(capsys, *command, "--out", output_directory)
    assert (refused.status, "data.reversed" in refused.err) == (2, True)


def test_a_reversed_run_follows_its_data(data, tmp_path):
    first, second, third = shutil.copytree(data, tmp_path / "1"), tmp_path / "2", tmp_path / "3"
    run = train("cyclegan", data=first, reverse=True, out=tmp_path / "run", **ARGUMENTS)
    resume(run, data=first.rename(second), steps=2, device="cpu")
    assert (run.delivered.step, get_directory_names(run.recipe)) == (2, ["trainB", "trainA"])
    resume(run, source=(second / "trainB").rename(third), steps=3, device="cpu")
    assert (run.delivered.step, get_directory_names(run.recipe)) == (3, ["3", "trainA"])


@pytest.mark.parametrize("task", [None, "landscape"])
def test_a_reversed_model_is_evaluated_in_its_own_direction(tested, tmp_path, registry, task):
    run = train("cyclegan", task=task, data=tested, reverse=True, out=tmp_path / "r", **ARGUMENTS)
    model_file = shutil.copy(run.model, tmp_path)
    for model, override in [(run, Given()), (run, Given(tested)), (model_file, Given(tested))]:
        evaluation_set = exam_for(candidates(model), override, False, None, registry)
        assert {file.parent.name for file in evaluation_set.inputs} == {"testB"}
        assert {file.parent.name for file in evaluation_set.real} == {"testA"}


def test_a_run_without_the_reversed_key_resumes(data, tmp_path):
    run = train("cyclegan", data=data, out=tmp_path, **ARGUMENTS)
    record, recipe = run.record, run.recipe.model_dump(mode="json")
    del record["request"]["data"]["reversed"], recipe["data"]["reversed"]
    (tmp_path / "run.json").write_text(json.dumps(record))
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    assert train("cyclegan", data=data, out=tmp_path, **ARGUMENTS) == run
    assert resume(run, data=data, steps=2, device="cpu").delivered.step == 2


def test_a_one_direction_model_names_the_flag(data, tmp_path):
    settings = {"generators.G.width": 4, "discriminators.Y.width": 4, "data.size": 32}
    run = train(
        "cut", data=data, reverse=True, settings=settings, steps=1, out=tmp_path, device="cpu"
    )
    with pytest.raises(UserError, match=r"For A → B, .* without --reverse"):
        load(run, device="cpu").generator(reverse=True)
