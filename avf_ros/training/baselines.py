"""What depth alone can say, kept in the manifest for `avf evaluate` to set beside the model."""

from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from avf_ros.sensing.records import Array
from avf_ros.training.terrain_statistics import Ramps

KNOTS = 33


def depth_baseline(depths_m: Array, labels: Array) -> dict[str, Any]:
    """Class probabilities at some depths, by logistic regression on ramps of depth."""
    column = torch.from_numpy(depths_m)[:, None]
    ramps, knots_m = Ramps(column), column.quantile(torch.linspace(0, 1, KNOTS)).unique()
    regression = LogisticRegression(max_iter=1000).fit(ramps(column).numpy(), labels)
    probabilities = regression.predict_proba(ramps(knots_m[:, None]).numpy())
    return {
        "depths_m": knots_m.double().round(decimals=3).tolist(),
        "probabilities": np.round(probabilities.astype(float), 4).tolist(),
    }
