"""`evaluate` and `score`."""

import json
import shutil

import pytest
from PIL import Image, ImageOps

from unpaired import UserError, evaluate, load, score, train, translate_files
from unpaired.evaluation.health import Fault
from unpaired.evaluation.scorer import Scorer

from .helpers import TINY, cli, paint, paint_domains

METRICS = ["fid-small", "kid-small", "psnr", "structure"]


@pytest.fixture
def judged(small):
    return {"metrics": METRICS, "registry": small, "device": "cpu"}


def values(scores):
    return {name: pytest.approx(score.value, rel=1e-3, abs=1e-5) for name, score in scores.items()}


def test_scores_carry_their_method_and_stand_beside_doing_nothing(rivals, tested, judged):
    result = evaluate(rivals[0], **judged)
    kid, psnr = result.translated["kid-small"], result.translated["psnr"]
    assert (kid.extractor, kid.size, kid.images, kid.real_images) == ("small-colours", 32, 12, 12)
    assert kid.spread > 0 and psnr.value < 30 and psnr.real_images is None
    nothing = score(tested / "testA", tested / "testB", sources=tested / "testA", size=32, **judged)
    assert {k: s.value for k, s in result.untranslated.items()} == values(nothing.translated)
    assert nothing.faults == [Fault.COPIES]


def test_scoring_a_models_files_gives_what_evaluating_it_does(rivals, tested, judged, tmp_path):
    for file in (tested / "testB").iterdir():
        paint(tmp_path / "in" / file.name, (32, 32), seed=int(file.stem))
    translate_files(load(rivals[0], device="cpu"), tmp_path / "in", tmp_path / "out", reverse=True)
    files = score(tmp_path / "out", tested / "testA", sources=tmp_path / "in", **judged)
    model = evaluate(
        rivals[0], source=tested / "testA", target=tmp_path / "in", reverse=True, **judged
    )
    assert {k: s.value for k, s in files.translated.items()} == values(model.translated)


def test_a_shared_model_file_needs_data_and_then_scores_as_in_its_run(
    rivals, tested, judged, tmp_path
):
    file = shutil.copy(rivals[0].model, tmp_path / "shared.safetensors")
    with pytest.raises(UserError, match="--data DIR"):
        evaluate(file, **judged)
    assert evaluate(file, data=tested, **judged) == evaluate(rivals[0].model, **judged)


def test_training_images_are_never_scored_wherever_they_lie(
    rivals, tested, judged, tmp_path, capsys
):
    tested = shutil.copytree(tested, tmp_path / "moved")
    for name in ("testA", "testB"):  # directories named for the split would be selected
        (tested / name).rename(tested / name.replace("test", "new"))
    folders = {"source": tested, "target": tested / "newB"}
    assert evaluate(rivals[0], **folders, **judged).translated["psnr"].images == 24
    assert "Left out 48 images that were used in training" in capsys.readouterr().err
    with pytest.raises(UserError, match="no test images"):
        evaluate(rivals[0], source=tested / "trainA", target=tested / "trainB", **judged)


def test_data_keeps_the_direction_in_which_the_run_was_trained(tested, judged, tmp_path):
    swapped = {"source": tested / "trainB", "target": tested / "trainA"}
    run = train("cyclegan", **swapped, settings=TINY, steps=1, out=tmp_path, device="cpu")
    wanted = evaluate(run, source=tested / "testB", target=tested / "testA", **judged)
    found = evaluate(run, data=tested, **judged)
    assert found.translated["fid-small"].value == values(wanted.translated)["fid-small"]


def test_a_run_whose_test_images_are_gone_says_so(judged, tmp_path):
    data = paint_domains(paint_domains(tmp_path / "data"), ("testA", "testB"), first=10)
    run = train("cyclegan", data=data, settings=TINY, steps=1, out=tmp_path / "run", device="cpu")
    (data / "testA" / "13.png").unlink()
    with pytest.raises(UserError, match=r"gone or changed: .*13\.png"):
        evaluate(run, **judged)


