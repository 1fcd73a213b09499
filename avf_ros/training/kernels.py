"""The seven kernels of Bold's Table 3.1, and the nine that its multiple kernel learning mixes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
PAIRS_AT_ONCE = 2**24  # times features, where each pair is compared feature by feature


class Kernel(NamedTuple):
    name: str
    parameter: float = 1.0
    """A polynomial's degree; otherwise gamma, in units of one over the mean comparison."""

    def __str__(self) -> str:
        return f"{self.name} {self.parameter:g}"


def _products(a: Tensor, b: Tensor) -> Tensor:
    return a @ b.T


def _squared_distances(a: Tensor, b: Tensor) -> Tensor:
    return ((a * a).sum(1, keepdim=True) + (b * b).sum(1) - 2 * a @ b.T).relu()


def _city_blocks(a: Tensor, b: Tensor) -> Tensor:
    return (a[:, None] - b).abs().sum(2)


def _chi_squared(a: Tensor, b: Tensor) -> Tensor:
    """Defined for features that are not negative, so they are moved up and cut off at 0."""
    a, b = (a + 3).relu()[:, None], (b + 3).relu()
    return ((a - b) * (a - b) / (a + b + 1e-6)).sum(2)


_KERNELS: dict[str, tuple[Callable[..., Tensor], Callable[[Tensor, float], Tensor]]] = {
    "linear": (_products, lambda compared, _: compared),
    "rbf": (_squared_distances, lambda compared, gamma: (-gamma * compared).exp()),
    "poly": (_products, lambda compared, degree: (compared + 1) ** int(degree)),
    "sigmoid": (_products, lambda compared, gamma: (gamma / 16 * compared).tanh()),
    "laplacian": (_city_blocks, lambda compared, gamma: (-gamma * compared).exp()),
    "chi2": (_chi_squared, lambda compared, gamma: (-gamma * compared).exp()),
    "additive_chi2": (_chi_squared, lambda compared, _: -compared),
}


def candidates(name: str) -> list[Kernel]:
    """The kernels of this name that cross-validation chooses between."""
    parameters = {"linear": (1,), "additive_chi2": (1,), "poly": (1, 2, 3, 4)}.get(name, WIDTHS)
    return [Kernel(name, parameter) for parameter in parameters]


MKL_KERNELS = (*candidates("rbf"), *candidates("poly"))


class Kernels:
    """Some kernels on standardised features, each scaled to unit variance on the training rows."""

    def __init__(self, kernels: Sequence[Kernel], training: Tensor) -> None:
        self.kernels = kernels
        sample = training[:: -(-len(training) // 500)]
        self._units = {
            compare: max(float(compare(sample, sample).abs().mean()), 1e-6)
            for compare in (_KERNELS[kernel.name][0] for kernel in kernels)
        }
        self._gains = [1.0] * len(kernels)
        self._gains = [
            1 / max(float(gram.diagonal().mean() - gram.mean()), 1e-6)
            for gram in self.between(sample, sample)
        ]

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        """[kernels, len(a), len(b)]"""
        compared = {compare: compare(a, b) / unit for compare, unit in self._units.items()}
        grams = []
        for (name, parameter), gain in zip(self.kernels, self._gains, strict=True):
            compare, shape = _KERNELS[name]
            grams.append(gain * shape(compared[compare], parameter))
        return torch.stack(grams)

    def among(self, rows: Tensor) -> Tensor:
        """`between` the rows and themselves, in little more memory than the result."""
        grams = rows.new_empty(len(self.kernels), len(rows), len(rows))
        size = max(1, min(256, PAIRS_AT_ONCE // rows.numel()))
        for first in range(0, len(rows), size):
            grams[:, first : first + size] = self.between(rows[first : first + size], rows)
        return grams
