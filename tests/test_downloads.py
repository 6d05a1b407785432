"""Downloads, against a server on the loopback interface."""

import hashlib
import os
import re
import shlex
import shutil
import socket
import subprocess
import zipfile
import zlib
from pathlib import Path

import pytest
import torch
import yaml

from unpaired import UserError, fetch, load_registry, train
from unpaired.data.downloads import ArchiveDownload, WeightsDownload
from unpaired.data.folders import find_images
from unpaired.nn.teed import TEED
from unpaired.registry.catalogue import Archive, Weights

from .faults import Child, linux_only, offline_and_unprivileged
from .helpers import TINY, cli, paint, paint_domains, sets
from .http_server import serve_directory

SPLITS, RESNET = ("trainA", "trainB", "testA", "testB"), "timm/resnet18.a1_in1k"


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("UNPAIRED_CACHE", str(tmp_path / "cache"))
    with serve_directory(tmp_path / "served") as served:
        yield served


def write_zip(path, names):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            seed = zlib.crc32(f"{path.name}/{name}".encode())  # distinct across archives
            archive.writestr(name, paint(path.with_suffix(".jpg"), seed=seed).read_bytes())


def catalogue_of(folder, **sections):
    (folder / "sources.yaml").write_text(yaml.safe_dump(sections))
    return folder / "sources.yaml"


def served_registry(server, **archives):
    entries = {
        name: {"urls": [f"{server.url}/{f}" for f in files]} for name, files in archives.items()
    }
    return load_registry(catalogues=[catalogue_of(server.root, archives=entries)])


def test_landscape_is_downloaded_once_unpacked_and_drawn_from(server, tmp_path):
    for museum in ("Harvard", "Princeton"):
        names = [f"{folder}/{n}.jpg" for folder in ("part", "__MACOSX/part") for n in range(6)]
        write_zip(server.root / f"{museum}.zip", names)
    write_zip(server.root / "photos", [f"{n:08d}.jpg" for n in range(15)])
    sources = {"paintings": ["Harvard.zip", "Princeton.zip"], "landscape-photos": ["photos"]}
    registry = served_registry(server, **sources)
    paintings, photos = fetch("cyclegan", task="landscape", registry=registry)
    assert (len(find_images(paintings)), len(find_images(photos))) == (12, 15)
    server.requests.clear()
    settings = TINY | {"data.train_images": 8, "data.test_images": 2}
    run = train(
        "cyclegan",
        task="landscape",
        settings=settings,
        steps=1,
        out=tmp_path / "r",
        registry=registry,
    )
    assert [(len(s["train"]), len(s["test"])) for s in run.record["split"]] == [(8, 2), (8, 2)]
    assert server.requests == []


@pytest.mark.parametrize("task", ["horse2zebra", "apple2orange", "monet2photo"])
def test_the_sets_of_zhu_et_al_keep_their_own_split(server, tmp_path, task):
    counts = {"trainA": 5, "trainB": 4, "testA": 3, "testB": 2}
    names = [f"{task}/{folder}/{n}.jpg" for folder, count in counts.items() for n in range(count)]
    write_zip(server.root / "set.zip", names)
    registry = served_registry(server, **{task: ["set.zip"]})
    run = train(
        "cyclegan", task=task, settings=TINY, steps=1, out=tmp_path / "r", registry=registry
    )
    assert [(len(s["train"]), len(s["test"])) for s in run.record["split"]] == [(5, 3), (4, 2)]


def test_an_archive_cannot_write_outside_its_folder(server, tmp_path):
    write_zip(server.root / "a.zip", ["../../../up.jpg", f"{tmp_path}/rooted.jpg"])
    registry = served_registry(server, selfie2anime=["a.zip"])
    (folder,) = fetch("cyclegan", task="selfie2anime", registry=registry)
    written = [*tmp_path.rglob("up.jpg"), *tmp_path.rglob("rooted.jpg")]
    assert len(written) == 2
    assert all(path.is_relative_to(folder) for path in written)


def test_a_damaged_archive_is_never_taken_for_whole(server):
    write_zip(server.root / "a.zip", ["0.jpg", "1.jpg"])
    whole = (server.root / "a.zip").read_bytes()
    (server.root / "a.zip").write_bytes(whole[:-30])
    registry = served_registry(server, selfie2anime=["a.zip"])
    with pytest.raises(UserError, match="download failed"):
        fetch("cyclegan", task="selfie2anime", registry=registry)
    (server.root / "a.zip").write_bytes(whole)
    assert len(find_images(*fetch("cyclegan", task="selfie2anime", registry=registry))) == 2


