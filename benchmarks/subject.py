"""The model that is timed: the default encoders and a MixRBM of the paper's size."""

from dataclasses import dataclass
from pathlib import Path

from avf_ros.files.rasters import read_bathymetry
from avf_ros.files.survey_table import read_survey_table
from avf_ros.simulation.world import simulate
from avf_ros.training.network import Network
from avf_ros.training.pipeline import Training
from avf_ros.training.settings import Settings
from benchmarks.sites import TERRAIN

# An encoder's speed does not depend on its skill, so fine-tuning is kept short.
SETTINGS = Settings.model_validate(
    {
        "image": {"steps": 10},
        "audio": {"steps": 10},
        "mixrbm": {"components": 17, "hidden": 256, "features": 256},
    }
)


@dataclass(frozen=True)
class Subject:
    folder: Path
    """What `avf simulate` writes, and the bundles `model/` and `published/`."""
    network: Network
    terrain_name: str


def build_subject(folder: Path) -> Subject:
    real = read_bathymetry(TERRAIN) if TERRAIN.is_file() else None
    simulate(folder, rows=300, raster=real)
    table = read_survey_table(folder / "train.csv")
    raster = read_bathymetry(folder / "bathymetry.tif")
    training, published = Training(table, raster, SETTINGS), SETTINGS.model_copy(deep=True)
    training.finish(folder / "model")
    published.mixrbm.queries = "published"
    _, network = training.finish(folder / "published", published)
    return Subject(folder, network, TERRAIN.name if real else "generated")
