import json

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from pyproj import Transformer
from rasterio.vrt import WarpedVRT

from avf_ros.cli.demo import DEMO_MODEL
from test.helpers import avf, read_csv, refusal

START = (585_400, 5_228_600)
TO_DEGREES = Transformer.from_crs(32755, 4326, always_xy=True)


@pytest.fixture(scope="module")
def plan(world, tmp_path_factory):
    maps = tmp_path_factory.mktemp("maps")
    avf("map", DEMO_MODEL, world / "bathymetry.tif", "--out", maps, "--query-class", "kelp")
    return ["plan", maps / "utility.tif", "--start", *START, "--budget", 800]


def test_each_export_holds_the_same_path_and_says_which_way_z_is(plan, world, raster, tmp_path):
    corners = np.add(START, [(-150, -150), (150, -150), (150, 150), (-150, 150), (-150, -150)])
    ring = np.transpose(TO_DEGREES.transform(*corners.T)).tolist()
    (tmp_path / "box.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    limits = [
        "--bathymetry",
        world / "bathymetry.tif",
        "--altitude",
        4,
        "--boundary",
        tmp_path / "box.geojson",
    ]
    for suffix in ("csv", "geojson", "plan"):
        avf(*plan, *limits, "--end", *START, "--out", tmp_path / f"path.{suffix}")
    columns = ("x", "y", "z_up", "longitude", "latitude")
    x, y, z, *degrees = np.array(
        [[row[c] for c in columns] for row in read_csv(tmp_path / "path.csv")], float
    ).T
    assert (x[-1], y[-1]) == START and np.abs([x - START[0], y - START[1]]).max() < 150
    assert 4 - 1e-4 <= (z + raster.depth.at(x, y)).min() < 4.5
    np.testing.assert_allclose(degrees, TO_DEGREES.transform(x, y), rtol=0, atol=1e-8)
    (feature,) = json.loads((tmp_path / "path.geojson").read_text())["features"]
    assert feature["geometry"]["coordinates"] == np.column_stack([*degrees, z]).tolist()
    assert "up from the sea surface" in feature["properties"]["z"]
    items = json.loads((tmp_path / "path.plan").read_text())["mission"]["items"]
    assert [item["params"][4:] for item in items] == np.column_stack([*degrees[::-1], z]).tolist()


def test_a_map_in_degrees_is_planned_in_metres(plan, tmp_path):
    with rasterio.open(plan[1]) as source, WarpedVRT(source, crs="EPSG:4326") as warped:
        rasterio.shutil.copy(warped, tmp_path / "degrees.tif", "GTiff")
    start = TO_DEGREES.transform(*START)
    avf(
        "plan",
        tmp_path / "degrees.tif",
        "--start",
        *start,
        "--budget",
        800,
        "--out",
        tmp_path / "a.csv",
    )
    rows = read_csv(tmp_path / "a.csv")
    x, y = TO_DEGREES.transform(
        *np.array([(r["x"], r["y"]) for r in rows], float).T, direction="INVERSE"
    )
    assert "z_up" not in rows[0] and 750 < np.hypot(np.diff(x), np.diff(y)).sum() <= 800
    assert (x[0], y[0]) == pytest.approx(START, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "name", "cause"),
    [
        (["--max-depth", 30], "a.csv", "add --bathymetry"),
        ([], "a.plan", "add --bathymetry"),
        ([], "a.kml", "end --out with"),
        (["--end", 0, 0], "a.csv", "over the budget"),
        (["--turning-radius", -1], "a.csv", "turning_radius_m is -1"),
    ],
)
def test_a_plan_that_cannot_be_made_is_refused(plan, tmp_path, options, name, cause):
    assert cause in refusal(*plan, *options, "--out", tmp_path / name)
    assert list(tmp_path.iterdir()) == []
