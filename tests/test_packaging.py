import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from .helpers import TINY, UNPAIRED, sets


def test_a_wheel_holds_all_that_a_run_needs(data, tmp_path):
    source = tmp_path / "source"
    litter = shutil.ignore_patterns(".*", "runs", "build", "__pycache__", "*.egg-info", "venv")
    shutil.copytree(Path(__file__).parents[1], source, ignore=litter)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    packages = {path.name for path in (tmp_path / "site").iterdir() if path.suffix != ".dist-info"}
    assert packages == {"unpaired", "unpaired_plugins"}

    paths = [str(tmp_path / "site"), *filter(None, [os.environ.get("PYTHONPATH")])]
    there = {
        "cwd": tmp_path,
        "env": os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        "text": True,
    }
    where = "import unpaired, unpaired_plugins as p; print(unpaired.__file__, p.__file__)"
    assert subprocess.check_output([sys.executable, "-c", where], **there).count(paths[0]) == 2
    subprocess.check_output(
        [*UNPAIRED, "run", "cyclegan", "--data", data, "--steps=1", *sets(TINY)], **there
    )
    assert (tmp_path / "runs" / "cyclegan" / "report.html").exists()
