"""Usage: python -m benchmarks.accuracy [SET...]. Default models on the real data's test tables."""

import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from avf_ros.models.bundle import Bundle
from avf_ros.offline.evaluate import evaluate
from benchmarks.sites import Site, read_site

SETS = ("geographe", "seafloor_photos", "whale_sounds", "photo_and_sound")
SEEDS = (0, 1, 2)


def train(site: Site, seed: int, model: Path) -> Bundle:
    """By the command, so that the time and the memory are what a user would see."""
    command = [sys.executable, "-m", "avf_ros.cli", "train", site.train.path, "--seed", seed]
    command += ["--out", model, *(["--bathymetry", site.raster.name] if site.raster else [])]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, [*map(str, command)], os.environ), 0)
    assert status == 0
    print(
        f"  {time.perf_counter() - start:.0f} s, {usage.ru_maxrss * 1024 / 1e9:.1f} GB", flush=True
    )
    return Bundle(model)


def measure(site: Site, folder: Path) -> None:
    bundles = [train(site, seed, folder / str(seed)) for seed in SEEDS]
    runs = [evaluate(bundle, site.test, site.raster) for bundle in bundles]
    print(f"\n{site.test.path.parent.name}, the mean of seeds {SEEDS}")
    for kind in ("sensors", "baselines"):
        for name in runs[0][kind]:
            found = [run[kind][name] for run in runs]
            accuracy, balanced, calibration = (
                np.array([list(scores[key].values()) for scores in found])
                for key in ("accuracy", "balanced_accuracy", "calibration_error")
            )
            print(
                "  {}: {:.3f} ({:.2f} to {:.2f});".format(name, *accuracy.mean(0)),
                f"by seed {accuracy[:, 0].round(3)}; balanced {balanced[:, 0].mean():.3f};",
                f"calibration error {calibration[:, 0].mean():.3f};",
                f"confidence {np.mean([scores['mean_confidence'] for scores in found]):.2f}",
            )


if __name__ == "__main__":
    for name in sys.argv[1:] or SETS:
        with TemporaryDirectory() as scratch:
            measure(read_site(name), Path(scratch))
