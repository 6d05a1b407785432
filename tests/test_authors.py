"""What a plugin's author meets: the scaffold, notebooks, and reports of faults."""

import os
import subprocess
import sys

import pytest

from unpaired import UserError, load_registry, train
from unpaired.evaluation.scorer import build_metrics
from unpaired.plugin import Builder, Part

from .helpers import TINY, UNPAIRED, cli, logged, sets
from .test_plugins import Bright

HOOK = "from unpaired.plugin import hookimpl\n"


def test_a_new_plugin_installs_passes_and_mixes_with_bundled_parts(
    data, catalogue, tmp_path, capsys
):
    folder, site = tmp_path / "my plugin", tmp_path / "site"
    assert cli(capsys, "new-plugin", "my-gan", "--out", folder).out == f"{folder}\n"
    paths = os.pathsep.join([str(site), *filter(None, [os.environ.get("PYTHONPATH")])])

    def run(*command):
        environment = os.environ | {"PYTHONPATH": paths}
        done = subprocess.run(command, cwd=folder, env=environment, text=True, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    offline = "--no-index", "--no-build-isolation"
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, ".")
    assert "3 passed" in run(sys.executable, "-m", "pytest")
    assert "[unpaired-my-gan]" in run(*UNPAIRED, "list", "losses")
    mixed = sets({"losses.mine.type": "my-gan", "generators.F.type": "my-gan", "data.size": 32})
    flags = "--preset=quick", "--data", data, "--steps=2", "--registry", catalogue, "--out=run"
    run(*UNPAIRED, "run", "dlpgan", *flags, *mixed)
    assert {"mine", "semantic"} <= logged(folder / "run")[-1].keys()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("My GAN", "lower-case"),
        ("../up", "lower-case"),
        ("cut", "has a recipe cut"),
        ("plugins", "installed already"),
        ("taken", "not empty"),
    ],
)
def test_a_new_plugin_overwrites_nothing(name, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken" / "work").mkdir(parents=True)
    result = cli(capsys, "new-plugin", name)
    assert result.status == 2 and message in result.err
    assert len(list(tmp_path.rglob("*"))) == 2


def test_a_notebook_cell_adds_a_part_again_but_cannot_take_a_bundled_name(data, tmp_path):
    registry = load_registry()
    for _ in range(2):
        registry.add("losses", "bright", Bright)
    settings = TINY | {"losses.glow.type": "bright"}
    run = train("cyclegan", data=data, settings=settings, steps=1, out=tmp_path, registry=registry)
    assert "glow" in logged(run.path)[0]
    with pytest.raises(UserError, match="already comes from"):
        registry.add("losses", "cycle", Bright)


def install(site, name, code):
    (info := site / f"{name}-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[unpaired]\n{name} = plugin_{name}\n")
    (site / f"plugin_{name}.py").write_text(code)


def edges(*names):
    calls = ", ".join(f"register({name!r}, 'torch.nn:Identity')" for name in names)
    return f"{HOOK}register_edges = hookimpl(lambda register: [{calls}])\n"


def test_each_faulty_package_is_named_and_all_else_works(tmp_path, monkeypatch, capsys):
    lazy = "register_metrics = hookimpl(lambda register: register('late', 'no_module:Metric'))"
    packages = {
        "alpha": edges("contested"),
        "beta": edges("contested", "betas"),
        "broken": "import no_module",
        "exits": "raise SystemExit(3)",
        "misspelt": edges("kept") + "register_loses = hookimpl(lambda register: None)",
        "unmarked": edges("also") + "def register_losses(register): ...",
        "raising": HOOK + "register_losses = hookimpl(lambda register: 1 / 0)",
        "lazy": HOOK + lazy,
    }
    for name, code in packages.items():
        install(tmp_path, name, code)
    monkeypatch.syspath_prepend(tmp_path)
    registry = load_registry()
    assert "psnr" in build_metrics(registry)
    origins = [registry.edges.origins[name] for name in ("contested", "betas", "kept", "also")]
    assert origins == ["alpha", "beta", "misspelt", "unmarked"]
    said = capsys.readouterr().err
    for report in (
        "beta: the edge detector 'contested' already comes from alpha",
        "broken: it failed to import: ModuleNotFoundError",
        "exits: it failed to import",
        "misspelt: Unknown hook 'register_loses'. Did you mean 'register_losses'",
        "unmarked: register_losses is not marked",
        "raising: register_losses raised ZeroDivisionError",
        "lazy: no_module:Metric failed to import",
    ):
        assert f"In the plugin {report}" in said
    assert "plugin_raising.py, line 2" in said


@pytest.mark.parametrize(
    "program",
    [[*UNPAIRED, "list"], [sys.executable, "-c", "import unpaired as u; u.load_registry()"]],
)
def test_nothing_is_imported_from_the_working_directory(program, tmp_path):
    trap = "open('imported', 'w')"
    install(tmp_path, "stray", trap)
    for name in ("plugin.py", "plugins.py", "registry.py", *["pluggy.py"] * ("-m" in program)):
        (tmp_path / name).write_text(trap)
    subprocess.run(program, cwd=tmp_path, check=True, capture_output=True)
    assert not (tmp_path / "imported").exists()


TYPE_CHECKING_PLUGIN = """{future_import}
from typing import TYPE_CHECKING
from pydantic import PositiveInt
from unpaired.plugin import Term
if TYPE_CHECKING:
    from fractions import Fraction
    from unpaired.plugin import Parts

class Scaled(Term):
    def __init__(self, parts: Parts, *, factor: PositiveInt = 1) -> None:
        super().__init__()
        self.factor = factor

class Inherited(Scaled):
    pass

def build_scaled(parts: Parts, *, factor: PositiveInt = 1) -> Fraction:
    return Scaled(parts, factor=factor)

def build_unresolvable(*, factor: Fraction | None = None): ...
"""


@pytest.mark.parametrize("future_import", ["", "from __future__ import annotations"])
def test_annotations_may_name_types_imported_under_type_checking(future_import):
    if not future_import and sys.version_info < (3, 14):
        pytest.skip("annotations are deferred from Python 3.14")
    namespace, registry = {"__name__": __name__}, load_registry()
    exec(TYPE_CHECKING_PLUGIN.format(future_import=future_import), namespace)
    for name in ("Scaled", "Inherited", "build_scaled", "build_unresolvable"):
        registry.add("losses", name, namespace[name])
    for name in ("Scaled", "Inherited", "build_scaled"):
        assert Builder(registry).build("losses", Part(type=name, factor=3)).factor == 3
        with pytest.raises(UserError, match="greater than 0"):
            Builder(registry).build("losses", Part(type=name, factor=0))
    with pytest.raises(UserError, match=r"option factor .* outside TYPE_CHECKING"):
        Builder(registry).build("losses", "build_unresolvable")
