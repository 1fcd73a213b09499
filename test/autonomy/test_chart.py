from dataclasses import replace

import numpy as np
import pytest

from avf_ros.autonomy.chart import Chart
from avf_ros.autonomy.mapper import Mapper
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Position, Soundings
from test.helpers import mapped


@pytest.fixture
def chart(bundle):
    return Chart(bundle.manifest.bathymetry)


def soundings(grid):
    x_m, y_m = grid.centres(*np.indices(grid.values.shape))
    return Soundings(0, "map", np.stack([x_m, y_m, -grid.values], 2).reshape(-1, 3))


def test_a_cell_is_the_mean_of_its_soundings_and_no_return_is_no_sounding(chart):
    for points in (
        [(1, 1, -10), (2, 2, -11), (0, 0, 0)],
        [(3, 3, -15), (-6, 1, -20), (1, 1, np.nan)],
    ):
        chart.add(Soundings(0, "map", np.array(points, float)))
    assert chart.depth.same_as(Grid(np.array([[20, np.nan, 12]]), -10, 0, 5))


@pytest.mark.parametrize("as_record", [soundings, lambda window: window])
def test_a_growing_map_ends_as_the_whole_one_with_less_work(bundle, raster, chart, as_record):
    whole, mapper = replace(raster.depth.window(0, 0, 60, 320), system=""), Mapper(bundle)
    for column in range(300, -1, -10):
        chart.add(as_record(whole.window(0, column, 60, 20)))
        before = mapper.indexer.cells_computed
        mapper.set_depth(chart.depth)
        assert mapper.indexer.cells_computed - before <= 60 * (20 + 35)
    assert chart.depth.same_as(whole)
    expected = mapped(bundle, whole).belief.probabilities().values
    np.testing.assert_allclose(mapper.belief.probabilities().values, expected, atol=1e-4)
    fixed = Chart(bundle.manifest.bathymetry, raster=whole)
    position = Position(0, "map", *map(float, whole.centres(20, 100)), 0)
    for found, wanted in zip(chart.patch_at(position), fixed.patch_at(position), strict=True):
        np.testing.assert_array_equal(found, wanted)


def test_one_changed_cell_recomputes_just_the_patches_that_hold_it(bundle, raster):
    depth, mapper = raster.depth.window(0, 0, 100, 100), Mapper(bundle)
    mapper.set_depth(depth)
    mapper.set_depth(depth)
    depth.values[50, 50] += 1
    mapper.set_depth(depth)
    found = mapper.belief.probabilities().values
    assert mapper.indexer.cells_computed == 100 * 100 + 2 * 15 * 15 - 3 * 3
    np.testing.assert_allclose(
        found, mapped(bundle, depth).belief.probabilities().values, atol=1e-4
    )


@pytest.mark.parametrize("resolution_m", [0.7, 2.0, 5.0])
def test_fine_or_shifted_windows_join_without_a_seam(chart, resolution_m):
    def slope(grid):
        x_m, y_m = grid.centres(*np.indices(grid.values.shape))
        return grid.with_values((100 + 0.2 * x_m + 0.1 * y_m).astype(np.float32))

    side = round(100 / resolution_m)
    for step in range(8):
        chart.add(slope(Grid(np.empty((side, side)), -23.3 * step, 0, resolution_m)))
    assert chart.depth.resolution_m == 5 and chart.depth.columns >= 52
    assert np.abs(chart.depth.values - slope(chart.depth).values)[2:-2, 2:-2].max() < 2e-3


def test_a_map_that_covers_the_last_or_lies_far_off_replaces_it(chart):
    for x_min_m, side in ((0, 20), (-1, 30), (1e9, 20)):
        chart.add(grid := Grid(np.full((side, side), side, np.float32), x_min_m, x_min_m, 4))
        assert chart.depth is grid


def test_a_stray_sounding_far_to_one_side_is_dropped_before_any_memory_is_taken(chart):
    chart.add(Soundings(0, "map", np.array([(1, 1, -10), (1_500_000, 1, -10)], float)))
    assert "over the limit" in str(chart.dropped.pop()) and chart.depth is None
