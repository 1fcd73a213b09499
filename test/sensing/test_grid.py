import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf_ros.sensing.grid import Grid
from avf_ros.sensing.refusal import Refusal

TINY = Grid(np.arange(6, dtype=np.float32).reshape(2, 3), 100.0, 200.0, 10.0)


def test_row_zero_is_the_southern_edge():
    assert TINY.centres(0, 0) == (105, 205)
    assert TINY.centres(1, 2) == (125, 215)
    assert (TINY.x_max_m, TINY.y_max_m) == (130, 220)


def test_points_off_the_grid_are_not_inside():
    x, y = [100, 129.9, 130, 99.9, 110, np.nan], [200, 219.9, 205, 205, 220, 205]
    rows, columns, inside = TINY.cells(x, y)
    assert inside.tolist() == [True, True, False, False, False, False]
    assert (rows[1], columns[1]) == (1, 2)


@given(st.floats(-1e7, 1e7), st.floats(0.05, 100), st.integers(0, 49), st.integers(0, 39))
def test_a_centre_lies_in_its_cell(origin, resolution, row, column):
    grid = Grid(np.zeros((50, 40)), origin, -origin, resolution)
    assert grid.cells(*grid.centres(row, column)) == (row, column, True)


@pytest.mark.parametrize("resolution", [0.7, 1.5, 2.0, 3.3])
def test_resampling_keeps_a_slope_in_place(resolution):
    grid = Grid(np.zeros((41, 53), np.float32), 5e5, 6e6, 1.0)

    def slope(of):
        x, y = of.centres(*np.indices(of.values.shape))
        return (x - 5e5) + 2 * (y - 6e6)

    other = grid.with_values(slope(grid).astype(np.float32)).resampled(resolution)
    assert other.x_max_m >= grid.x_max_m and other.y_max_m >= grid.y_max_m
    assert np.abs(other.values - slope(other))[2:-2, 2:-2].max() < 1e-3
    assert np.abs(other.values_under(grid) - slope(grid))[:-4, :-4].max() <= 1.5 * resolution + 0.2


@given(*[st.integers(-4, 4)] * 2, *[st.integers(1, 5)] * 2)
def test_a_window_keeps_each_value_in_its_place(row, column, rows, columns):
    window = TINY.window(row, column, rows, columns)
    assert window.offset_on(TINY) == (row, column)
    centres = window.centres(*np.indices((rows, columns)))
    np.testing.assert_array_equal(window.values, TINY.at(*centres))


@given(st.floats(0.3, 7), st.floats(-50, 50), st.floats(-50, 50))
def test_a_slope_stays_in_place_on_any_lattice_even_in_the_abyss(step, east, north):
    def slope(of):
        x, y = of.centres(*np.indices(of.values.shape))
        return (5800 + 0.3 * (x - 5e5) - 0.2 * (y - 6e6)).astype(np.float32)

    grid = Grid(np.empty((60, 70)), 5e5, 6e6, 1.0)
    lattice = Grid(np.empty((1, 1)), 5e5 + east, 6e6 + north, step)
    aligned = grid.with_values(slope(grid)).aligned_with(lattice)
    assert aligned.offset_on(lattice) and aligned.contains(grid)
    assert np.abs(aligned.values - slope(aligned))[3:-3, 3:-3].max() < 2e-3


def test_unknown_cells_never_enter_an_average():
    values = np.full((4, 4), 20, np.float32)
    values[0, 0] = values[2:, 2:] = np.nan
    coarse = Grid(values, 0, 0, 1).resampled(2)
    np.testing.assert_array_equal(coarse.values, [[20, 20], [20, np.nan]])


def test_too_many_cells_are_refused():
    with pytest.raises(Refusal, match="over the limit"):
        TINY.resampled(0.001)
