"""Models that train in seconds: tiny encoders, from scratch, on the simulated survey."""

from dataclasses import replace

from avf_ros.files.survey_table import read_survey_table
from avf_ros.training.settings import Settings

STREAM = {"encoder": "test_resnet", "pretrained": False, "steps": 150, "learning_rate": 0.003}
SMALL = {
    "image": {**STREAM, "size_px": 32},
    "audio": {
        **STREAM,
        "bands": 32,
        "columns": 32,
        "low_hz": 100,
        "high_hz": 7000,
        "length_s": 0.9,
    },
    "mixrbm": {"hidden": 16, "features": 16, "dae_hidden": 64, "steps": 400, "calibrate": False},
}


def small(**changes):
    sections = {name: {**values, **changes.pop(name, {})} for name, values in SMALL.items()}
    return Settings(**sections, **changes)


def table(world, name="train.csv", **blanked):
    return changed(read_survey_table(world / name), lambda row: blanked)


def changed(survey, change):
    return replace(survey, rows=[replace(row, **change(row)) for row in survey.rows])


def unpaired(survey):
    """Every other row loses its photo, and the rest their sound."""
    return changed(survey, lambda row: {"image" if row.line % 2 else "audio": None})
