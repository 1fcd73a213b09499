from typing import get_args

import cvxpy as cp
import numpy as np
import pytest
import torch
from sklearn.metrics import pairwise
from sklearn.svm import SVC

from avf_ros.sensing.records import no_progress
from avf_ros.training import kernel_machine
from avf_ros.training.export import export_graph
from avf_ros.training.kernels import Kernel, Kernels
from avf_ros.training.lesson import Lesson
from avf_ros.training.mkl import Svm, average, lp_norm, one_against_all, spg_gmkl
from avf_ros.training.settings import KernelName, KernelSettings

COST = 2.0


def problem(rows):
    """Four views, of which the first two know the class."""
    rng = np.random.default_rng(0)
    signs = np.where(np.arange(rows) % 3, -1, 1)
    views = (
        rng.normal(size=(4, rows, 3)) + np.array([0.8, 0.5, 0, 0])[:, None, None] * signs[:, None]
    )
    return np.stack([pairwise.rbf_kernel(view, gamma=0.2) for view in views]), signs


def dual_optimum(grams, signs, p, penalty):
    """With the kernels' weights eliminated, by a general convex solver."""
    alpha, norms = cp.Variable(len(signs)), cp.Variable(len(grams))
    size = cp.max(norms) if p == 1 else cp.pnorm(norms, p / (p - 1))
    limits = [alpha >= 0, alpha <= COST, signs @ alpha == 0]
    for norm, gram in zip(norms, grams, strict=True):
        limits.append(cp.quad_form(alpha, cp.psd_wrap(gram * np.outer(signs, signs))) <= norm)
    bound = cp.Variable(nonneg=True)
    return cp.Problem(cp.Maximize(cp.sum(alpha) - penalty(bound)), [*limits, size <= bound]).solve()


@pytest.mark.parametrize("p", [1, 1.2, 2, 16])
def test_lp_norm_mkl_reaches_the_convex_optimum(p):
    grams, signs = problem(90)
    found = lp_norm(Svm(grams, signs, COST, 1e-5), p)
    assert found.objective == pytest.approx(dual_optimum(grams, signs, p, lambda s: s / 2), 1e-3)
    assert np.linalg.norm(found.weights, p) == pytest.approx(1)
    assert found.weights[0] > found.weights[2:].max()


@pytest.mark.parametrize("p", [1.2, 2])
def test_spg_gmkl_reaches_the_convex_optimum(p):
    grams, signs = problem(90)
    found = spg_gmkl(Svm(grams, signs, COST, 1e-5), p)
    value = found.objective + np.linalg.norm(found.weights, p) ** 2 / 2
    assert value == pytest.approx(dual_optimum(grams, signs, p, lambda s: s**2 / 8), 1e-3)


def test_the_working_set_gives_the_whole_svm_and_ignores_rows_held_out():
    grams, signs = problem(600)
    labels = np.where(np.arange(600) < 500, signs > 0, -1)
    found = one_against_all(grams, labels, COST, solver=average, tolerance=1e-5)[1]
    gram = grams.mean(0)
    whole = SVC(C=COST, kernel="precomputed", tol=1e-5).fit(gram[:500, :500], signs[:500])
    np.testing.assert_allclose(found.scores, whole.decision_function(gram[:, :500]), atol=1e-3)


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("linear", pairwise.linear_kernel),
        (
            "rbf",
            lambda x: pairwise.rbf_kernel(x, gamma=2 / mean(pairwise.euclidean_distances(x) ** 2)),
        ),
        ("poly", lambda x: pairwise.polynomial_kernel(x, degree=2, gamma=1 / mean(x @ x.T))),
        ("sigmoid", lambda x: pairwise.sigmoid_kernel(x, gamma=1 / 8 / mean(x @ x.T), coef0=0)),
        (
            "laplacian",
            lambda x: pairwise.laplacian_kernel(x, gamma=2 / mean(pairwise.manhattan_distances(x))),
        ),
        (
            "chi2",
            lambda x: pairwise.chi2_kernel(
                x + 3, gamma=2 / mean(pairwise.additive_chi2_kernel(x + 3))
            ),
        ),
        ("additive_chi2", lambda x: pairwise.additive_chi2_kernel(x + 3)),
    ],
)
def test_each_kernel_is_scikit_learns_at_unit_variance(name, reference):
    x = torch.tensor(np.random.default_rng(0).uniform(-2, 2, (300, 5)))
    expected = reference(x.numpy())
    expected /= expected.diagonal().mean() - expected.mean()
    np.testing.assert_allclose(Kernels([Kernel(name, 2)], x).among(x)[0], expected, atol=1e-4)


def mean(values):
    return np.abs(values).mean()


@pytest.mark.parametrize("name", get_args(KernelName))
def test_a_hard_margin_on_overlapping_classes_exports_faithfully(name, tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_machine, "COSTS", kernel_machine.COSTS[-1:])
    torch.manual_seed(0)
    labels, every = np.arange(400) % 2, np.ones(400, bool)
    x = torch.randn(400, 2) + 0.3 * torch.tensor(labels)[:, None]
    lesson = Lesson("", 2, labels, 0 * labels, ~every, ~every, False, lambda: [x], None)
    machine = kernel_machine.KernelMachine(KernelSettings(name=name), multiple=False)
    fitted = machine.fit(lesson, no_progress)
    _, found = export_graph(tmp_path / "svm.onnx", lambda x: {"y": machine(x)}, [machine], {"x": x})
    np.testing.assert_allclose(found["y"], fitted, atol=0.1)
