"""avf simulate"""

from pathlib import Path
from typing import Annotated

from typer import Option

from avf_ros.cli.options import Bathymetry, OutFolder, Overwrite
from avf_ros.cli.terminal import progress_bar, say

_FILES = (
    *("train.csv", "test.csv", "photos", "sounds", "bathymetry.tif", "truth.tif"),
    *("dive", "dive_truth.csv", "query.jpg"),
)


def simulate(
    out: OutFolder,
    bathymetry: Bathymetry = None,
    photos: Annotated[Path | None, Option(help="A labelled table of real photos to use.")] = None,
    sounds: Annotated[Path | None, Option(help="A labelled table of real sounds to use.")] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same files.")] = 0,
    rows: Annotated[int, Option(min=100, max=200_000, help="Rows in the two tables.")] = 2000,
    overwrite: Overwrite = False,
) -> None:
    """Simulate a seabed, a labelled survey of it, and a dive."""
    from avf_ros.files.outputs import staged
    from avf_ros.files.rasters import read_bathymetry
    from avf_ros.simulation import world

    raster = read_bathymetry(bathymetry) if bathymetry else None
    with (
        staged(out, _FILES, overwrite, [bathymetry, photos, sounds]) as folder,
        progress_bar() as bar,
    ):
        world.simulate(folder, seed, rows, raster, photos, sounds, bar)
    say(f"Wrote a simulated survey of {rows} rows, and a dive, to {out}")
