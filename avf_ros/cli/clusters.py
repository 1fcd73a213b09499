"""avf clusters"""

from pathlib import Path
from typing import Annotated

from typer import Option

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say
from avf_ros.sensing.conventions import GridConventions
from avf_ros.sensing.refusal import Refusal


@options.with_settings
def clusters(
    model: options.Model,
    table: options.Table,
    out: Annotated[Path, Option(help="The PNG file to write.")],
    bathymetry: options.Bathymetry = None,
    largest: Annotated[int, Option(min=1, help="How many clusters to show.")] = 10,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
    *,
    conventions: GridConventions,
) -> None:
    """Draw a contact sheet of a table's clusters: photos, each beside its seabed."""
    from avf_ros.files.outputs import staged
    from avf_ros.files.survey_table import read_survey_table
    from avf_ros.offline.clusters import find_clusters
    from avf_ros.reports.contact_sheet import contact_sheet

    if out.suffix.lower() != ".png":
        raise Refusal(f"{out}: the sheet is a PNG picture; end --out with .png")
    bundle, survey = options.open_bundle(model, device), read_survey_table(table)
    raster = options.open_raster(bathymetry, conventions)
    photos = [row.image for row in survey.rows]
    with staged(out.parent, [out.name], overwrite, [model, *photos]) as folder:
        with progress_bar() as bar:
            found = find_clusters(bundle, survey, raster, bar)
        (folder / out.name).write_bytes(contact_sheet(found[:largest]))
    say(f"Wrote the largest {len(found[:largest])} of {len(found)} clusters to {out}")
