"""The real data sets, which are not distributed with avf_ros."""

from pathlib import Path
from typing import NamedTuple

from avf_ros.files.rasters import Raster, read_bathymetry
from avf_ros.files.survey_rows import SurveyTable
from avf_ros.files.survey_table import read_survey_table

DATA = Path(__file__).parents[2] / "shared" / "data"
TERRAIN = DATA / "bathymetry_files" / "massachusetts_bay_5m.tif"


class Site(NamedTuple):
    train: SurveyTable
    test: SurveyTable
    raster: Raster | None


def read_site(name: str) -> Site:
    train, test = (read_survey_table(DATA / name / f"{part}.csv") for part in ("train", "test"))
    grid = DATA / name / "bathymetry.tif"
    return Site(train, test, read_bathymetry(grid) if grid.is_file() else None)
