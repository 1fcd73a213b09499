"""The model that is timed: the default encoders and a MixRBM of the paper's size."""

from dataclasses import dataclass
from pathlib import Path

import cloudpickle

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
    """What `avf simulate` writes, the bundles `model/` and `published/`, and `network.pickle`."""

    @property
    def network(self) -> Network:
        """Both bundles' model, in PyTorch."""
        return cloudpickle.loads((self.folder / "network.pickle").read_bytes())


def build_subject(folder: Path) -> Subject:
    """One that is already in the folder is kept."""
    if not (folder / "network.pickle").exists():
        folder.mkdir(parents=True, exist_ok=True)
        simulate(folder, rows=300, raster=read_bathymetry(TERRAIN) if TERRAIN.is_file() else None)
        table = read_survey_table(folder / "train.csv")
        raster = read_bathymetry(folder / "bathymetry.tif")
        training, published = Training(table, raster, SETTINGS), SETTINGS.model_copy(deep=True)
        training.finish(folder / "model")
        published.mixrbm.queries = "published"
        _, network = training.finish(folder / "published", published)
        (folder / "network.pickle").write_bytes(cloudpickle.dumps(network))
    return Subject(folder)
