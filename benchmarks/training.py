"""The MixRBM beside scikit-learn's RBM. Run alone, it trains on a survey as large as Rao's."""

import csv
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from sklearn.neural_network import BernoulliRBM

from avf_ros.simulation.world import simulate
from avf_ros.training.contrastive_divergence import BATCH, train_mixrbm
from avf_ros.training.optimise import Run
from avf_ros.training.settings import MixRBMSettings
from benchmarks.meters import AVF, cost_of

ROWS, EPOCHS = 100 * BATCH, 10
SIZES = ((160, 64), (540, 256))  # visible and hidden units: the defaults', and the paper's
LARGE_SURVEY_ROWS = 75_000


def run(_: object) -> None:
    print(f"\nOne RBM, milliseconds for an epoch of {ROWS:,} rows in batches of {BATCH}")
    for visible, hidden in SIZES:
        data = np.random.default_rng(0).random((ROWS, visible), np.float32)
        settings = MixRBMSettings(components=1, hidden=hidden, steps=EPOCHS * ROWS // BATCH)
        train_mixrbm(torch.from_numpy(data), settings.model_copy(update={"steps": 20}), Run())
        start = time.perf_counter()
        train_mixrbm(torch.from_numpy(data), settings, Run())
        middle = time.perf_counter()
        BernoulliRBM(hidden, batch_size=BATCH, n_iter=EPOCHS, random_state=0).fit(data)
        ours, theirs = np.diff([start, middle, time.perf_counter()]) * 1e3 / EPOCHS
        print(
            f"  {visible} x {hidden}: {ours:.0f}; scikit-learn {theirs:.0f}, {theirs / ours:.2f}x"
        )


def large_survey(folder: Path) -> None:
    """Each row has a file of its own, linked to one of 1,400 simulated photos."""
    simulate(folder)
    with (folder / "train.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    columns, table = [name for name in rows[0] if name != "audio"], []
    for number in range(LARGE_SURVEY_ROWS):
        row = {**(source := rows[number % len(rows)]), "image": f"photos/copy_{number}.jpg"}
        os.link(folder / source["image"], folder / row["image"])
        table.append([row[name] for name in columns])
    with (folder / "large.csv").open("w", newline="") as file:
        csv.writer(file).writerows([columns, *table])
    command = ("train", "large.csv", "--bathymetry", "bathymetry.tif", "--out", "model")
    print(f"Training on {LARGE_SURVEY_ROWS:,} rows: {cost_of(folder, *AVF, *command)}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        large_survey(Path(scratch))
