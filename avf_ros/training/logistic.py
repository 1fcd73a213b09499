"""Logistic regression, with its penalty chosen on held-out groups."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from avf_ros.sensing.records import Progress
from avf_ros.training.lesson import Classifier, Lesson
from avf_ros.training.optimise import minimise

PENALTIES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)
SHARPENINGS = 2 ** torch.arange(-2, 5, 0.5)


class Logistic(Classifier):
    """Each input weighs the same at the outset, whatever its width and its units."""

    def __init__(self, blocks: Sequence[int] = ()) -> None:
        """`blocks` are the widths to weigh alike, where they are not the inputs' own."""
        super().__init__()
        self._blocks = blocks

    def forward(self, *inputs: Tensor) -> Tensor:
        weights = self.layer.weight.split([values.shape[1] for values in inputs], 1)
        return sum((x @ w.T for x, w in zip(inputs, weights, strict=True)), self.layer.bias)

    def fit(self, lesson: Lesson, progress: Progress) -> Tensor:
        inputs, taught = lesson.varied()
        blocks = self._blocks or [values.shape[1] for values in inputs]
        x = torch.cat(inputs, 1)
        del inputs
        centre, gain = x.mean(0), feature_gains(x, blocks)
        x.sub_(centre).mul_(gain)
        plain = (torch.cat(lesson.plain(), 1) - centre) * gain
        labels, folds = torch.from_numpy(lesson.labels), np.unique(lesson.folds[lesson.testable])

        def fit(rows: Tensor | slice, penalties: Sequence[float]) -> list[nn.Linear]:
            return _fit(x[rows], labels[taught][rows], lesson, penalties)

        def score(fold: int, penalties: Sequence[float], into: Tensor) -> None:
            out = torch.from_numpy((lesson.folds == fold) & lesson.testable)
            layers = fit(torch.from_numpy(lesson.folds[taught] != fold), penalties)
            into[:, out] = torch.stack([layer(plain[out]) for layer in layers])
            progress(f"Regression on {lesson.title}", int((folds <= fold).sum()), len(folds))

        tried = torch.full((len(PENALTIES), len(labels), lesson.classes), torch.nan)
        fair_folds = np.unique(lesson.folds[lesson.fair])
        for fold in fair_folds:
            score(fold, PENALTIES, tried)
        fair = torch.from_numpy(lesson.fair)
        best = _best(tried[:, fair], labels[fair]) if fair.any() else len(PENALTIES) // 2
        for fold in np.setdiff1d(folds, fair_folds):
            score(fold, [PENALTIES[best]], tried[best : best + 1])
        (self.layer,) = fit(slice(None), [PENALTIES[best]])
        scores = torch.where(tried[best].isnan(), self.layer(plain), tried[best])
        self.layer.weight.mul_(gain)
        self.layer.bias.sub_(self.layer.weight @ centre)
        return scores


def feature_gains(x: Tensor, blocks: Sequence[int]) -> Tensor:
    """Half way to standardising, so that a feature that is nearly constant stays small."""
    gains = []
    for spread in x.std(0).split(list(blocks)):
        gain = 1 / (spread + spread.mean() / 2 + 1e-4)
        gains.append(gain / (spread * gain).norm().clamp(min=0.1))
    return torch.cat(gains)


def _best(tried: Tensor, labels: Tensor) -> int:
    """The head sets the temperature afterwards, so each penalty is judged at its best one."""
    losses = [
        min(float(nn.functional.cross_entropy(factor * scores, labels)) for factor in SHARPENINGS)
        for scores in tried
    ]
    return int(np.argmin(losses))


def _fit(x: Tensor, labels: Tensor, lesson: Lesson, penalties: Sequence[float]) -> list[nn.Linear]:
    """A layer for each penalty. Each starts from the one before."""
    counts = labels.bincount(minlength=lesson.classes)
    class_weights = 1 / counts.clamp(min=counts[counts > 0].min()) if lesson.balanced else None
    layers = [nn.Linear(x.shape[1], lesson.classes) for _ in penalties]
    start = {name: 0 * value for name, value in layers[0].state_dict().items()}
    for layer, penalty in zip(layers, penalties, strict=True):

        def loss(layer: nn.Linear = layer, penalty: float = penalty) -> Tensor:
            # The smoothing keeps the score of a class with no rows here finite.
            error = nn.functional.cross_entropy(
                layer(x), labels, class_weights, label_smoothing=1 / len(labels)
            )
            return error + penalty / 2 * layer.weight.square().sum()

        layer.load_state_dict(start)
        minimise(list(layer.parameters()), loss)
        start = layer.requires_grad_(False).state_dict()
    return layers
