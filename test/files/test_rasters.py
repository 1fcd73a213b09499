import numpy as np
import pytest
import rasterio
from rasterio import Affine

from avf_ros.files.rasters import read_bathymetry, write_raster
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.refusal import Refusal

NORTH_UP = Affine(5, 0, 1000, 0, -5, 2010)
STORED = np.array([[10, 11, np.nan], [13, 14, 15]], np.float32)
EXPECTED = Grid(STORED[::-1], 1000, 2000, 5)


def saved(tmp_path, values, transform=NORTH_UP, crs="EPSG:32750", nodata=None):
    path = tmp_path / "grid.tif"
    height, width = values.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, crs, transform, values.dtype, nodata
    ) as file:
        file.write(values, 1)
    return path


@pytest.mark.parametrize(
    "given",
    [
        {"values": -STORED},
        {"values": STORED},
        {"values": np.nan_to_num(-STORED, nan=-3.4e38)},
        {"values": np.nan_to_num(STORED, nan=-9999)},
        {"values": np.nan_to_num(-STORED, nan=3)},
        {"values": np.nan_to_num(-STORED, nan=-99).astype(np.int16), "nodata": -99},
        {"values": STORED[::-1], "transform": Affine(5, 0, 1000, 0, 5, 2000)},
    ],
)
def test_signs_fills_and_row_orders_give_the_same_depths(tmp_path, given):
    assert read_bathymetry(saved(tmp_path, **given)).depth.same_as(EXPECTED)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"crs": "EPSG:4326"}, "not in metres"),
        ({"crs": "EPSG:2263"}, "not in metres"),
        ({"transform": Affine(5, 0, 0, 0, -9, 0)}, "not square"),
        ({"values": STORED - 11.5}, "land or depths"),
        ({"values": STORED * np.nan}, "no depths"),
    ],
)
def test_a_raster_in_doubt_is_refused(tmp_path, given, cause):
    with pytest.raises(Refusal, match=f"grid.tif: .*{cause}"):
        read_bathymetry(saved(tmp_path, **{"values": STORED, **given}))


def test_a_map_is_georeferenced_like_its_input(tmp_path):
    raster = read_bathymetry(saved(tmp_path, -STORED))
    write_raster(tmp_path / "map.tif", raster.depth, raster.crs, ["depth"])
    with rasterio.open(tmp_path / "map.tif") as file:
        assert (file.transform, file.crs.to_epsg()) == (NORTH_UP, 32750)
        np.testing.assert_array_equal(file.read(1), STORED)
