"""avf plan"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from avf_ros.autonomy.survey_request import Limits, SurveyRequest
from avf_ros.cli import options
from avf_ros.cli.terminal import say
from avf_ros.sensing.conventions import GridConventions


@options.with_settings
def plan(
    utility: Annotated[Path, Argument(help="utility.tif, from `avf map` or `avf replay`.")],
    start: Annotated[tuple[float, float], Option(metavar="X Y", help="In the map's coordinates.")],
    budget: Annotated[float, Option(metavar="METRES", help="The longest that the path may be.")],
    out: Annotated[Path, Option(help="The file to write: .csv, .geojson or .plan.")],
    end: Annotated[tuple[float, float] | None, Option(metavar="X Y", help="Where to end.")] = None,
    boundary: Annotated[Path | None, Option(help="A GeoJSON polygon to stay within.")] = None,
    bathymetry: options.Bathymetry = None,
    swath: Annotated[float, Option(min=0, help="The width in metres that a pass sees.")] = 0.0,
    overwrite: options.Overwrite = False,
    *,
    limits: Limits,
    conventions: GridConventions,
) -> None:
    """Plan the path that collects the most utility. Depths and z need --bathymetry."""
    from avf_ros.files.outputs import staged
    from avf_ros.offline.plan import plan_on_files

    raster, request = (
        options.open_raster(bathymetry, conventions),
        SurveyRequest(start, budget, limits, end, swath_m=swath),
    )
    with staged(out.parent, [out.name], overwrite, [utility, bathymetry, boundary]) as folder:
        found = plan_on_files(utility, raster, request, boundary, folder / out.name)
    z = "z is metres up from the surface" if raster else "with no --bathymetry, there is no z"
    say(f"Wrote {len(found.points)} waypoints over {found.length_m:,.0f} m to {out}; {z}")
