"""Trainings that cannot succeed, refused before the work starts."""

from typing import get_args

import numpy as np

from avf_ros.files.survey_rows import SurveyTable
from avf_ros.models.manifest import sensor_subsets
from avf_ros.sensing.refusal import Refusal
from avf_ros.training import kernel_machine
from avf_ros.training.examples import Examples
from avf_ros.training.labels import Labels
from avf_ros.training.methods import PAIR_FUSIONS, SCORE_FUSIONS
from avf_ros.training.network import Sensors
from avf_ros.training.rao import seen_by_rao
from avf_ros.training.settings import KernelFusion, NetworkFusion, RaoFusion, Settings
from avf_ros.training.tuning import PAIR, tunes_together


def check_table(table: SurveyTable, has_raster: bool, labels: Labels, settings: Settings) -> None:
    """All that is known before a file is read."""
    sensors = tuple(sensor for sensor in PAIR if any(getattr(row, sensor) for row in table.rows))
    sensors += ("bathymetry",) * has_raster
    fusion, has_pair = settings.fusion, set(PAIR) <= set(sensors)
    if not sensors:
        raise Refusal("nothing to learn from; add an image or audio column, or --bathymetry")
    if not labels.classes and not seen_by_rao(sensors):
        raise Refusal(
            "no row has a label; add a label column, or photos or --bathymetry to cluster"
        )
    for lacks, needs in (
        (fusion in PAIR_FUSIONS and not has_pair, "photos and sounds"),
        (fusion in SCORE_FUSIONS and len(sensors) < 2, "two sensors"),
        (fusion in get_args(RaoFusion) and not seen_by_rao(sensors), "photos or bathymetry"),
        (fusion in get_args(KernelFusion) and sensors == ("bathymetry",), "photos or sounds"),
        (fusion == "early" and not labels.classes, "labels"),
    ):
        if lacks:
            raise Refusal(
                f"fusion {fusion} needs {needs}, and this has {' and '.join(sensors)}"
                f"{'' if labels.classes else ' with no label'}; leave out --fusion"
            )
    if fusion == "early" and (settings.image.encoder == "scspm" or settings.image.steps == 0):
        raise Refusal(
            "fusion early tunes the image encoder; use a timm one, with image.steps over 0"
        )
    if settings.tuning == "one-stage" and not (has_pair and fusion in get_args(NetworkFusion)):
        raise Refusal(
            "one stage tunes photos and sounds together, with one of the fusions "
            f"{', '.join(get_args(NetworkFusion))}; use --tuning two-stage"
        )
    rows = np.count_nonzero(labels.of_row >= 0) or len(table.rows)
    if fusion in get_args(KernelFusion) and rows > kernel_machine.MAX_ROWS:
        when = " after pairing" * bool(0 < labels.counts.sum() < rows)
        raise Refusal(
            f"{rows:,} rows{when} are over the limit of {kernel_machine.MAX_ROWS:,} "
            f"for fusion {fusion}; thin the table, or use fusion sum"
        )


def check_coverage(examples: Examples, labels: Labels, settings: Settings) -> None:
    """A classifier that never met a class would answer with another one, and confidently."""
    for sensors in sensor_subsets(examples.sensors):
        if len(sensors) == 1 or _learned_together(sensors, settings):
            met = labels.of_row[examples.having(sensors)]
            if unmet := sorted(set(range(len(labels.classes))) - set(met)):
                cure = "leave a sensor out"
                if set(PAIR) <= set(sensors):
                    cure = "use fusion sum in two stages, or put its photos and sounds in one group"
                raise Refusal(
                    f"no row of the class {labels.classes[unmet[0]]!r} has "
                    f"{' and '.join(sensors)}; add some, or {cure}"
                )


def _learned_together(sensors: Sensors, settings: Settings) -> bool:
    """If not, their scores are only summed, which needs no row that has them all."""
    if sensors == PAIR and (settings.fusion in PAIR_FUSIONS or tunes_together(settings, sensors)):
        return True
    return "audio" not in sensors or settings.fusion in (*SCORE_FUSIONS, *get_args(KernelFusion))