def test_too_few_images_is_a_message(data, trained, small):
    with pytest.raises(UserError, match="at least 10 images on each side, and has 8 against 8"):
        score(data / "trainA", data / "trainB", metrics=["kid-small"], registry=small)
    scores = evaluate(trained, registry=small, device="cpu").translated
    assert scores["fid-small"].value is None and "at least 10" in scores["fid-small"].problem
    assert scores["psnr"].value > 0 and scores["psnr"].spread is None


def test_the_command_prints_a_table_or_strict_json(rivals, catalogue, capsys):
    arguments = "evaluate", rivals[0].path, "--registry", catalogue, "--device=cpu"
    result = json.loads(cli(capsys, *arguments, "--json").out, parse_constant=pytest.fail)
    assert "inception_v3.tv_in1k.safetensors" in result["translated"]["fid-tv"]["problem"]
    assert "fid-standard" not in result["translated"]
    assert result["untranslated"]["lpips"]["value"] == 0 < result["translated"]["lpips"]["value"]
    lines = cli(capsys, *arguments, "--metric=ssim").out.splitlines()
    assert lines[0].split()[:3] == ["Metric", "Translated", "Untranslated"]
    assert lines[1].split()[-5:] == ["1", "pixels", "32", "px", "12"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--metric=fid"], "Did you mean 'fid-tv'"),
        (["--metric=fid-tv"], "UNPAIRED_WEIGHTS"),
        (["--size=8"], "from 32 to 4096"),
        (["--source=."], "both --source and --target"),
        (["--data=nowhere"], "does not exist"),
    ],
)
def test_mistakes_are_named(flags, message, rivals, capsys):
    result = cli(capsys, "evaluate", rivals[0].path, *flags)
    assert result.status == 2 and message in result.err


def test_other_tools_output_is_paired_by_name_and_its_faults_are_named(tested, tmp_path, capsys):
    for file in (tested / "testA").iterdir():
        ImageOps.invert(Image.open(file)).resize((80, 96)).save(tmp_path / f"{file.stem}.jpg")
    (tmp_path / "broken.png").write_text("no image")
    arguments = "score", tmp_path, tested / "testB", "--sources", tested / "testA"
    result = cli(capsys, *arguments, "--metric=structure")
    assert "inverts light and dark" in result.out and "broken.png" in result.err
    assert float(result.out.splitlines()[1].split()[2]) > 0.95
    paint(tmp_path / "stranger.png")
    assert "no images named like" in cli(capsys, *arguments).err


def test_cropped_translations_are_not_compared_with_their_inputs(tested, small, tmp_path):
    for file in (tested / "testA").iterdir():
        Image.open(file).crop((0, 0, 40, 40)).save(tmp_path / file.name)
    result = score(tmp_path, tested / "testB", sources=tested / "testA", registry=small)
    assert "psnr" not in result.translated and result.untranslated["kid-small"].value > 0


def test_features_are_cached_by_content(tested, judged, tmp_path, monkeypatch):
    monkeypatch.setenv("UNPAIRED_CACHE", str(tmp_path / "cache"))
    extracted, extract = [], Scorer._extract
    monkeypatch.setattr(Scorer, "_extract", lambda *a: extracted.extend(a[2]) or extract(*a))
    judged["metrics"] = ["fid-small"]
    first = score(tested / "testA", tested / "testB", **judged)
    moved = shutil.copytree(tested / "testB", tmp_path / "moved")
    next((tmp_path / "cache").rglob("*.npy")).write_bytes(b"damaged")
    again = score(tested / "testA", moved, **judged)
    assert again.translated["fid-small"].value == values(first.translated)["fid-small"]
    assert len(extracted) == 24 + 1
    paint(moved / "100.png", colour=(0, 200, 0))
    assert score(tested / "testA", moved, **judged) != first and len(extracted) == 26
