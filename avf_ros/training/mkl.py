"""Multiple kernel learning, one class against all, on scikit-learn's SVM."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.svm import SVC

from avf_ros.sensing.records import Array

FIRST_ROWS = 24  # of each sign, in the first working set
NEAR_MARGIN = 0.05  # a row this close to the margin joins the set too, which saves a later round
MAX_ITERATIONS = 300
THREADS = min(4, os.cpu_count() or 1)  # each may copy much of the kernels


class Solution(NamedTuple):
    weights: Array
    """[kernels]: beta."""
    coefficients: Array
    """[rows]: alpha times the row's sign."""
    bias: float
    norms: Array
    """[kernels]: the squared norm of the coefficients under each kernel."""
    scores: Array
    """[rows]: also of the rows that were not trained on."""

    @property
    def objective(self) -> float:
        """The SVM's optimum for these weights, which MKL makes as small as it can."""
        return float(np.abs(self.coefficients).sum() - self.weights @ self.norms / 2)


class Svm:
    """The SVM on a weighted sum of kernels, for any weights.

    Few rows lie near the margin, and new weights seldom change which. So it solves on a working
    set, adds the rows that the answer leaves inside the margin, and stops when there are none.
    That optimum is the whole problem's, and the whole sum of kernels is never formed.
    """

    def __init__(self, grams: Array, signs: Array, cost: float, tolerance: float) -> None:
        """`grams` is [kernels, rows, rows]. A row with the sign 0 is not trained on."""
        self.kernels, self.tolerance = len(grams), tolerance
        self._grams, self._signs = grams, signs
        self._svc = SVC(C=cost, kernel="precomputed", tol=tolerance, max_iter=10**6)
        sides = (np.flatnonzero(signs == sign) for sign in (1, -1))
        self._work_on(np.concatenate([rows[:: 1 + len(rows) // FIRST_ROWS] for rows in sides]))

    def _work_on(self, rows: Array) -> None:
        self._rows = np.sort(rows)
        entries = (self._rows[:, None] * len(self._signs) + self._rows).ravel()
        self._working = self._grams.reshape(self.kernels, -1).take(entries, axis=1)

    def solve(self, weights: Array) -> Solution:
        signs, mix = self._signs, weights.astype(self._grams.dtype)
        while True:
            rows = self._rows
            with config_context(assume_finite=True, skip_parameter_validation=True):
                gram = np.einsum("k,ke->e", mix, self._working).reshape(len(rows), -1)
                self._svc.fit(gram, signs[rows])
            support, bias = rows[self._svc.support_], float(self._svc.intercept_[0])
            found = self._svc.dual_coef_[0]
            by_kernel = self._products(support, found.astype(mix.dtype))
            scores = weights @ by_kernel + bias
            shortfall = np.where(signs != 0, 1 - signs * scores, -np.inf)
            shortfall[rows] = -np.inf
            if shortfall.max() <= self.tolerance:
                break
            count = min(np.count_nonzero(shortfall > -NEAR_MARGIN), len(rows))
            self._work_on(np.concatenate([rows, np.argsort(-shortfall)[:count]]))
        coefficients = np.zeros(len(signs))
        coefficients[support] = found
        return Solution(weights, coefficients, bias, by_kernel[:, support] @ found, scores)

    def _products(self, support: Array, values: Array) -> Array:
        """[kernels, rows]: each kernel times a sparse vector, with no copy of its rows."""
        count, rows, _ = self._grams.shape
        columns = np.add.outer(np.arange(count) * rows, support).ravel()
        starts = np.arange(count + 1) * len(support)
        sparse = csr_array((np.tile(values, count), columns, starts), (count, count * rows))
        return sparse @ self._grams.reshape(-1, rows)


Solver = Callable[[Svm, float], Solution]
"""Given an SVM and the norm p, finds the kernels' weights."""


def average(svm: Svm, p: float) -> Solution:
    return svm.solve(np.full(svm.kernels, 1 / svm.kernels))


def lp_norm(svm: Svm, p: float) -> Solution:
    """Weights of unit p-norm, by Kloft's closed-form update, until the duality gap closes."""
    weights = np.full(svm.kernels, svm.kernels ** (-1 / p))
    for _ in range(MAX_ITERATIONS):
        solution = svm.solve(weights)
        norms = np.maximum(solution.norms, 1e-12)
        gap = (_norm(norms, p / (p - 1) if p > 1 else np.inf) - weights @ norms) / 2
        if gap <= svm.tolerance * solution.objective:
            break
        weights = (weights**2 * norms) ** (1 / (p + 1))
        weights = np.maximum(weights / _norm(weights, p), 1e-12)
    return solution


def spg_gmkl(svm: Svm, p: float) -> Solution:
    """Spectral projected gradient on the SVM's optimum plus half the weights' squared p-norm."""

    def evaluate(weights: Array) -> tuple[Solution, float, Array]:
        solution, size = svm.solve(weights), _norm(weights, p)
        gradient = size * (weights / size) ** (p - 1) - solution.norms / 2
        return solution, solution.objective + size**2 / 2, gradient

    solution, value, gradient = evaluate(np.full(svm.kernels, 1 / svm.kernels))
    recent, length = [value], 1 / max(np.abs(gradient).max(), 1e-12)
    for _ in range(MAX_ITERATIONS):
        weights, norms = solution.weights, np.maximum(solution.norms, 1e-12)
        dual_norm = _norm(norms, p / (p - 1) if p > 1 else np.inf)
        lower_bound = np.abs(solution.coefficients).sum() - dual_norm**2 / 8
        if value - lower_bound <= svm.tolerance * value:
            break
        direction = np.maximum(weights - length * gradient, 1e-9) - weights
        # The line search may go uphill, as long as it stays under the last few values.
        for halvings in range(12):
            step = direction / 2**halvings
            solution, value, new_gradient = evaluate(weights + step)
            if value <= max(recent[-10:]) + 1e-4 * gradient @ step:
                break
        else:
            break
        curvature = step @ (new_gradient - gradient)
        length = np.clip(step @ step / curvature, 1e-8, 1e4) if curvature > 0 else 1.0
        gradient = new_gradient
        recent.append(value)
    return solution


SOLVERS: dict[str, Solver] = {"lp": lp_norm, "average": average, "spg": spg_gmkl}


def one_against_all(
    grams: Array,
    labels: Array,
    cost: float,
    p: float = 2.0,
    solver: Solver = lp_norm,
    tolerance: float = 1e-3,
) -> dict[int, Solution]:
    """A solution for each class, with weights of its own. Rows labelled -1 are only scored."""
    taught = labels >= 0
    classes = np.unique(labels[taught]).tolist()

    def solve(label: int) -> Solution:
        return solver(Svm(grams, taught * np.where(labels == label, 1, -1), cost, tolerance), p)

    with ThreadPoolExecutor(THREADS) as pool:
        return dict(zip(classes, pool.map(solve, classes), strict=True))


def _norm(values: Array, p: float) -> float:
    """Without overflow, as p or its dual can be in the thousands."""
    return float(values.max() * np.linalg.norm(values / values.max(), p))
