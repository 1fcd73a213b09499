"""Usage: python -m benchmarks.accuracy [SET...]. Default models on the real data's test tables."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score

from avf_ros.autonomy.mapper import Mapper
from avf_ros.files.photos import read_photo
from avf_ros.files.rasters import Raster, read_bathymetry
from avf_ros.files.survey_positions import row_positions
from avf_ros.files.survey_table import SurveyTable, read_survey_table
from avf_ros.models.bundle import Bundle, sensor_subsets
from avf_ros.offline.predict import predict
from benchmarks.subject import DATA

SETS = ("geographe", "seafloor_photos", "whale_sounds", "photo_and_sound")
QUERIES_PER_CLASS = 30


def query_map(bundle: Bundle, test: SurveyTable, raster: Raster) -> float:
    """How well each class's first photos rank that class's positions: mean average precision."""
    mapper, labels = Mapper(bundle), np.array([row.label for row in test.rows])
    index, cells = mapper.index(raster.depth), raster.depth.cells(*row_positions(test, raster))[:2]

    def precision(row: int) -> float:
        utility = index.utility(mapper.query(read_photo(test.rows[row].image))).values[cells]
        return average_precision_score(labels == labels[row], np.nan_to_num(utility, nan=-1))

    queries = [np.flatnonzero(labels == name)[:QUERIES_PER_CLASS] for name in np.unique(labels)]
    return float(np.mean([np.mean([precision(row) for row in rows]) for rows in queries]))


def measure(site: Path, model: Path) -> None:
    grid = site / "bathymetry.tif"
    raster = read_bathymetry(grid) if grid.is_file() else None
    command = [sys.executable, "-m", "avf_ros.cli", "train", site / "train.csv", "--out", model]
    start = time.perf_counter()
    subprocess.run(command + ["--bathymetry", grid] * bool(raster), check=True, capture_output=True)
    print(f"{site.name}: trained in {time.perf_counter() - start:.0f} s")
    bundle, test = Bundle(model), read_survey_table(site / "test.csv")
    for sensors in sensor_subsets(bundle.manifest.sensors):
        answers = predict(bundle, test, raster, sensors)
        right = [answer.label == row.label for answer, row in zip(answers, test.rows, strict=True)]
        low, high = binomtest(sum(right), len(right)).proportion_ci(method="wilson")
        print(
            f"  {' + '.join(sensors)}: {np.mean(right):.3f} ({low:.2f} to {high:.2f}) of "
            f"{len(right)}; mean confidence {np.mean([a.probabilities.max() for a in answers]):.2f}"
        )
    if raster:
        print(f"  query mAP: {query_map(bundle, test, raster):.3f}")


if __name__ == "__main__":
    for name in sys.argv[1:] or SETS:
        with TemporaryDirectory() as scratch:
            measure(DATA / name, Path(scratch, "model"))
