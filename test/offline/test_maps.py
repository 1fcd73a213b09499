import numpy as np
import psutil
import pytest
import rasterio
from distributed import LocalCluster
from rasterio import Affine

from avf_ros.autonomy.queries import make_query
from avf_ros.files.rasters import open_bathymetry, read_bathymetry
from avf_ros.offline import maps
from avf_ros.offline.dask_cluster import on_cluster
from avf_ros.sensing.colours import class_colours
from avf_ros.sensing.conventions import GridConventions
from test.helpers import mapped

NAMES = ("habitat", "clusters", "probabilities", "utility")
UTM = ("EPSG:32755", 585_000, 5_229_000)


def read(folder):
    found = {}
    for name in NAMES:
        with rasterio.open(folder / f"{name}.tif") as file:
            found[name] = (file.transform, file.read())
    return found


def tiled(folder, bundle, path, **options):
    folder.mkdir()
    with open_bathymetry(path, GridConventions()) as file:
        maps.map_raster(folder, bundle, file, make_query(bundle, class_name="kelp"), **options)
    return read(folder)


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(maps, "TILE_CELLS", 48)


@pytest.mark.parametrize(
    ("crs", "x", "y", "step_x", "step_y"),
    [
        (*UTM, 5, -5),
        (*UTM, 5, 5),
        (*UTM, 2.2, -2.2),
        (*UTM, 8, -8),
        ("EPSG:4326", 148, -43, 6e-5, -4.5e-5),
    ],
)
def test_tiles_give_the_whole_map_with_no_seams(
    bundle, raster, tmp_path, crs, x, y, step_x, step_y
):
    values = -raster.depth.values[:130, :170]
    values[:50, :60], values[90:95, 40:100] = -9999, np.nan
    shape = {"width": 170, "height": 130, "count": 1, "dtype": "float32"}
    transform, path = Affine(step_x, 0, x, 0, step_y, y), tmp_path / "grid.tif"
    with rasterio.open(path, "w", crs=crs, transform=transform, **shape) as file:
        file.write(values, 1)
    whole, query = read_bathymetry(path), make_query(bundle, class_name="kelp")
    maps.write_maps(tmp_path, mapped(bundle, whole.depth), bundle.manifest, query, whole.stored)
    expected, found = read(tmp_path), tiled(tmp_path / "tiled", bundle, path)
    for name in NAMES:
        assert found[name][0].almost_equals(expected[name][0])
        same = np.isclose(found[name][1], expected[name][1], atol=5e-3, equal_nan=True)
        assert same.mean() > (0.999 if step_x != 5 else 1 - 1e-9), name


def test_maps_are_cloud_optimised_and_carry_their_colours_and_names(bundle, world, tmp_path):
    tiled(tmp_path / "out", bundle, world / "bathymetry.tif")
    with rasterio.open(tmp_path / "out" / "habitat.tif") as file:
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG" and file.overviews(1)
        assert [list(file.colormap(1)[n][:3]) for n in range(5)] == class_colours(5).tolist()
    assert "<Category>kelp</Category>" in (tmp_path / "out" / "habitat.tif.aux.xml").read_text()


def test_a_dask_cluster_gives_the_same_maps_though_a_worker_is_killed(bundle, world, tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    killed = []
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        on_cluster(cluster.scheduler_address) as run,
    ):

        def kill_midway(task, done, total):
            if done == total // 2:
                killed.append(psutil.Process(cluster.workers[0].pid))
                killed[0].kill()

        found = tiled(
            tmp_path / "dask", bundle, world / "bathymetry.tif", progress=kill_midway, run=run
        )
    expected = tiled(tmp_path / "local", bundle, world / "bathymetry.tif")
    assert len(killed) == 1 and not killed[0].is_running()
    np.testing.assert_equal(found, expected)
