"""avf evaluate"""

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say
from avf_ros.sensing.conventions import GridConventions


@options.with_settings
def evaluate(
    model: options.Model,
    table: options.Table,
    out: options.OutFolder,
    bathymetry: options.Bathymetry = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
    *,
    conventions: GridConventions,
) -> None:
    """Score a model on a labelled table, for every subset of its sensors."""
    from avf_ros.files.outputs import staged
    from avf_ros.files.survey_table import read_survey_table
    from avf_ros.offline import evaluate as offline

    bundle, survey = options.open_bundle(model, device), read_survey_table(table)
    raster = options.open_raster(bathymetry, conventions)
    with staged(out, ["metrics.json", "report.html"], overwrite, [table]) as folder:
        with progress_bar() as bar:
            metrics = offline.evaluate(bundle, survey, raster, bar)
        offline.write_evaluation(folder, metrics, bundle.manifest.note)
    baselines = {f"baseline, {name}": found for name, found in metrics["baselines"].items()}
    for name, found in {**metrics["sensors"], **baselines}.items():
        accuracy = "{value:.1%} right ({low:.1%} to {high:.1%})".format(**found["accuracy"])
        say(f"  {name}: {accuracy} on {found['rows']} rows")
    say(f"See {out / 'report.html'}")
