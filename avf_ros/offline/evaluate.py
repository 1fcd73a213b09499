"""A model's scores on a labelled table, for each subset of sensors and for two baselines."""

import json
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from avf_ros.autonomy.evidence import pooled
from avf_ros.files.footprint import overlaps
from avf_ros.files.rasters import Raster
from avf_ros.files.survey_groups import pair_within_class, row_groups
from avf_ros.files.survey_rows import SurveyTable
from avf_ros.models.bundle import Bundle
from avf_ros.models.manifest import sensor_subsets
from avf_ros.offline.predict import row_evidence
from avf_ros.reports.metrics import score
from avf_ros.reports.pages import write_page
from avf_ros.sensing.records import Array, Progress, no_progress
from avf_ros.sensing.refusal import Refusal

FEW_GROUPS = 10

Answers = dict[int, Array]
"""Class probabilities, by the index of their row."""

_log = logging.getLogger(__name__)


def evaluate(
    bundle: Bundle, table: SurveyTable, raster: Raster | None, progress: Progress = no_progress
) -> dict[str, Any]:
    """What `metrics.json` holds."""
    manifest = bundle.manifest
    table, labels, warnings = _labelled(table, manifest.classes)
    groups, grouped_by = row_groups(table, raster)
    warnings += overlaps(bundle.folder, table, raster)
    if groups.max() + 1 < FEW_GROUPS:
        warnings.append(
            f"the test rows come from under {FEW_GROUPS} {grouped_by}s ({groups.max() + 1}), "
            "so the true intervals are wider than these"
        )
    paired = table
    if manifest.image and manifest.audio:
        paired, _ = pair_within_class(table, 0 * labels, 1, np.random.default_rng(0))
    lent = [new.audio != old.audio for new, old in zip(paired.rows, table.rows, strict=True)]
    if any(lent):
        warnings.append(
            f"{sum(lent)} photos were each paired with a random sound of their class, "
            "so the scores of the two together are semi-synthetic"
        )
    by_sensors, depths_m = _answers(bundle, paired, raster, lent, progress)
    if not by_sensors:
        raise Refusal(f"{table.path}: every labelled row is blank or off the grid; check its files")
    if unused := [sensor for sensor in manifest.sensors if sensor not in by_sensors]:
        warnings.append(f"no test row has {' or '.join(unused)}, which the model also takes")
    baselines = {"majority": dict.fromkeys(range(len(labels)), np.array(manifest.class_shares))}
    if depths_m:
        baselines["depth only"] = _by_depth(manifest.trained_on["depth_baseline"], depths_m)

    def scored(answers: Answers) -> dict[str, Any]:
        rows = list(answers)
        return score(np.array(list(answers.values())), labels[rows], groups[rows])

    for warning in warnings:
        _log.warning("%s: %s", table.path, warning)
    return {
        "model": bundle.hash,
        "table": table.path.name,
        "classes": manifest.classes,
        "grouped_by": grouped_by,
        "warnings": warnings,
        "sensors": {name: scored(answers) for name, answers in by_sensors.items()},
        "baselines": {name: scored(answers) for name, answers in baselines.items()},
    }


def write_evaluation(folder: Path, metrics: dict[str, Any], note: str) -> None:
    (folder / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
    write_page(folder / "report.html", "evaluation.html", note=note, **metrics)


def _labelled(table: SurveyTable, classes: Sequence[str]) -> tuple[SurveyTable, Array, list[str]]:
    """The rows that have one of these classes, their indices, and warnings about the rest."""
    index = {name.casefold(): number for number, name in enumerate(classes)}
    rows = [row for row in table.rows if row.label.casefold() in index]
    if not rows:
        raise Refusal(
            f"{table.path}: no row has one of the model's classes; "
            f"give it a label column with {', '.join(classes)}"
        )
    others = Counter(row.label for row in table.rows if row.label.casefold() not in index)
    warnings = [
        f"{count} rows are left out, as "
        + (f"the model has no class {name!r}" if name else "they have no label")
        for name, count in others.most_common()
    ]
    labels = np.array([index[row.label.casefold()] for row in rows])
    return replace(table, rows=rows), labels, warnings


def _answers(
    bundle: Bundle, table: SurveyTable, raster: Raster | None, lent: list[bool], progress: Progress
) -> tuple[dict[str, Answers], dict[int, float]]:
    """Each subset's answers for the rows that have all of it, and the depth of each row."""
    subsets: dict[tuple[str, ...], Answers] = {
        sensors: {} for sensors in sensor_subsets(bundle.manifest.sensors)
    }
    depths_m = {}
    for row, evidence in enumerate(row_evidence(bundle, table, raster, None, progress)):
        values = pooled(evidence)
        for sensors in sensor_subsets(list(evidence)):
            # A lent sound is scored alone on its own row.
            if not (lent[row] and "audio" in sensors and "image" not in sensors):
                subsets[sensors][row] = bundle.probabilities(sensors, values)[0]
        if "depth" in values:
            depths_m[row] = float(values["depth"][0])
    return {" + ".join(sensors): found for sensors, found in subsets.items() if found}, depths_m


def _by_depth(baseline: dict[str, Any], depths_m: dict[int, float]) -> Answers:
    by_class = [
        np.interp(list(depths_m.values()), baseline["depths_m"], probabilities)
        for probabilities in np.transpose(baseline["probabilities"])
    ]
    return dict(zip(depths_m, np.transpose(by_class), strict=True))
