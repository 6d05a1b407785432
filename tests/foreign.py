"""Generators laid out as pytorch-CycleGAN-and-pix2pix and CUT save them, from stock layers."""

import torch
from torch import nn
from torch.nn import functional as F


class Model(nn.Module):
    def __init__(self, layers, join=lambda x, y: y, name="model"):
        super().__init__()
        self.add_module(name, nn.Sequential(*layers) if isinstance(layers, list) else layers)
        self.join = join

    def forward(self, x):
        return self.join(x, next(self.children())(x))


class Blur(nn.Module):
    """A fixed binomial filter that halves or doubles the size."""

    def __init__(self, channels, up):
        super().__init__()
        taps, self.up = torch.tensor([1.0, 3, 3, 1] if up else [1.0, 2, 1]) / 4, up
        self.register_buffer("filt", taps.outer(taps).repeat(channels, 1, 1, 1))

    def forward(self, x):
        if not self.up:
            return F.conv2d(F.pad(x, [1] * 4, "reflect"), self.filt, stride=2, groups=x.shape[1])
        padded = F.pad(x, [1] * 4, "replicate")
        return F.conv_transpose2d(padded, self.filt, stride=2, padding=3, groups=x.shape[1])


def resnet(blocks=9, dropout=False, blurred=False, norm=nn.InstanceNorm2d, inputs=3):
    def conv(a, b, kernel):
        return [nn.ReflectionPad2d(kernel // 2), nn.Conv2d(a, b, kernel), norm(b)]

    layers = [*conv(inputs, 4, 7), nn.ReLU()]
    for n in (4, 8):
        layers += [nn.Conv2d(n, 2 * n, 3, 1 if blurred else 2, 1), norm(2 * n), nn.ReLU()]
        layers += [Blur(2 * n, up=False)] * blurred
    for _ in range(blocks):
        inner = [*conv(16, 16, 3), nn.ReLU(), *[nn.Dropout()] * dropout, *conv(16, 16, 3)]
        layers.append(Model(inner, torch.add, "conv_block"))
    for n in (8, 4):
        if blurred:
            layers += [Blur(2 * n, up=True), nn.Conv2d(2 * n, n, 3, 1, 1)]
        else:
            layers.append(nn.ConvTranspose2d(2 * n, n, 3, 2, 1, 1))
        layers += [norm(n), nn.ReLU()]
    return Model([*layers, *conv(4, 3, 7)[:2], nn.Tanh()]).eval()


def unet(levels=8, dropout=False):
    def level(outer, inner, below, drop):
        down = [nn.LeakyReLU(0.2, inplace=True), nn.Conv2d(outer, inner, 4, 2, 1)]
        middle = [nn.InstanceNorm2d(inner), below] if below else []
        up = nn.ConvTranspose2d(2 * inner if below else inner, outer, 4, 2, 1)
        layers = [*down, *middle, nn.ReLU(), up, nn.InstanceNorm2d(outer), *[nn.Dropout()] * drop]
        return Model(layers, lambda x, y: torch.cat([x, y], 1))

    below = level(32, 32, None, False)
    for outer in [32] * (levels - 5) + [16, 8, 4]:
        below = level(outer, min(32, 2 * outer), below, dropout and outer == 32)
    up = nn.ConvTranspose2d(8, 3, 4, 2, 1)
    return Model(Model([nn.Conv2d(3, 4, 4, 2, 1), below, nn.ReLU(), up, nn.Tanh()])).eval()


def old_state(network):
    """With the running statistics that instance norms saved before PyTorch 0.4."""
    state = network.state_dict()
    for name, layer in network.named_modules():
        if isinstance(layer, nn.InstanceNorm2d):
            state[f"{name}.running_mean"] = torch.rand(layer.num_features)
            state[f"{name}.running_var"] = torch.rand(layer.num_features)
    return state


def remove_norm_biases(network):
    """Return the state as `--norm none` saves it, with a bias in the last convolution only."""
    state = network.state_dict()
    biases = [key for key in state if key.endswith("bias")]
    return {key: tensor for key, tensor in state.items() if key not in biases[:-1]}
