import json
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from unpaired import load_registry
from unpaired.cli import main
from unpaired.hardware import Hardware
from unpaired.plugin import hookimpl
from unpaired.recipe.options import schema_of
from unpaired.recipe.parts import Parts
from unpaired.testing.bench import pictures
from unpaired.testing.networks import model_around
from unpaired.training.proceed import build_method
from unpaired.training.request import Request
from unpaired.training.trainer import Trainer

NARROW = {
    "generators.G.width": 4,
    "generators.F.width": 4,
    "discriminators.X.width": 4,
    "discriminators.Y.width": 4,
    "data.size": 32,
}
TINY = {
    **NARROW,
    "generators.G.blocks": 1,
    "generators.F.blocks": 1,
    "method.pool": 3,
    "train.average": 0.9,
    "train.log_every": 1,
    "train.precision": "float32",
}
GENERATORS = [
    *((name, {}) for name in load_registry().generators),
    *((name, {"skip": True}) for name in ("antialiased", "attention", "munit", "adain")),
    ("resnet", {"resize": True}),
    ("resnet", {"skip": True}),
    ("resnet", {"skip": True, "line_art": True}),
    ("dense-fusion", {"skip": True, "backbone": "resnet18.a1_in1k"}),
]
UNPAIRED = [sys.executable, "-m", "unpaired"]


def sets(settings):
    return [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]


def paint(path, size=(40, 48), colour=(200, 60, 60), seed=0):
    """Save smooth blotches around a colour."""
    blotches = np.random.default_rng(seed).normal(0, 25, (5, 5, 1)) + colour
    image = Image.fromarray(blotches.clip(0, 255).astype(np.uint8)).resize(size, Image.BICUBIC)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
    return path


def paint_domains(root, folders=("trainA", "trainB"), count=8, first=0):
    """A red domain and a blue one."""
    for folder, colour in zip(folders, [(200, 60, 60), (60, 60, 200)], strict=True):
        for number in range(first, first + count):
            paint(root / folder / f"{number}.png", colour=colour, seed=number + colour[0])
    return root


def plugin(**kinds):
    """A plugin object that registers constructors by kind and name."""

    def hook(entries):
        return hookimpl(lambda register: [register(*entry) for entry in entries.items()])

    return SimpleNamespace(**{f"register_{kind}": hook(entries) for kind, entries in kinds.items()})


def method_of(name, registry, settings=None, preset=None):
    recipe = Request(name, preset=preset, settings=settings or {}).resolve(registry)
    return build_method(Parts(recipe, registry))


def trainer_of(name, registry, settings, device="cpu"):
    method = method_of(name, registry, settings)
    recipe = method.translator.recipe
    return Trainer(method, recipe, Hardware.pick(device, recipe.train.precision))


def pixels(seed=0, batch=1, size=32):
    return np.random.default_rng(seed).integers(0, 256, (2, batch, size, size, 3), dtype=np.uint8)


def images(count=1, size=32):
    return torch.rand(count, 3, size, size) * 2 - 1


def small_options(generator):
    known = schema_of(load_registry().generators[generator].load()).model_fields
    small = {"width": 4, "blocks": 1, "evaluations": 3, "stages": 3, "content": "relu3_1"}
    return {key: value for key, value in small.items() if key in known}


def narrow_model(generator, **options):
    """An untrained model around any registered generator."""
    return model_around(generator, load_registry(), **small_options(generator) | options)


def scenery(height, width):
    return pictures(1, height, width)


def relative_error(found, wanted):
    return float((found.double() - wanted.double()).norm() / wanted.double().norm())


def assert_same_tensors(first, second):
    first, second = load_file(first), load_file(second)
    assert first.keys() == second.keys()
    assert [key for key in first if not torch.equal(first[key], second[key])] == []


def logged(run):
    log = run / "metrics.jsonl"
    lines = log.read_text().splitlines() if log.exists() else []
    return [json.loads(line) for line in lines if line.endswith("}")]


def cli(capsys, *arguments):
    """Run the command line in this process."""
    capsys.readouterr()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "argv", ["__main__.py", *map(str, arguments)])
        main()
    out, err = capsys.readouterr()
    return SimpleNamespace(status=stop.value.code, out=out, err=err)


def spawn(*arguments):
    return subprocess.Popen([*UNPAIRED, *map(str, arguments)], stderr=subprocess.PIPE, text=True)


def wait_for(condition, process):
    for _ in range(24_000):
        if condition():
            return
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    process.kill()
    pytest.fail("the process never got that far")
