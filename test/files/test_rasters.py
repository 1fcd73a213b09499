import numpy as np
import pytest
import rasterio
import rasterio.shutil
from pyproj import CRS, Transformer
from rasterio import Affine
from scipy.io import netcdf_file

from avf_ros.files.geotiffs import Layer, write_map
from avf_ros.files.rasters import read_bathymetry
from avf_ros.sensing.conventions import GridConventions
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.refusal import Refusal

NORTH_UP = Affine(5, 0, 350_000, 0, -5, 6_287_010)
STORED = np.array([[10, 11, np.nan], [13, 14, 15]], np.float32)
EXPECTED = Grid(STORED[::-1], 350_000, 6_287_000, 5)


def saved(tmp_path, values=STORED, transform=NORTH_UP, crs="EPSG:32750", nodata=None, **more):
    path, bands = tmp_path / "grid.tif", values.reshape(-1, *values.shape[-2:])
    count, height, width = bands.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, crs, transform, values.dtype, nodata
    ) as file:
        file.write(bands)
        for name, value in more.items():
            setattr(file, name, value)
    return path


def read(path, **conventions):
    return read_bathymetry(path, GridConventions(**conventions)).depth


def assert_expected(depth):
    assert depth.offset_on(EXPECTED) == (0, 0)
    np.testing.assert_allclose(depth.values, EXPECTED.values, rtol=1e-6)


@pytest.mark.parametrize(
    "given",
    [
        {"values": -STORED},
        {"values": STORED},
        *(
            {"values": np.nan_to_num(sign * STORED, nan=fill)}
            for fill in (-3.4e38, -32768, -9999, -999, -99, 0, 255, 999.99, 1e6)
            for sign in (1, -1)
        ),
        {"values": np.nan_to_num(-STORED.astype(float), nan=-1.797e308)},
        {"values": np.nan_to_num(-STORED, nan=3)},
        {"values": np.nan_to_num(-STORED, nan=-77).astype(np.int16), "nodata": -77},
        {"values": STORED[::-1], "transform": Affine(5, 0, 350_000, 0, 5, 6_287_000)},
        {"values": (STORED - 5) * 100, "scales": [0.01], "offsets": [5]},
        {"values": STORED / 0.3048, "units": ["US survey foot"]},
        {"values": STORED / 0.3048, "crs": "EPSG:32750+6360"},
        {"values": np.stack([-STORED, STORED / 50])},
        {"values": np.stack([-2 * STORED, STORED]), "descriptions": ["backscatter", "Depth (m)"]},
    ],
)
def test_signs_fills_units_bands_and_row_orders_give_the_same_depths(tmp_path, given):
    assert_expected(read(saved(tmp_path, **given)))


def test_a_true_contour_at_a_round_depth_is_no_fill(tmp_path):
    slope = np.add.outer(np.arange(8), np.arange(990, 1010)).astype(np.int16)
    np.testing.assert_array_equal(read(saved(tmp_path, -slope)).values, slope[::-1])


@pytest.mark.parametrize(
    ("driver", "name"), [("AAIGrid", "a.asc"), ("AAIGrid", "a.txt"), ("netCDF", "a.nc")]
)
def test_other_grid_formats_give_the_same_depths(tmp_path, driver, name):
    source = saved(tmp_path, np.nan_to_num(-STORED, nan=-77), nodata=-77)
    rasterio.shutil.copy(source, tmp_path / name, driver)
    assert_expected(depth := read(tmp_path / name))
    assert CRS(depth.system).to_epsg() == 32750


