"""avf train"""

from pathlib import Path
from typing import Annotated

from typer import Option

from avf_ros.cli.options import Bathymetry, Table
from avf_ros.cli.terminal import progress_bar, say


def train(
    table: Table,
    out: Annotated[Path, Option(help="A new folder for the model bundle.")],
    bathymetry: Bathymetry = None,
    seed: Annotated[int | None, Option(help="The seed of every random choice.")] = None,
    image_encoder: Annotated[str | None, Option(help="A timm model's name.")] = None,
    components: Annotated[int | None, Option(help="Fix the number of RBMs.")] = None,
    hidden: Annotated[int | None, Option(help="Hidden units in each RBM.")] = None,
    features: Annotated[int | None, Option(help="The width of each mid layer.")] = None,
    config: Annotated[Path | None, Option(help="A YAML file of settings.")] = None,
) -> None:
    """Train a model for the sensors that a survey table has."""
    from avf_ros.files.rasters import read_bathymetry
    from avf_ros.files.survey_table import read_survey_table
    from avf_ros.training.settings import read_settings

    overrides = {
        "seed": seed,
        "image.encoder": image_encoder,
        "mixrbm.components": components,
        "mixrbm.hidden": hidden,
        "mixrbm.features": features,
    }
    settings = read_settings(config, overrides)
    survey = read_survey_table(table)
    raster = read_bathymetry(bathymetry) if bathymetry else None
    with progress_bar() as bar:
        from avf_ros.training import pipeline  # PyTorch takes seconds: bad input is refused first

        manifest, _ = pipeline.train(survey, raster, out, settings, bar)
    say(f"Wrote {out}: {', '.join(manifest.classes)}")
    for sensors, result in manifest.trained_on["validation"].items():
        if result["rows"]:
            say(f"  {sensors}: {result['accuracy']:.1%} right on {result['rows']} held-out rows")
