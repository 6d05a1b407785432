"""The networks behind FID and KID, loaded from files of seeded values in the published layouts."""

import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional as F
from torchvision.models import inception_v3

from unpaired import UserError, load_registry, score
from unpaired.nn.extractors import Dino, Inception, StandardInception

from .helpers import images, relative_error


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def drawn(network):
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
        if isinstance(layer, nn.BatchNorm2d):
            layer.running_mean.normal_(0, 0.1)
            layer.running_var.uniform_(0.8, 1.2)
    return network.eval()


def test_inception_is_torchvisions(tmp_path):
    theirs = drawn(inception_v3(aux_logits=False, init_weights=False))
    save_file(theirs.state_dict(), tmp_path / "weights.safetensors")
    theirs.fc, ours, batch = nn.Identity(), Inception(), images(2, 299)
    ours.load(tmp_path / "weights.safetensors")
    assert relative_error(ours(batch), theirs(batch)) < 1e-4


def test_the_standard_inception_loads_from_a_local_file_and_is_named_in_its_score(
    tested, tmp_path, monkeypatch
):
    from torch_fidelity import FeatureExtractorInceptionV3

    with monkeypatch.context() as patch:  # build the layers without their download
        patch.setattr(nn.Module, "load_state_dict", lambda *_, **__: None)
        torch.save({}, tmp_path / "empty.pth")
        theirs = drawn(FeatureExtractorInceptionV3("", ["2048"], str(tmp_path / "empty.pth")))
    registry = load_registry()
    file = tmp_path / registry.weights["inception-standard"].file
    torch.save(theirs.state_dict(), file)
    ours, levels = StandardInception(), torch.randint(256, (2, 3, 40, 40), dtype=torch.uint8)
    ours.load(file)
    assert relative_error(ours(levels / 127.5 - 1), theirs(levels)[0]) < 1e-5

    monkeypatch.setenv("UNPAIRED_WEIGHTS", str(tmp_path))
    result = score(tested / "testA", tested / "testB", metrics=["fid-standard"], device="cpu")
    found = result.translated["fid-standard"]
    assert found.value > 0 and found.extractor == "inception-2015-12-05"


def test_a_standard_inception_file_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save(Trap(), tmp_path / "weights.pth")
    with pytest.raises(UserError, match="Get the inception-standard weights"):
        StandardInception().load(tmp_path / "weights.pth")
    assert not (tmp_path / "ran").exists()


def test_dino_is_the_transformer_that_its_file_describes(tmp_path):
    state = {}

    def tensor(name, *shape, mean=0.0):
        state[name] = mean + 0.03 * torch.randn(shape)
        return state[name]

    def linear(x, name, width=384):
        return F.linear(
            x, tensor(f"{name}.weight", width, x.shape[-1]), tensor(f"{name}.bias", width)
        )

    def norm(x, name):
        weight, bias = tensor(f"{name}.weight", 384, mean=1), tensor(f"{name}.bias", 384)
        return F.layer_norm(x, [384], weight, bias, 1e-6)

    batch, stem = images(1, 224), "embeddings.patch_embeddings.projection"
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    weights = tensor(f"{stem}.weight", 384, 3, 14, 14), tensor(f"{stem}.bias", 384)
    x = F.conv2d(((batch + 1) / 2 - mean) / std, *weights, stride=14)
    places = tensor("embeddings.position_embeddings", 1, 1370, 384)
    x += F.interpolate(places[:, 1:].mT.reshape(1, 384, 37, 37), 16, mode="bicubic")
    x = torch.cat([tensor("embeddings.cls_token", 1, 1, 384) + places[:, :1], x.flatten(2).mT], 1)
    for at in (f"encoder.layer.{number}" for number in range(12)):
        y = norm(x, f"{at}.norm1")
        q, k, v = (
            linear(y, f"{at}.attention.attention.{name}").view(257, 6, 64).transpose(0, 1)
            for name in ("query", "key", "value")
        )
        y = ((q @ k.mT / 8).softmax(2) @ v).transpose(0, 1).reshape(1, 257, 384)
        y = linear(y, f"{at}.attention.output.dense")
        x = x + y * tensor(f"{at}.layer_scale1.lambda1", 384, mean=1)
        y = linear(F.gelu(linear(norm(x, f"{at}.norm2"), f"{at}.mlp.fc1", 1536)), f"{at}.mlp.fc2")
        x = x + y * tensor(f"{at}.layer_scale2.lambda1", 384, mean=1)
    wanted = norm(x, "layernorm")[:, 0]

    save_file(state, tmp_path / "weights.safetensors")
    ours = Dino()
    ours.load(tmp_path / "weights.safetensors")
    assert relative_error(ours(batch), wanted) < 1e-4
