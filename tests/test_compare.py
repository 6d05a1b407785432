"""`compare`, and the tables that it writes."""

import csv
import html
import shutil
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image

from unpaired import Run, UserError, compare, evaluate, load, train
from unpaired.files import write_text
from unpaired.inference.model_file import save_model
from unpaired.report.scores import figure
from unpaired.report.tables import Table, format_csv

from .helpers import TINY, cli, paint

HOSTILE = "=1+1 <b>|*x*&amp;"


def rows_of(file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def test_every_form_holds_the_scores_that_evaluate_gives(rivals, small, tmp_path):
    judged = {"metrics": ["kid-small", "ssim"], "registry": small, "device": "cpu"}
    comparison = compare(rivals, tmp_path, **judged)
    assert {name: len(group) for name, group in comparison.groups.items()} == {
        "cyclegan": 2,
        "asym": 1,
    }
    nothing, *rows = rows_of(tmp_path / "comparison.csv")
    scores = [evaluate(run, **judged).translated["kid-small"].value for run in rivals]
    assert [float(row["kid-small"]) for row in rows] == pytest.approx(scores)
    assert (nothing["model"], nothing["ssim"], nothing["kid-small_size"]) == (
        "untranslated",
        "1.0",
        "32",
    )
    assert int(rows[0]["parameters"]) == sum(p.numel() for p in load(rivals[0]).parameters())
    assert rows[0]["steps"] == "3"
    assert min(float(rows[0][key]) for key in ("training_seconds", "images_per_second")) > 0
    pooled = figure(statistics.mean(scores[:2]), statistics.stdev(scores[:2]))
    for form in ("html", "md"):
        assert pooled in (tmp_path / f"comparison.{form}").read_text("utf-8")
    strips = [Image.open(file) for file in (tmp_path / "comparison-pictures").glob("*.jpg")]
    assert [strip.size for strip in strips] == [(8 * 32, 32)] * 3


def test_runs_are_ranked_only_on_the_same_images_at_the_same_size(rivals, tested, tmp_path):
    def compared(name, settings=TINY, **options):
        data, out = tmp_path / "data", tmp_path / name
        other = train("cyclegan", data=data, settings=settings, steps=1, out=out, device="cpu")
        return compare([rivals[0], other], tmp_path / "out", metrics=["psnr"], **options)

    shutil.copytree(tested, tmp_path / "data")
    assert len(compared("moved").outcomes) == 2
    with pytest.raises(UserError, match=r"32 px .* 48 px.*--size"):
        compared("larger", TINY | {"data.size": 48})
    paint(tmp_path / "data" / "testB" / "100.png", seed=999)
    with pytest.raises(UserError, match="different test images"):
        compared("other")
    assert compared("other", source=tested / "testA", target=tested / "testB").outcomes


def test_an_unfinished_run_is_not_pooled_with_other_seeds(rivals, tmp_path):
    runs = [Run(shutil.copytree(run, tmp_path / run.path.name)) for run in rivals[:2]]
    save_model(load(runs[1]), runs[1].model, step=1)
    assert len(compare(runs, tmp_path / "out", metrics=["psnr"]).groups) == 2
    assert "unfinished, at 33%" in (tmp_path / "out" / "comparison.md").read_text("utf-8")


def test_opposite_directions_are_not_ranked(rivals, tested, tmp_path):
    swapped = {"source": tested / "trainB", "target": tested / "trainA"}
    run = train("cyclegan", **swapped, settings=TINY, steps=1, out=tmp_path / "run", device="cpu")
    with pytest.raises(UserError, match="opposite directions"):
        compare([rivals[0], run], tmp_path, source=tested / "testA", target=tested / "testB")


def test_names_stay_text(rivals, tested, tmp_path, capsys):
    runs = [
        shutil.copytree(run, tmp_path / name)
        for run, name in zip(rivals[1:], [HOSTILE, "b"], strict=True)
    ]
    paint(tmp_path / "inputs" / "<img src=x>.png")
    folders = "--source", tmp_path / "inputs", "--target", tested / "testB"
    result = cli(capsys, "compare", *runs, *folders, "--metric=psnr", "--out", tmp_path / "out")
    assert result.status == 0 and HOSTILE in result.out
    markdown = MarkdownIt("js-default", {"html": True}).render(
        (tmp_path / "out" / "comparison.md").read_text("utf-8")
    )
    for page in (markdown, (tmp_path / "out" / "comparison.html").read_text("utf-8")):
        assert f"<td>{html.escape(HOSTILE)}</td>" in page
        assert "&lt;img src=x&gt;.png" in page and "<img src=x>" not in page
    assert rows_of(tmp_path / "out" / "comparison.csv")[1]["model"] == f"'{HOSTILE}"


def test_mistakes_are_found_before_any_scoring(rivals, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="given twice"):
        compare([rivals[0], rivals[0].model], tmp_path)
    with pytest.raises(UserError, match="no model at"):
        compare([rivals[0], tmp_path], tmp_path)
    with pytest.raises(UserError, match="Cannot write in"):
        compare(rivals, tmp_path / "file", metrics=["psnr"])


@given(st.text("=+-@\t\r\n \",;'a1.é", max_size=6))
def test_no_cell_of_a_spreadsheet_is_a_formula(tmp_path, text):
    write_text(
        tmp_path / "table.csv", format_csv(["text", "number"], [{"text": text, "number": -1.5}])
    )
    (row,) = rows_of(tmp_path / "table.csv")
    assert row["text"].replace("'", "") == text.replace("'", "") and row["number"] == "-1.5"
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row["text"].split(";"))


@given(st.text("\\`*_[]()<>|&~#!:;/a", min_size=1, max_size=10))
def test_markdown_shows_any_cell_as_it_is(text):
    page = MarkdownIt("js-default", {"html": True}).render(Table(["x"], [[text]]).markdown())
    assert f"<td>{html.escape(text)}</td>" in page