def test_weights_are_checked_and_the_users_folder_comes_first(server, tmp_path, monkeypatch):
    digest = hashlib.sha256(b"right").hexdigest()
    weights = WeightsDownload("w", Weights(file="w.pth", url=f"{server.url}/w.pth", sha256=digest))
    (server.root / "w.pth").write_bytes(b"wrong")
    with pytest.raises(UserError, match="SHA256"):
        weights.get()
    (server.root / "w.pth").write_bytes(b"right")
    assert weights.verified() == (tmp_path / "cache" / "weights" / "w.pth", digest)
    monkeypatch.setenv("UNPAIRED_WEIGHTS", str(server.root))
    assert weights.get() == server.root / "w.pth"


@linux_only
def test_downloaded_and_unpacked_files_follow_the_umask(server, tmp_path):
    write_zip(server.root / "a.zip", ["nested/0.jpg"])  # its members have mode 0600
    previous_umask = os.umask(0o002)
    try:
        WeightsDownload("w", Weights(file="w.pth", url=f"{server.url}/a.zip")).get()
        ArchiveDownload("a", Archive(urls=[f"{server.url}/a.zip"])).get()
    finally:
        os.umask(previous_umask)
    modes = {path.name: path.stat().st_mode & 0o777 for path in (tmp_path / "cache").rglob("*")}
    assert (modes["w.pth"], modes["0.jpg"], modes["nested"]) == (0o664, 0o664, 0o775)
    assert set(modes.values()) == {0o664, 0o775}  # lock files too


@linux_only
def test_two_runs_share_one_download(server, tmp_path):
    write_zip(server.root / "a.zip", [f"horse2zebra/{x}/{n}.jpg" for x in SPLITS for n in range(3)])
    flags = "--task=horse2zebra", "--steps=1", *served_registry(server, horse2zebra=["a.zip"]).flags
    server.faults = [{"delay": 1}] * 3
    runs = [Child("run", "cyclegan", *flags, *sets(TINY), "--out", tmp_path / x) for x in "ab"]
    assert [run.status() for run in runs] == [0, 0], runs[0].said + runs[1].said
    assert len(server.requests) <= 3  # each asks whether it is there, and one gets it


@linux_only
def test_after_fetch_all_works_offline_from_a_read_only_copy(server, small, tmp_path, monkeypatch):
    for name in ("paintings", "landscape-photos"):
        write_zip(server.root / name, [f"{name}/{n}.jpg" for n in range(50)])
    metric = shutil.copy(Path(os.environ["UNPAIRED_WEIGHTS"], "colours.safetensors"), server.root)
    hub = tmp_path / "hub" / "models--timm--resnet18.a1_in1k"  # as an earlier download left it
    (hub / "refs").mkdir(parents=True)
    (hub / "refs" / "main").write_text("0" * 40)
    (hub / "snapshots" / ("0" * 40)).mkdir(parents=True)
    resnet = Path(os.environ["UNPAIRED_WEIGHTS"], small.weights[RESNET].file)
    shutil.copy(resnet, hub / "snapshots" / ("0" * 40) / "model.safetensors")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub.parent))
    monkeypatch.delenv("UNPAIRED_WEIGHTS")
    weights = {
        "colours": {"file": "c.safetensors", "url": f"{server.url}/{Path(metric).name}"},
        RESNET: {"file": "r.safetensors", "hub": f"{RESNET}/model.safetensors"},
    }
    torch.save(TEED().make().state_dict(), server.root / "teed.pth")
    # With random weights, all drawings would be blank, and so duplicates of each other.
    monkeypatch.setattr("unpaired_plugins.sketch.datasets.render_contours", lambda _, rgb: rgb)
    weights["teed"] = {"file": "teed.pth", "url": f"{server.url}/teed.pth"}
    archives = {x: {"urls": [f"{server.url}/{x}"]} for x in ("paintings", "landscape-photos")}
    sources = catalogue_of(tmp_path, archives=archives, weights=weights)
    registry = load_registry(small.files[0], [sources])
    settings = TINY | {"discriminators.Y": {"type": "features", "width": 4}}
    del settings["discriminators.Y.width"]
    fetch("cyclegan", task="sketch", settings=settings, registry=registry)

    copy = shutil.copytree(tmp_path / "cache", tmp_path / "the copy", copy_function=shutil.copy)
    for gone in ("cache", "hub"):
        shutil.rmtree(tmp_path / gone)
    for path in (*copy.rglob("*"), copy):
        path.chmod(0o555)
    monkeypatch.setenv("UNPAIRED_CACHE", str(copy))
    run = "run", "cyclegan", "--task=sketch", "--steps=2", *sets(settings), "--out", tmp_path / "r"
    for command in ([*run, "--dry-run"], run, ["evaluate", tmp_path / "r", "--metric=kid-small"]):
        child = Child(*command, *registry.flags, before=offline_and_unprivileged)
        assert child.status() == 0, child.said


