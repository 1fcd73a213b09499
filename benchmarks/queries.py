"""Usage: python -m benchmarks.queries [SEED...]. Photo queries on Geographe Bay."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import average_precision_score

from avf_ros.autonomy.mapper import Mapper
from avf_ros.autonomy.queries import make_query
from avf_ros.files.photos import read_photo
from avf_ros.files.rasters import Raster
from avf_ros.files.survey_positions import row_positions
from avf_ros.files.survey_rows import SurveyTable
from avf_ros.models.bundle import Bundle
from avf_ros.sensing.refusal import Refusal
from avf_ros.training.pipeline import Training
from avf_ros.training.settings import Settings
from benchmarks.sites import read_site

QUERIES_PER_CLASS = 30


def query_map(bundle: Bundle, test: SurveyTable, raster: Raster) -> float:
    """How well each class's first photos rank that class's positions: mean average precision."""
    mapper, labels = Mapper(bundle), np.array([row.label for row in test.rows])
    mapper.set_depth(raster.depth)
    places = row_positions(test, raster)

    def precision(row: int) -> float:
        try:
            utility = mapper.utility(make_query(bundle, [read_photo(test.rows[row].image)]))
        except Refusal:  # a photo that is set aside ranks nothing
            return float(np.mean(labels == labels[row]))
        found = np.nan_to_num(utility.at(*places), nan=-1)
        return average_precision_score(labels == labels[row], found)

    queries = [np.flatnonzero(labels == name)[:QUERIES_PER_CLASS] for name in np.unique(labels)]
    return float(np.mean([np.mean([precision(row) for row in rows]) for rows in queries]))


if __name__ == "__main__":
    site = read_site("geographe")
    for seed in map(int, sys.argv[1:] or range(5)):
        training = Training(site.train, site.raster, Settings(seed=seed))
        for method in ("learned", "published"):
            with TemporaryDirectory() as scratch:
                training.finish(
                    model := Path(scratch), Settings(seed=seed, mixrbm={"queries": method})
                )
                found = query_map(Bundle(model), site.test, site.raster)
                print(f"seed {seed}, {method}: mAP {found:.3f}", flush=True)
