import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.models.bundle import Bundle
from avf_ros.offline.evaluate import evaluate, write_evaluation
from avf_ros.sensing.refusal import Refusal
from benchmarks.sites import read_site
from test.helpers import avf, share_right
from test.small import changed, table, unpaired


def test_the_command_scores_every_subset_beside_the_baselines(world, raster, bundle, tmp_path):
    grid = ("--bathymetry", world / "bathymetry.tif")
    said = avf("evaluate", DEMO_MODEL, world / "test.csv", *grid, "--out", tmp_path).stdout
    metrics, test = json.loads((tmp_path / "metrics.json").read_text()), table(world, "test.csv")
    assert len(metrics["sensors"]) == 7 and "baseline, depth only" in said
    for name, found in metrics["sensors"].items():
        expected = share_right(bundle, test, raster, name.split(" + "))
        assert found["accuracy"]["value"] == pytest.approx(expected, abs=1e-4)
        assert np.sum(found["confusion"]) == found["rows"] == len(test.rows)
    commonest = bundle.manifest.classes[np.argmax(bundle.manifest.class_shares)]
    expected = np.mean([row.label == commonest for row in test.rows])
    assert metrics["baselines"]["majority"]["accuracy"]["value"] == pytest.approx(expected, 1e-3)
    assert (tmp_path / "report.html").read_text().count("<svg") == 7


def test_depth_alone_beats_the_majority_on_the_real_survey(geographe):
    site = read_site("geographe")
    metrics = evaluate(Bundle(geographe[0]), site.test, site.raster)
    majority, depth = (found["accuracy"]["value"] for found in metrics["baselines"].values())
    assert majority == pytest.approx(0.507, abs=1e-3) and depth > 0.55
    assert not any("flatters" in warning for warning in metrics["warnings"])
    image, _, both = (found["accuracy"]["value"] for found in metrics["sensors"].values())
    assert both >= image - 0.01


def test_rows_that_are_not_new_to_the_model_are_warned_of(fused, world, raster):
    bundle, rows = Bundle(fused("sum")[0]), table(world).rows[:40]
    survey = replace(table(world), rows=rows)
    warnings = " ".join(evaluate(bundle, survey, raster)["warnings"])
    for how in ("lie within 70 m", "have a file that was trained on", "are in a group"):
        assert f"40 of 40 test rows {how}" in warnings
    beside = changed(
        survey, lambda row: {"x": row.x + 20, "image": None, "audio": None, "group": ""}
    )
    metrics = evaluate(bundle, beside, raster)
    assert [w for w in metrics["warnings"] if "flatters" in w] == [
        "40 of 40 test rows lie within 70 m of a training row, which flatters the scores"
    ]
    assert metrics["grouped_by"] == "spatial block"


def test_separate_photos_and_sounds_are_paired_and_each_counts_once(bundle, world):
    survey = unpaired(table(world, "test.csv"))
    metrics = evaluate(bundle, survey, None)
    photos = sum(bool(row.image) for row in survey.rows)
    assert {name: found["rows"] for name, found in metrics["sensors"].items()} == {
        "image": photos,
        "audio": len(survey.rows) - photos,
        "image + audio": photos,
    }
    assert any("semi-synthetic" in warning for warning in metrics["warnings"])


def test_other_labels_are_named_and_stay_text(bundle, world, tmp_path):
    def relabel(row):
        return {"label": "<script>" if row.line < 5 else row.label.upper()}

    survey = changed(table(world, "test.csv", audio=None), relabel)
    metrics = evaluate(bundle, survey, None)
    assert metrics["sensors"]["image"]["rows"] == len(survey.rows) - 3
    write_evaluation(tmp_path, metrics, "")
    page = (tmp_path / "report.html").read_text()
    assert "3 rows are left out" in page and "&lt;script&gt;" in page and "<script>" not in page
    with pytest.raises(Refusal, match="no row has one of the model's classes"):
        evaluate(bundle, table(world, label=""), None)


def test_a_bundle_without_its_footprint_says_what_was_not_checked(world, tmp_path):
    model = shutil.copytree(DEMO_MODEL, tmp_path / "m", ignore=shutil.ignore_patterns("*.npz"))
    metrics = evaluate(Bundle(model), table(world, "test.csv", audio=None), None)
    assert "is not checked" in metrics["warnings"][0]
