"""Training on large scans, with mounts, and on long scrolls."""

import re

import numpy as np
import pytest
from PIL import Image

from unpaired import UserError, evaluate, load, train
from unpaired.data import scans
from unpaired.data.batches import Batches
from unpaired.data.folders import Folders
from unpaired.data.record import record_of, recorded
from unpaired.data.split import Domain
from unpaired.recipe.schema import Data, View

from .helpers import TINY, cli, paint, paint_domains, sets


@pytest.fixture
def decoded(monkeypatch, tmp_path):
    """The files decoded so far, where any of 600 px a side counts as large."""
    files, read = [], scans.read
    monkeypatch.setenv("UNPAIRED_CACHE", str(tmp_path / "cache"))
    for module in ("scans", "image_checker"):
        monkeypatch.setattr(f"unpaired.data.{module}.LARGE", 600 * 600)
    monkeypatch.setattr(scans, "read", lambda path, **how: files.append(path) or read(path, **how))
    return files


def mounted(path, size=(900, 600), seed=0):
    """A red painting in a black mount, a tenth of each side wide."""
    scan = Image.new("RGB", size)
    inner = Image.open(paint(path, (size[0] * 8 // 10, size[1] * 8 // 10), seed=seed))
    scan.paste(inner, (size[0] // 10, size[1] // 10))
    scan.save(path)
    return path


@pytest.fixture
def museum(tmp_path):
    root = paint_domains(tmp_path / "museum", count=5)
    for number in range(5):
        mounted(root / "trainA" / f"{number}.png", seed=number)
    return root


def test_each_scan_is_decoded_once_for_all_runs(decoded, museum, tmp_path):
    settings = TINY | {"data.cache_mb": 0, "data.zoom.source": 4, "data.margin.source": 0.12}
    for seed in (0, 1):
        run = train(
            "cyclegan", data=museum, settings=settings, steps=9, seed=seed, out=tmp_path / str(seed)
        )
    evaluate(run, metrics=["psnr"])
    assert sorted(f for f in decoded if f.parent.name == "trainA") == sorted(
        museum.glob("trainA/*")
    )
    assert np.asarray(Image.open(run.samples / "forward-input.jpg"))[..., 0].min() > 100
    model, seen = load(run), []
    assert model.recipe.data.views == [View(4, 0.12), View(286 / 256, 0)]
    model.generator().register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].shape[2]))
    model.translate(museum / "trainA" / "0.png")
    assert seen == [168]  # 4 × 32 px within the margins


def test_the_cache_is_bounded_follows_the_file_and_changes_no_pixel(decoded, tmp_path, monkeypatch):
    monkeypatch.setenv(scans.BOUND, "0.004")
    files = [mounted(tmp_path / f"{number}.png", seed=number) for number in range(4)]
    first = [scans.scaled(file, 100) for file in files]
    assert 0 < sum(f.stat().st_size for f in (tmp_path / "cache").rglob("*.npy")) <= 4e6
    assert all(
        np.array_equal(scans.scaled(f, 100), x)
        for f, x in zip(files[::-1], first[::-1], strict=True)
    )
    assert len(decoded) == 6
    assert np.array_equal(scans.scaled(mounted(files[0], seed=1), 100), first[1])


def test_a_scroll_gives_a_crop_for_each_square_in_it(tmp_path):
    paint(tmp_path / "scroll.png", (400, 40), (250, 0, 0))
    paint(tmp_path / "leaf.png", (40, 40), (0, 0, 250))
    data = Data(size=32, batch=11)
    domain = Domain.split(Folders(tmp_path), data)
    for same in (domain, recorded(domain.folders, record_of(domain))):
        crops = Batches([same, same], data, 0)[0][0]
        assert (crops[..., 0].mean((1, 2)) > 128).sum() == 10


def test_a_dry_run_shows_the_crops_and_the_time(museum, tmp_path, capsys):
    def darkest(margin):
        flags = "--data", museum, "--out", tmp_path / "run", "--steps=9", "--dry-run"
        result = cli(capsys, "run", "cyclegan", *flags, *sets(TINY | {"data.margin": margin}))
        assert "will take about" in result.err and not (tmp_path / "run").exists()
        return np.asarray(Image.open(re.search(r"see them: (.*)", result.err)[1])).max(2).min()

    assert darkest(0) < 20 and darkest(0.15) > 100


@pytest.mark.parametrize("setting", [{"data.margin": 0.5}, {"data.zoom.sorce": 2}])
def test_a_wrong_view_is_named(setting, data, tmp_path):
    with pytest.raises(UserError, match=r"margin|source"):
        train("cyclegan", data=data, settings=setting, out=tmp_path)
