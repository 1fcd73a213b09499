"""Usage: python -m benchmarks.novelty [CLASS...]. A class of photos that training never saw."""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import roc_auc_score

from avf_ros.models.bundle import Bundle
from avf_ros.offline.predict import predict
from avf_ros.training.pipeline import train
from avf_ros.training.settings import Settings
from benchmarks.sites import read_site

if __name__ == "__main__":
    site = read_site("seafloor_photos")
    labels = np.array([row.label for row in site.test.rows])
    for name in sys.argv[1:] or np.unique(labels):
        others = replace(site.train, rows=[row for row in site.train.rows if row.label != name])
        with TemporaryDirectory() as scratch:
            train(others, None, Path(scratch), Settings())
            answers = predict(Bundle(Path(scratch)), site.test)
        new, flagged = labels == name, np.array([answer.unknown for answer in answers])
        print(
            f"{name}: AUROC {roc_auc_score(new, [answer.novelty for answer in answers]):.2f}; "
            f"flagged: {flagged[new].mean():.0%} of it, {flagged[~new].mean():.0%} of the rest",
            flush=True,
        )