def test_a_netcdf_in_degrees_with_two_variables_as_gmt_writes_it(tmp_path):
    with netcdf_file(tmp_path / "site.grd", "w") as file:
        for name, units, first in (("lat", "degrees_north", -33.6), ("lon", "degrees_east", 115.2)):
            file.createDimension(name, 30)
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.units = first + 1e-4 * np.arange(30), units
        for name, values in (("count", 7), ("z", -20 - np.arange(30)[:, None] / 10)):
            file.createVariable(name, "f", ("lat", "lon"))[:] = values
    depth = read(tmp_path / "site.grd")
    found = depth.at(*depth.own_coordinates("EPSG:4326", [115.201] * 2, [-33.5995, -33.598]))
    np.testing.assert_allclose(found, [20.5, 22], atol=0.06)


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{x} {y} {z}"),
        ("\ufeffX,Y,Z\r\n", "{x},{y},{z}\r"),
        ("# site 4\n\n", "  {x},  {y},  {z}, 0.3"),
        ("Northing (m);Easting (m);Depth\n", "{y};{x};{z}"),
        ("", "{x}\t{y}\t{z}"),
    ],
)
def test_the_nodes_of_a_grid_as_text_give_that_grid(tmp_path, header, line):
    grid = Grid(np.random.default_rng(0).uniform(10, 11, (6, 9)).astype("f"), 350_000, 6_287_000, 5)
    grid.values[2, 3] = grid.values[:, 5] = np.nan
    cells = np.nonzero(np.isfinite(grid.values))
    points = zip(*grid.centres(*cells), grid.values[cells].tolist(), strict=True)
    text = header + "\n".join(line.format(x=x, y=y, z=z) for x, y, z in points)
    (tmp_path / "a.xyz").write_bytes((text.replace(".", ",") if ";" in line else text).encode())
    assert read(tmp_path / "a.xyz").same_as(grid)


def test_an_empty_depth_is_unknown_and_not_the_next_column(tmp_path):
    (tmp_path / "a.csv").write_text("0,0,20,0.3\n5,0,,0.3\n,,,\n0,5,21,0.3\n5,5,22,0.3\n")
    np.testing.assert_array_equal(read(tmp_path / "a.csv").values, [[20, np.nan], [21, 22]])


def test_scattered_soundings_are_gridded_with_few_holes(tmp_path):
    x, y = np.random.default_rng(0).uniform(0, 100, (2, 10_000)).round(1)
    z = np.where(np.arange(len(x)) % 100, -20 - x / 50, -9999)
    np.savetxt(tmp_path / "a.xyz", np.column_stack([x, y, z]))
    depth = read(tmp_path / "a.xyz")
    assert 1.5 < depth.resolution_m < 3 and np.isnan(depth.values).mean() < 0.05
    assert (
        np.nanmax(np.abs(depth.values - 20 - depth.centres(0, range(depth.columns))[0] / 50)) < 0.05
    )


@pytest.mark.parametrize(
    ("crs", "steps"),
    [
        ("EPSG:4326", (5e-5, 0, 0, -5e-5)),
        ("EPSG:3857", (6, 0, 0, -6)),
        ("EPSG:32750", (4, 0, 0, -6)),
        ("EPSG:32750", (4, 3, 3, -4)),
        ("+proj=utm +zone=50 +south +datum=WGS84 +units=us-ft", (16, 0, 0, -16)),
    ],
)
def test_any_system_gives_true_metres_and_maps_go_back_on_its_cells(tmp_path, crs, steps):
    to_utm = Transformer.from_crs(crs, 32750, always_xy=True)
    left, top = to_utm.transform(350_000, 6_287_000, direction="INVERSE")
    transform = Affine(*steps[:2], left, *steps[2:], top)
    x_m, y_m = to_utm.transform(
        *np.array(rasterio.transform.xy(transform, *np.indices((40, 50)).reshape(2, -1)))
    )
    values = (30 + 0.02 * (x_m - 350_000) - 0.01 * (y_m - 6_287_000)).reshape(40, 50).astype("f")
    values[10:20, 10:20] = np.nan
    raster = read_bathymetry(saved(tmp_path, values, transform, crs, units=["m"]))
    assert CRS(raster.depth.system).to_epsg() == 32750 and 4.8 < raster.depth.resolution_m < 5.2
    assert np.nanmax(np.abs(raster.depth.at(x_m, y_m) - values.ravel())) < 0.15
    write_map(tmp_path / "map.tif", Layer(["depth"]), raster.depth, raster.stored)
    with (
        rasterio.open(tmp_path / "map.tif") as file,
        rasterio.open(tmp_path / "grid.tif") as source,
    ):
        assert (file.transform, file.crs) == (source.transform, source.crs)
        assert np.isnan(back := file.read(1))[10:20, 10:20].all() and np.isnan(back).mean() < 0.07
        assert np.nanmax(np.abs(back - values)) < 0.15


