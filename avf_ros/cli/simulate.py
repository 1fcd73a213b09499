"""avf simulate"""

from pathlib import Path
from typing import Annotated

from typer import Option

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say
from avf_ros.sensing.conventions import GridConventions

_FILES = (
    *("train.csv", "test.csv", "photos", "sounds", "bathymetry.tif", "truth.tif"),
    *("dive", "dive_truth.csv", "query.jpg", "truth.tif.aux.xml"),
)


@options.with_settings
def simulate(
    out: options.OutFolder,
    bathymetry: options.Bathymetry = None,
    photos: Annotated[Path | None, Option(help="A labelled table of real photos to use.")] = None,
    sounds: Annotated[Path | None, Option(help="A labelled table of real sounds to use.")] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same files.")] = 0,
    rows: Annotated[int, Option(min=100, max=200_000, help="Rows in the two tables.")] = 2000,
    overwrite: options.Overwrite = False,
    *,
    conventions: GridConventions,
) -> None:
    """Simulate a seabed, a labelled survey of it, and a dive."""
    from avf_ros.files.outputs import staged
    from avf_ros.simulation import world

    raster = options.open_raster(bathymetry, conventions)
    with (
        staged(out, _FILES, overwrite, [bathymetry, photos, sounds]) as folder,
        progress_bar() as bar,
    ):
        world.simulate(folder, seed, rows, raster, photos, sounds, bar)
    say(f"Wrote a simulated survey of {rows} rows, and a dive, to {out}")