@pytest.fixture
def unreachable(tmp_path):
    """A catalogue whose sources are all a closed loopback port, and whose demo is short."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        registry = load_registry()
        demo = registry.tasks["demo"].model_copy(deep=True).model_dump()
        for side in ("source", "target"):
            demo["settings"]["data"][side]["count"] = 4
        yield catalogue_of(
            tmp_path,
            tasks={"demo": demo},
            archives={name: {"urls": [f"{url}/{name}.zip"]} for name in registry.archives},
            weights={name: {"file": name, "url": f"{url}/{name}"} for name in registry.weights},
        )


def test_offline_all_that_is_missing_is_named_with_a_command_that_works(
    unreachable, tmp_path, capsys
):
    result = cli(
        capsys, "run", "dlpgan", "--task=landscape", "--steps=2", "--registry", unreachable
    )
    assert result.status == 2
    for missing in ("paintings.zip", "landscape-photos.zip", "/vgg16", "/dexined"):
        assert missing in result.err
    last_line = result.err.splitlines()[-1]
    assert "run cyclegan --task demo" in last_line
    subprocess.run(shlex.split(last_line), cwd=tmp_path, check=True)
    assert (tmp_path / "runs" / "cyclegan-demo" / "report.html").exists()


def test_the_command_offered_keeps_the_method_and_data_if_it_can(
    unreachable, catalogue, tmp_path, capsys
):
    entries, here = (yaml.safe_load(file.read_text()) for file in (unreachable, catalogue))
    entries["weights"] |= {name: x for name, x in here["weights"].items() if name != "dexined"}
    flags = ["--registry", catalogue_of(tmp_path, **entries)]
    assert "run dlpgan --task demo" in cli(capsys, "run", "dlpgan", "--task=landscape", *flags).err
    data = paint_domains(tmp_path / "my pictures")
    offered = cli(capsys, "run", "dlpgan", "--data", data, *flags).err.splitlines()[-1]
    assert f"run dlpgan --data '{data}' --preset quick" in offered
    message = cli(capsys, "run", "dlpgan", "--data", data, "--reverse", *flags).err
    assert "--preset quick --reverse" in message.splitlines()[-1]


@pytest.mark.parametrize(("method", "loss"), [("dlpgan", "semantic"), ("inkwash", "salient-edge")])
def test_missing_detector_weights_list_the_other_detectors(unreachable, data, method, loss):
    registry, key = load_registry(catalogues=[unreachable]), f"losses.{loss}.edges"

    def get_error_message(detector=None):
        settings = {key: detector} if detector else {}
        with pytest.raises(UserError) as raised:
            fetch(method, data=data, settings=settings, registry=registry)
        return str(raised.value)

    message = get_error_message()
    assert "replace dexined with another edge detector, which departs from the paper" in message
    assert re.findall(r"--set (\S+)", message) == [f"{key}=teed", f"{key}=sobel"]
    assert "--set" not in get_error_message("sobel")


def test_a_failed_detector_transfer_lists_the_other_detectors(server, catalogue, data):
    (server.root / "d.pth").write_bytes(b"corrupt")
    weights = {"dexined": {"file": "d.pth", "url": f"{server.url}/d.pth", "sha256": "0" * 64}}
    registry = load_registry(catalogues=[catalogue, catalogue_of(server.root, weights=weights)])
    with pytest.raises(UserError, match=r"(?s)SHA256.*--set losses.semantic.edges=teed"):
        fetch("dlpgan", data=data, registry=registry)
