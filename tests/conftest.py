import os
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

from benchmarks.weights import write_seeded_weights
from unpaired import load_registry, train

from .helpers import TINY, paint_domains
from .small_metrics import write_small_weights

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def offline(tmp_path_factory):
    """Tests have caches of their own, and every download that they did not set up fails."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UNPAIRED_CACHE", str(home / "cache"))
        patch.setenv("UNPAIRED_WEIGHTS", str(home / "weights"))
        patch.setenv("HF_HOME", str(home / "hub"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(home / "hub"))
        yield


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def catalogue(offline):
    """A --registry file whose VGG, ResNet and DexiNed are files of seeded values."""
    return write_seeded_weights(Path(os.environ["UNPAIRED_WEIGHTS"]))


@pytest.fixture(scope="session")
def registry(catalogue):
    return load_registry(catalogues=[catalogue])


@pytest.fixture(scope="session")
def small(catalogue):
    """A registry that also has the cheap metrics `fid-small` and `kid-small`."""
    weights = write_small_weights(catalogue.parent)
    return load_registry([Path(__file__).with_name("small_metrics.py")], [catalogue, weights])


@pytest.fixture(scope="session")
def tested(tmp_path_factory):
    """Data with a test split that is large enough for every metric."""
    root = paint_domains(tmp_path_factory.mktemp("tested"), count=24)
    return paint_domains(root, ("testA", "testB"), count=12, first=100)


@pytest.fixture(scope="session")
def rivals(tested, tmp_path_factory):
    """Two seeds of one recipe and one of another, which tests must not change."""
    root = tmp_path_factory.mktemp("rivals")
    runs = [
        ("cyclegan-0", "cyclegan", 0),
        ("cyclegan-1", "cyclegan", 1),
        ("asym", "asymmetrygan", 0),
    ]
    return [
        train(method, data=tested, settings=TINY, steps=3, seed=seed, out=root / name, device="cpu")
        for name, method, seed in runs
    ]


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return paint_domains(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def trained(data, tmp_path_factory):
    """A finished run, which tests must not change."""
    out = tmp_path_factory.mktemp("trained") / "run"
    return train("cyclegan", data=data, settings=TINY, steps=12, out=out, device="cpu")


@pytest.fixture
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the folder of real images and weights is not beside this checkout")
    return folder


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("there is no CUDA GPU")
