"""Usage: python -m benchmarks.mkl. Six views of mfeat's digits, against MKLpy's EasyMKL."""

import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from MKLpy.algorithms import EasyMKL
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from avf_ros.sensing.records import Array
from avf_ros.training.mkl import one_against_all
from benchmarks.sites import DATA

COST = 10

Fitted = TypeVar("Fitted")


def timed(fit: Callable[[], Fitted]) -> tuple[Fitted, float]:
    """The result, and the median of five times."""
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        fitted = fit()
        seconds.append(time.perf_counter() - start)
    return fitted, float(np.median(seconds))


def kernels_and_labels() -> tuple[Array, Array, Array]:
    """RBF kernels of the even rows with themselves, and of the odd rows with the even."""
    with np.load(DATA / "mfeat.npz") as stored:
        views = [stored[name] for name in stored.files if stored[name].ndim == 2]
        (labels,) = (stored[name] for name in stored.files if stored[name].ndim == 1)
    views = [StandardScaler().fit(view[::2]).transform(view) for view in views]
    grams = np.stack([rbf_kernel(view, view[::2]) for view in views]).astype(np.float64)
    return grams[:, ::2].copy(), grams[:, 1::2].copy(), labels.astype(int)


if __name__ == "__main__":
    train, test, labels = kernels_and_labels()
    solutions, ours = timed(lambda: one_against_all(train, labels[::2], COST))
    scores = [s.weights @ (test @ s.coefficients) + s.bias for s in solutions.values()]
    print(
        f"lp-norm MKL, p = 2: {np.mean(np.argmax(scores, 0) == labels[1::2]):.3f} in {ours:.3f} s"
    )
    print(
        "  mean weight of each view:", np.mean([s.weights for s in solutions.values()], 0).round(2)
    )
    tensors = list(torch.from_numpy(train))
    easy, theirs = timed(
        lambda: EasyMKL(lam=0.1, learner=SVC(C=COST), multiclass_strategy="ova").fit(
            tensors, labels[::2]
        )
    )
    right = np.array(easy.predict(list(torch.from_numpy(test)))) == labels[1::2]
    print(f"EasyMKL: {right.mean():.3f} in {theirs:.3f} s; avf_ros is {theirs / ours:.1f}x as fast")
