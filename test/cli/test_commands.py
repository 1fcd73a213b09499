import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.models.manifest import read_manifest
from test.helpers import agreement, avf, read_csv, recorded_grids, refusal

ROOT = Path(__file__).parents[2]


def test_demo_runs_from_a_git_url_with_neither_ros_nor_torch(tmp_path):
    """pip builds a wheel of the clone, and installs that."""
    source, environment = tmp_path / "source", {**os.environ, "PYTHONPATH": ""}
    for name in ("avf_ros", "msg"):
        shutil.copytree(ROOT / name, source / name, symlinks=True)
    for name in ("setup.py", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    script = """
        (cd source && git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm t)
        "$0" -m venv --without-pip venv
        "$0" -m pip --python venv install -qq --no-compile "avf_ros[cpu,tools] @ git+file://localhost$PWD/source"
        rm -r source
        venv/bin/avf demo --out out
        venv/bin/avf train out/observations.csv --out model 2> errors || true
        venv/bin/avf play out/bag 2>> errors || true
    """
    subprocess.run(
        ["bash", "-ec", script, sys.executable], cwd=tmp_path, env=environment, check=True
    )
    errors = (tmp_path / "errors").read_text()
    assert "install the extra avf_ros[train]" in errors and "rclpy is not installed" in errors
    assert len(read_csv(tmp_path / "out" / "observations.csv")) == 160
    assert (tmp_path / "out" / "report.html").read_text().count('class="map"') == 5
    assert set(recorded_grids(tmp_path / "out" / "bag")) == {
        "habitat_grid",
        "utility_grid",
        "cost_grid",
    }
    assert (tmp_path / "out" / "tracks.png").stat().st_size > 10_000


def test_predict_answers_each_row_in_order(world, tmp_path):
    out, bathymetry = tmp_path / "answers.csv", ("--bathymetry", world / "bathymetry.tif")
    avf("predict", DEMO_MODEL, world / "test.csv", "--out", out, *bathymetry)
    rows = read_csv(out)
    assert list(rows[0])[:3] == ["label", "unknown", "p_kelp"]
    assert agreement(rows, read_csv(world / "test.csv")) > 0.8
    avf(
        "predict", DEMO_MODEL, world / "test.csv", "--out", out, "--overwrite", "--sensors", "audio"
    )
    assert {row["sensors"] for row in read_csv(out)} == {"audio"}


def test_map_writes_four_georeferenced_maps(world, tmp_path):
    query = ("--query-image", world / "query.jpg")
    avf("map", DEMO_MODEL, world / "bathymetry.tif", "--out", tmp_path, *query)
    maps = {}
    with rasterio.open(world / "bathymetry.tif") as source:
        for name in ("habitat", "probabilities", "clusters", "utility"):
            with rasterio.open(tmp_path / f"{name}.tif") as file:
                assert (file.crs, file.transform) == (source.crs, source.transform)
                maps[name] = file.read()
    np.testing.assert_array_equal(maps["habitat"][0], maps["probabilities"].argmax(0))
    np.testing.assert_allclose(maps["probabilities"].sum(0), 1, atol=1e-5)
    assert 2 < len(np.unique(maps["clusters"])) <= read_manifest(DEMO_MODEL).components
    assert maps["utility"].dtype == np.float32 and np.ptp(maps["utility"]) > 0.1


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train {w}/nowhere.csv", "nowhere.csv: no such file"),
        ("train {w}/train.csv --bathymetry {w}/query.jpg", "query.jpg: not a whole"),
        ("train {w}/train.csv --hidden 0", "mixrbm.hidden is 0"),
        ("train {w}/train.csv --image-encoder resnet19", "the nearest name is resnet18"),
        ("train {w}/train.csv --fusion bilnear", "fusion is 'bilnear'"),
        ("train {w}/train.csv --kernel chi2", "add --fusion svm"),
        ("train {w}/train.csv --fusion mkl --norm 0.5", "kernel.p is 0.5"),
        ("clusters {m} {w}/test.csv", "end --out with .png"),
        ("predict {w} {w}/test.csv", "no manifest.json"),
        ("predict {m} {w}/test.csv --sensors sonar", "no sensor 'sonar'"),
        ("predict {m} {w}/test.csv --sensors bathymetry", "add --bathymetry"),
        ("map {m} {w}/bathymetry.tif --query-class coral", "no class 'coral'"),
        ("map {m} {w}/bathymetry.tif --query-image {w}/test.csv", "test.csv: not a whole photo"),
        ("map {m} {w}/bathymetry.tif --device gpu", "no device 'gpu'"),
        ("map {m} {w}/bathymetry.tif --explore --query-class kelp", "exactly one"),
        ("map {m} {w}/bathymetry.tif --query-sound {w}/query.jpg", "not a whole sound"),
        ("replay {m} {w}/photos", "photos: not a whole bag"),
        ("replay {m} {w}/dive --crs EPSG:4326", "not in metres"),
        ("replay {m} {w}/dive --crs utm", "no reference system"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(world, tmp_path, command, cause):
    arguments = [word.format(w=world, m=DEMO_MODEL) for word in command.split()]
    assert cause in refusal(*arguments, "--out", tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_a_bundle_is_never_overwritten(world, tmp_path):
    model = shutil.copytree(DEMO_MODEL, tmp_path / "model")
    assert "never overwritten" in refusal("train", world / "train.csv", "--out", model)
    assert (model / "manifest.json").read_bytes() == (DEMO_MODEL / "manifest.json").read_bytes()
