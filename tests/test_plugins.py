import pytest
import torch
from torch import nn

from unpaired import UserError, load, load_registry, train
from unpaired.plugin import Batch, Method, Phase, Term

from .helpers import NARROW, TINY, cli, images, logged, method_of, paint, paint_domains, plugin


class Bright(Term):
    """Pulls the translation's brightness to a level."""

    needs = ("translation",)

    def __init__(self, *, level: float = 0.0):
        super().__init__()
        self.level = level

    def forward(self, images):
        return (images.translation.mean() - self.level).square()


class Normed(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3), nn.Tanh())


class MatchColour(Method):
    def phases(self):
        return [Phase("generators", [self.translator], self.losses)]

    def losses(self, batch):
        gap = self.translator(batch.source).mean((0, 2, 3)) - batch.target.mean((0, 2, 3))
        return {"colour": gap.square().sum()}


def test_a_new_loss_joins_a_bundled_recipe_and_its_model_loads_without_it(data, tmp_path):
    registry = load_registry([plugin(losses={"bright": Bright})])
    settings = TINY | {"losses.glow": {"type": "bright", "weight": 2, "level": "0.5"}}
    run = train("cyclegan", data=data, settings=settings, steps=2, out=tmp_path, registry=registry)
    assert logged(run.path)[-1]["glow"] > 0
    assert run.recipe.losses["glow"].options == {"level": 0.5}
    assert load(run.path).translate(images()).shape == (1, 3, 32, 32)


def test_a_new_method_and_generator_get_the_whole_trainer(data, tmp_path):
    registry = load_registry(
        [plugin(methods={"match": MatchColour}, generators={"normed": Normed})]
    )
    (tmp_path / "match.yaml").write_text(
        "method: {type: match}\ngenerators: {G: {type: normed}}\ndata: {size: 32}\n"
        "optimizers: {generators: {lr: 0.05}}\ntrain: {steps: 60, average: 0.5}\n"
    )
    run = train(tmp_path / "match.yaml", data=data, out=tmp_path / "run", registry=registry)
    losses = [row["colour"] for row in logged(run.path)]
    assert losses[-1] < losses[0] / 5
    with pytest.raises(UserError, match="one direction only"):
        load(run.path, registry=registry).translate(images(), reverse=True)
    with pytest.raises(UserError, match=r"needs a plugin .* 'normed'"):
        load(run.path)


def test_passes_are_not_batched_through_a_network_that_mixes_images():
    registry = load_registry([plugin(generators={"normed": Normed})])
    method = method_of("cyclegan", registry, NARROW | {"generators.G": {"type": "normed"}})
    x, y = images(), images() / 4
    batch = Batch(x, y)
    method.generator_losses(batch)
    assert torch.allclose(batch.shared["Y"], method.translator(x))


def test_a_term_is_told_when_it_reads_what_it_did_not_ask_for():
    class Careless(Bright):
        needs = ("source",)

    registry = load_registry([plugin(losses={"careless": Careless})])
    method = method_of("cyclegan", registry, NARROW | {"losses.extra.type": "careless"})
    with pytest.raises(AttributeError, match="not in its `needs`"):
        method.generator_losses(Batch(images(), images()))


def test_a_plugin_file_is_listed_with_its_origin(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "from unpaired.plugin import hookimpl\n"
        "@hookimpl\n"
        "def register_edges(register):\n"
        "    register('plain', 'torch.nn:Identity', 'Changes nothing')\n"
    )
    listing = cli(capsys, "list", "edges", "--plugin", tmp_path / "mine.py").out
    assert f"Changes nothing  [{tmp_path / 'mine.py'}]" in listing
    assert "plain" not in load_registry().edges


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"loses": {}}, "Did you mean 'register_losses'"),
        ({"losses": {"cycle": Bright}}, "'cycle' already comes from unpaired.builtin"),
        ({}, "@hookimpl"),
    ],
)
def test_a_faulty_plugin_is_explained(kinds, message):
    with pytest.raises(UserError, match=message):
        load_registry([plugin(**kinds)])


@pytest.mark.parametrize(
    ("flat", "chosen", "toward"),
    [("trainA", "auto", "target"), ("trainB", "auto", "source"), ("trainB", "target", "target")],
)
def test_asymmetrygan_points_the_larger_generator_at_higher_entropy(
    tmp_path, capsys, flat, chosen, toward
):
    for file in (paint_domains(tmp_path / "data") / flat).iterdir():
        paint(file, size=(1, 1))
    settings = NARROW | {"rules.entropy.toward": chosen}
    run = train(
        "asymmetrygan", data=tmp_path / "data", settings=settings, steps=1, out=tmp_path / "r"
    )
    assert ("Image entropy" in capsys.readouterr().err) == (chosen == "auto")
    again = train(run.path / "recipe.yaml", out=tmp_path / "again")
    for recipe in (run.recipe, again.recipe, load(run.path).recipe):
        assert recipe.rules["entropy"]["toward"] == toward
        assert recipe.generators["G"].options["blocks"] == (9 if toward == "target" else 6)
