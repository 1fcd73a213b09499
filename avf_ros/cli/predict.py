"""avf predict"""

from pathlib import Path
from typing import Annotated

from typer import Option

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say
from avf_ros.sensing.conventions import GridConventions


@options.with_settings
def predict(
    model: options.Model,
    table: options.Table,
    out: Annotated[Path, Option(help="The CSV file to write.")],
    bathymetry: options.Bathymetry = None,
    sensors: Annotated[str, Option(help="Use only these, as in image,audio,bathymetry.")] = "",
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
    *,
    conventions: GridConventions,
) -> None:
    """Classify each row of a survey table."""
    from avf_ros.files.answers import write_predictions
    from avf_ros.files.outputs import staged
    from avf_ros.files.survey_table import read_survey_table
    from avf_ros.offline import predict as offline

    bundle, survey = options.open_bundle(model, device), read_survey_table(table)
    raster = options.open_raster(bathymetry, conventions)
    chosen = sensors.lower().replace(",", " ").split()
    with staged(out.parent, [out.name], overwrite, [table, model, bathymetry]) as folder:
        with progress_bar() as bar:
            answers = offline.predict(bundle, survey, raster, chosen, bar)
        write_predictions(folder / out.name, bundle.manifest.classes, answers, survey)
    say(f"Wrote {len(answers)} answers to {out}; {sum(a.unknown for a in answers)} are unknown")
