"""CaffeNet, the layout of Bold's streams. It has no published weights here."""

import torch
from torch import nn


def caffenet(channels: int, shape: tuple[int, int], up_to_pool5: bool) -> nn.Sequential:
    """Layers 1 to 7. Middle fusion joins the streams before FC6, and so leaves out 6 and 7."""

    def convolution(*sizes: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
        before, after, side = sizes
        padding = side // 2 if stride == 1 else 0
        return [nn.Conv2d(before, after, side, stride, padding, groups=groups), nn.ReLU()]

    layers = nn.Sequential(
        *convolution(channels, 96, 11, stride=4),
        nn.MaxPool2d(3, 2),
        nn.LocalResponseNorm(5),
        *convolution(96, 256, 5, groups=2),
        nn.MaxPool2d(3, 2),
        nn.LocalResponseNorm(5),
        *convolution(256, 384, 3),
        *convolution(384, 384, 3, groups=2),
        *convolution(384, 256, 3, groups=2),
        nn.MaxPool2d(3, 2),
        nn.Flatten(),
    )
    if not up_to_pool5:
        pool5 = layers(torch.zeros(1, channels, *shape)).shape[1]
        for before in (pool5, 4096):
            layers.extend([nn.Linear(before, 4096), nn.ReLU(), nn.Dropout()])
    for layer in layers:
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return layers