@pytest.mark.parametrize(
    ("given", "option", "value"),
    [
        ({"crs": "EPSG:4326"}, "raster_crs", "EPSG:32750"),
        ({"crs": None, "transform": Affine(1e-4, 0, 115, 0, -1e-4, -33)}, "raster_crs", "4326"),
        ({"crs": "EPSG:2263"}, "depth_unit", "ft"),
        ({"values": STORED * 100}, "depth_unit", "cm"),
        ({"values": np.arange(20_000.0, 20_100).reshape(10, 10)}, "depth_unit", "mm"),
        ({"values": STORED - 11.5}, "depth_sign", "depth"),
        ({"values": np.stack([-2 * STORED, -STORED])}, "layer", "2"),
    ],
)
def test_a_doubt_is_refused_with_the_option_that_settles_it(tmp_path, given, option, value):
    with pytest.raises(Refusal, match=f"grid.tif: .*--{option.replace('_', '-')}"):
        read(path := saved(tmp_path, **given))
    assert 3 < np.nanmax(read(path, **{option: value}).values) < 21


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.tif", b"", "not a whole GeoTIFF"),
        ("a.vrt", b'<VRTDataset rasterXSize="2" rasterYSize="2"/>', "not a whole GeoTIFF"),
        ("a.xyz", b"1 2 3\n1 2\n", "lines of x, y and z"),
        ("a.xyz", b"1 2 3\n2 2 3\n", "no area"),
        ("a.csv", b"image,label\n", "no line holds three numbers"),
    ],
)
def test_what_is_no_grid_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(Refusal, match=cause):
        read(tmp_path / name)


def test_a_raster_with_no_depths_is_refused(tmp_path):
    with pytest.raises(Refusal, match="no depths"):
        read(saved(tmp_path, STORED * np.nan))


@pytest.mark.parametrize(
    ("name", "settling", "resolution_m", "depths_m"),
    [
        ("massachusetts_bay_5m.tif", {}, 5.0013, (6.45, 29.91)),
        ("bedford_basin_9m.tif", {}, 9, (14.37, 71.34)),
        ("tiny_sr.bag", {}, 0.5, (12.07, 13.77)),
        ("tiny_vr.bag", {}, 0.5, (12.06, 13.73)),
        ("soundings.xyz", {}, 0.18, (373.1, 374.45)),
        ("takuyo_10cm.tif", {"raster_crs": "local"}, 0.1, (1379.53, 1381.78)),
        ("one_tree_degrees.tif", {"depth_unit": "cm"}, 9.55, (0.01, 24.99)),
    ],
)
def test_files_as_agencies_write_them(data, name, settling, resolution_m, depths_m):
    for option in settling:
        with pytest.raises(Refusal, match=f"--{option.replace('_', '-')}"):
            read(data / "bathymetry_files" / name)
    depth = read(data / "bathymetry_files" / name, **settling)
    assert depth.resolution_m == pytest.approx(resolution_m, rel=1e-3)
    assert (np.nanmin(depth.values), np.nanmax(depth.values)) == pytest.approx(depths_m, abs=0.05)


def test_a_map_is_georeferenced_like_its_input(tmp_path):
    raster = read_bathymetry(saved(tmp_path, -STORED))
    write_map(tmp_path / "map.tif", Layer(["depth"]), raster.depth)
    with rasterio.open(tmp_path / "map.tif") as file:
        assert (file.transform, file.crs.to_epsg()) == (NORTH_UP, 32750)
        np.testing.assert_array_equal(file.read(1), STORED)
