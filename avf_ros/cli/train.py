"""avf train"""

from pathlib import Path
from statistics import mean
from typing import Annotated

from typer import Option

from avf_ros.cli import options
from avf_ros.cli.terminal import progress_bar, say
from avf_ros.sensing.conventions import GridConventions

_FUSIONS = (
    "sum (the default), early, middle, product, concat, bilinear, average, svm or mkl, from Bold; "
    "midlayer, dae or mixrbm, from Rao."
)
_KERNELS = "For svm: linear, rbf, poly, sigmoid, laplacian, chi2 or additive_chi2."
_ENCODERS = "A timm model's name or folder, caffenet or scspm."
_READOUTS = "For mixrbm: hidden, responsibilities or component."


@options.with_settings
def train(
    table: options.Table,
    out: Annotated[Path, Option(help="A new folder for the model bundle.")],
    bathymetry: options.Bathymetry = None,
    seed: Annotated[int | None, Option(help="The seed of every random choice.")] = None,
    fusion: Annotated[str | None, Option(help=_FUSIONS)] = None,
    tuning: Annotated[str | None, Option(help="scratch, one-stage or two-stage.")] = None,
    image_encoder: Annotated[str | None, Option(help=_ENCODERS)] = None,
    audio_encoder: Annotated[str | None, Option(help=_ENCODERS)] = None,
    audio_preset: Annotated[str | None, Option(help="bold: the dissertation's.")] = None,
    kernel: Annotated[str | None, Option(help=_KERNELS)] = None,
    solver: Annotated[str | None, Option(help="For mkl: lp, average or spg.")] = None,
    norm: Annotated[float | None, Option(help="For mkl: p, from 1 up.")] = None,
    readout: Annotated[str | None, Option(help=_READOUTS)] = None,
    queries: Annotated[str | None, Option(help="learned, or published: Rao's.")] = None,
    components: Annotated[int | None, Option(help="Fix the number of RBMs.")] = None,
    hidden: Annotated[int | None, Option(help="Hidden units in each RBM.")] = None,
    features: Annotated[int | None, Option(help="The width of each mid layer.")] = None,
    config: Annotated[Path | None, Option(help="A YAML file of settings.")] = None,
    device: Annotated[str, Option(help="auto, cuda or cpu.")] = "auto",
    *,
    conventions: GridConventions,
) -> None:
    """Train a model for the sensors that a survey table has. Run it again to resume."""
    from avf_ros.files.survey_table import read_survey_table
    from avf_ros.training.settings import read_settings

    overrides = {
        "seed": seed,
        "fusion": fusion,
        "tuning": tuning,
        "image.encoder": image_encoder,
        "audio.encoder": audio_encoder,
        "audio.preset": audio_preset,
        "kernel.name": kernel,
        "kernel.solver": solver,
        "kernel.p": norm,
        "mixrbm.readout": readout,
        "mixrbm.queries": queries,
        "mixrbm.components": components,
        "mixrbm.hidden": hidden,
        "mixrbm.features": features,
    }
    settings = read_settings(config, overrides)
    survey = read_survey_table(table)
    raster = options.open_raster(bathymetry, conventions)
    with progress_bar() as bar:
        from avf_ros.training import pipeline  # PyTorch takes seconds: bad input is refused first

        manifest, _ = pipeline.train(survey, raster, out, settings, bar, device)
    trained_on = manifest.trained_on
    say(f"Wrote {out}: {', '.join(manifest.classes)}")
    say(f"Trained on {trained_on['device']}; validated by {trained_on['grouped_by']}")
    for sensors, result in trained_on["validation"].items():
        if result["rows"]:
            say(f"  {sensors}: {result['accuracy']:.1%} right on {result['rows']} held-out rows")
        if weights := result.get("kernel_weights"):
            listed = ", ".join(
                f"{name}: {mean(by_class):.2f}" for name, by_class in weights.items()
            )
            say(f"  {sensors}: C = {result['cost']}; mean kernel weights: {listed}")
