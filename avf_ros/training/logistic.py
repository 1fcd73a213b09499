"""Logistic regression, with its penalty chosen on held-out groups."""

import torch
from torch import Tensor, nn

from avf_ros.training.optimise import minimise

PENALTIES = (1.0, 1e-1, 1e-2, 1e-3, 1e-4)


def fit_logistic(
    features: Tensor, labels: Tensor, classes: int, folds: Tensor, tested: list[int]
) -> tuple[nn.Linear, Tensor]:
    """The layer fitted on all rows, and each row's scores when its fold was held out.

    Only the folds in `tested` are held out; the other rows' scores are NaN.
    """
    centre = features.mean(0)
    features = features - centre
    held_out = torch.full((len(PENALTIES), len(labels), classes), torch.nan)
    for fold in tested:
        out = folds == fold
        layer = nn.Linear(features.shape[1], classes)
        for number, penalty in enumerate(PENALTIES if out.any() and not out.all() else ()):
            _fit(layer, features[~out], labels[~out], penalty)
            held_out[number, out] = layer(features[out]).detach()
    scored = held_out[0, :, 0].isfinite()
    losses = [nn.functional.cross_entropy(scores[scored], labels[scored]) for scores in held_out]
    best = int(torch.stack(losses).argmin()) if scored.any() else len(PENALTIES) // 2
    layer = nn.Linear(features.shape[1], classes)
    _fit(layer, features, labels, PENALTIES[best])
    layer.requires_grad_(False)
    layer.bias.sub_(layer.weight @ centre)
    return layer, held_out[best]


def _fit(layer: nn.Linear, features: Tensor, labels: Tensor, penalty: float) -> None:
    def loss() -> Tensor:
        # The smoothing keeps the score of a class with no rows here finite.
        error = nn.functional.cross_entropy(
            layer(features), labels, label_smoothing=1 / len(labels)
        )
        return error + penalty / 2 * layer.weight.square().sum()

    minimise(list(layer.parameters()), loss)
