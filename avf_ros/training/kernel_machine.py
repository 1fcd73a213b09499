"""Bold's chapter 3: an SVM, or multiple kernel learning, on the streams' class scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from avf_ros.sensing.records import Array, Progress
from avf_ros.training.kernels import MKL_KERNELS, Kernel, Kernels, candidates
from avf_ros.training.lesson import Classifier, Lesson
from avf_ros.training.mkl import SOLVERS, one_against_all
from avf_ros.training.settings import KernelSettings

MAX_ROWS = 5000  # nine kernels of this many rows take 0.9 GB
COSTS = (0.1, 1, 10, 100)  # a tenth of Bold's, as the kernels here have unit variance
SELECTION_TOLERANCE = 1e-2


class KernelMachine(Classifier):
    def __init__(self, settings: KernelSettings, multiple: bool) -> None:
        super().__init__()
        self._p, self._solver = settings.p, SOLVERS[settings.solver if multiple else "average"]
        self._choices: list[Sequence[Kernel]] = (
            [MKL_KERNELS] if multiple else [[kernel] for kernel in candidates(settings.name)]
        )

    def _standardised(self, inputs: Sequence[Tensor]) -> Tensor:
        return (torch.cat(list(inputs), 1) - self.centre) * self.gain

    def forward(self, *inputs: Tensor) -> Tensor:
        # Where classes overlap, thousands of large terms cancel, which float32 cannot carry.
        grams = self.kernels.between(self._standardised(inputs).double(), self.support)
        return (grams @ self.coefficients).sum(0).float() + self.bias

    def fit(self, lesson: Lesson, progress: Progress) -> Tensor:
        x = torch.cat(lesson.plain(), 1)
        self.centre, self.gain = nn.Buffer(x.mean(0)), nn.Buffer(1 / x.std(0).clamp(min=1e-4))
        x = self._standardised([x])
        tried = []
        for choice in self._choices:
            grams = Kernels(choice, x).among(x).numpy()
            for cost in COSTS:
                scores = self._cross_validated(grams, lesson, cost)
                right = (scores.argmax(1) == lesson.labels)[lesson.testable].sum()
                # Of equals, the smoothest: the lowest cost, then the first kernel.
                tried.append(((right, -cost), choice, cost, scores))
                progress(f"Kernels on {lesson.title}", len(tried), len(self._choices) * len(COSTS))
            del grams
        _, choice, self._cost, scores = max(tried, key=lambda attempt: attempt[0])
        self.kernels = Kernels(choice, x)
        grams = self.kernels.among(x).numpy()
        solutions = one_against_all(
            grams, lesson.labels, self._cost, self._p, self._solver
        ).values()
        self._weights = np.array([solution.weights for solution in solutions])
        dual = np.array([solution.coefficients for solution in solutions])
        used = np.flatnonzero(dual.any(0)).tolist()
        self.support = nn.Buffer(x[used].double())
        by_kernel = np.einsum("ck,cs->ksc", self._weights, dual[:, used])
        self.coefficients = nn.Buffer(torch.tensor(by_kernel))
        self.bias = nn.Buffer(torch.tensor([solution.bias for solution in solutions]))
        own = np.array([solution.scores for solution in solutions]).T
        return torch.tensor(np.where(lesson.testable[:, None], scores, own)).float()

    def _cross_validated(self, grams: Array, lesson: Lesson, cost: float) -> Array:
        scores = np.full((len(lesson.labels), lesson.classes), -1.0)
        for fold in np.unique(lesson.folds[lesson.testable]):
            out = lesson.folds == fold
            taught = np.where(out, -1, lesson.labels)
            found = one_against_all(grams, taught, cost, self._p, self._solver, SELECTION_TOLERANCE)
            for label, solution in found.items():
                scores[out, label] = solution.scores[out]
        return scores

    def findings(self) -> dict[str, Any]:
        weights = zip(self.kernels.kernels, self._weights.T.round(4).tolist(), strict=True)
        return {"cost": self._cost, "kernel_weights": {str(k): by_class for k, by_class in weights}}
