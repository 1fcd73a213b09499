"""Everything that `avf simulate` writes, from one seed."""

from pathlib import Path

import numpy as np

from avf_ros.files.geotiffs import Layer, write_bathymetry, write_map
from avf_ros.files.rasters import Raster
from avf_ros.sensing.records import Progress, no_progress
from avf_ros.simulation.dive import write_dive
from avf_ros.simulation.seabed import CLASSES, KELP, generate_terrain, lay_habitats
from avf_ros.simulation.sources import Sources
from avf_ros.simulation.survey import write_survey


def simulate(
    folder: Path,
    seed: int = 0,
    rows: int = 2000,
    raster: Raster | None = None,
    photos: Path | None = None,
    sounds: Path | None = None,
    progress: Progress = no_progress,
) -> None:
    """Fill an empty folder with a seabed, a dive, a photo of kelp and a survey of `rows` rows."""
    rng = np.random.default_rng(seed)
    depth = raster.depth if raster else generate_terrain(rng)
    truth = lay_habitats(rng, depth)
    sources = Sources(rng, photos, sounds)
    write_bathymetry(folder / "bathymetry.tif", depth)
    write_map(folder / "truth.tif", Layer(["truth"], CLASSES), truth)
    write_dive(folder, rng, depth, truth, sources)
    (folder / "query.jpg").write_bytes(sources.jpeg(KELP, held_out=True))
    if rows:
        write_survey(folder, rng, truth, sources, rows, progress)
