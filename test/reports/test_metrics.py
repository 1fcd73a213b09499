import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from avf_ros.reports.metrics import score


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(1, 500), st.integers(2, 6), st.integers(1, 400))
def test_the_scores_are_scikit_learns(rows, classes, groups):
    rng = np.random.default_rng(rows)
    probabilities = rng.dirichlet(np.ones(classes), rows).round(1)  # with ties
    labels, answers = rng.integers(classes, size=rows), probabilities.argmax(1)
    found = score(probabilities, labels, rng.integers(groups, size=rows))
    for name, expected in {
        "accuracy": metrics.accuracy_score(labels, answers),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, answers),
        "auroc": metrics.roc_auc_score(np.eye(classes)[labels].ravel(), probabilities.ravel()),
    }.items():
        assert found[name]["value"] == pytest.approx(expected, abs=1e-4)
        assert 0 <= found[name]["low"] <= found[name]["value"] <= found[name]["high"] <= 1
    expected = metrics.confusion_matrix(labels, answers, labels=range(classes))
    assert found["confusion"] == expected.tolist()


def test_the_calibration_error_is_the_gap_between_confidence_and_accuracy():
    probabilities = np.repeat([[0.95, 0.05], [0.55, 0.45]], [30, 10], 0)
    found = score(probabilities, np.repeat([0, 1, 0], [15, 15, 10]), np.arange(40))
    assert found["calibration_error"]["value"] == pytest.approx(0.75 * 0.45 + 0.25 * 0.45)
    assert found["reliability"] == [
        {"rows": 10, "confidence": 0.55, "accuracy": 1},
        {"rows": 30, "confidence": 0.95, "accuracy": 0.5},
    ]


def test_rows_that_fail_together_widen_the_interval():
    probabilities, labels = np.tile([0.9, 0.1], (1000, 1)), np.repeat([0, 1], [700, 300])
    alone, together = (
        score(probabilities, labels, np.arange(1000) // size)["accuracy"] for size in (1, 100)
    )
    assert alone["high"] - alone["low"] < 0.07 and together["high"] - together["low"] > 0.4


def test_a_flawless_table_gets_wilsons_interval():
    found = score(np.eye(2)[np.arange(20) % 2], np.arange(20) % 2, np.arange(20))["accuracy"]
    assert found["low"] == pytest.approx(binomtest(20, 20).proportion_ci(method="wilson").low, 1e-3)
