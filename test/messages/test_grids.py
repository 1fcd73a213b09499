import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf_ros.files.message_types import make
from avf_ros.messages.grids import (
    coarsening_note,
    decode_grid_map,
    decode_occupancy_grid,
    encode_grid_map,
    encode_occupancy_grid,
)
from avf_ros.sensing.conventions import GridConventions
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.refusal import Refusal

DEPTH = Grid(np.array([[10, 11, 12], [13, np.nan, 15]], np.float32), 350_000.0, 6_287_000.0, 2.0)


def test_geometry_matches_grid_map_core(data):
    cases = json.loads((data / "gridmap_cases.json").read_text())
    assert len(cases) == 4
    for case in cases:
        message = encode_grid_map(make, DEPTH, 0)
        for name in ("resolution", "length_x", "length_y"):
            setattr(message.info, name, case[name])
        message.info.pose.position.x, message.info.pose.position.y = case["centre"]
        message.outer_start_index = case["outer_start_index"]
        message.inner_start_index = case["inner_start_index"]
        message.data[0].data = np.array(case["data"], np.float32)
        grid = decode_grid_map(message)
        x, y, elevation = np.array(case["cells_x_y_value"], float).T
        rows, columns, inside = grid.cells(x, y)
        assert inside.all() and grid.values.size == len(x)
        np.testing.assert_allclose(grid.centres(rows, columns), (x, y), rtol=0, atol=1e-4)
        np.testing.assert_allclose(grid.values[rows, columns], -elevation, atol=1e-4)


def test_a_grid_map_makes_a_round_trip():
    assert decode_grid_map(encode_grid_map(make, DEPTH, 5)).same_as(DEPTH)


@given(
    st.integers(1, 9), st.integers(1, 9), st.integers(0, 8), st.integers(0, 8), st.floats(0.1, 50)
)
def test_each_cell_of_a_wrapped_map_lies_where_grid_map_puts_it(nx, ny, outer, inner, step):
    message = encode_grid_map(make, Grid(np.ones((ny, nx), np.float32), 5e5, 6e6, step), 0)
    message.data[0].data = -1 - np.arange(nx * ny, dtype=np.float32)
    message.outer_start_index, message.inner_start_index = outer % nx, inner % ny
    j, i = np.divmod(np.arange(nx * ny), nx)
    x, y = 5e5 + (nx - (i - outer) % nx - 0.5) * step, 6e6 + (ny - (j - inner) % ny - 0.5) * step
    np.testing.assert_array_equal(decode_grid_map(message).at(x, y), -message.data[0].data)


@pytest.mark.parametrize(
    ("layers", "chosen"),
    [(["variance", "elevation"], ""), (["depth_variance", "Depth"], ""), (["z", "mbes"], "mbes")],
)
def test_the_seabeds_layer_is_found_or_chosen(layers, chosen):
    message = encode_grid_map(make, DEPTH, 0)
    message.layers = layers
    message.data.insert(0, replace(message.data[0], data=np.ones(6, np.float32)))
    assert decode_grid_map(message, GridConventions(layer=chosen)).same_as(DEPTH)


def test_fill_values_and_land_are_unknown():
    message = encode_grid_map(make, DEPTH, 0)
    message.data[0].data = np.array([-9999, 1e6, 0, -20, np.inf, -3.4e38], np.float32)
    assert np.isfinite(decode_grid_map(message).values).sum() == 1


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda m: vars(m).update(layers=["a", "b"], data=m.data * 2), "--layer to one of a, b"),
        (lambda m: setattr(m.info, "resolution", 0.0), "resolution"),
        (lambda m: setattr(m.info, "length_x", float("nan")), "lengths"),
        (lambda m: setattr(m.info, "length_x", 1e12), "over the limit"),
        (lambda m: setattr(m.info.pose.position, "x", 1e300), "not all usable numbers"),
        (lambda m: setattr(m.info, "length_x", 8.0), "do not fill"),
        (lambda m: setattr(m.info.pose.orientation, "z", 0.7), "rotated"),
        (lambda m: setattr(m.data[0], "data", m.data[0].data + 12.5), "--depth-sign"),
    ],
)
def test_a_malformed_grid_map_is_refused(spoil, cause):
    message = encode_grid_map(make, DEPTH, 0)
    spoil(message)
    with pytest.raises(Refusal, match=cause):
        decode_grid_map(message)


def test_an_occupancy_grid_starts_at_the_lower_left_corner():
    cells = DEPTH.with_values(np.array([[0, 1, 2], [3, -1, 100]], np.int8))
    message = encode_occupancy_grid(make, cells, 0)
    origin = message.info.origin
    assert (origin.position.x, origin.position.y, origin.orientation.w) == (350_000, 6_287_000, 1)
    assert (message.info.width, message.info.height, message.header.frame_id) == (3, 2, "map")
    assert message.data.tolist() == [0, 1, 2, 3, -1, 100]


def test_a_grid_too_large_to_publish_is_coarser_and_says_so():
    grid = Grid(np.arange(40_000, dtype=np.int64).astype(np.int8)[None].repeat(6, 0), 10, 20, 0.5)
    found = decode_occupancy_grid(encode_occupancy_grid(make, grid, 0))
    assert (found.columns, found.resolution_m, found.x_max_m) == (20_000, 1, grid.x_max_m)
    assert found.at(110.7, 21, 0) == grid.at(110.7, 21, 0) and "cells of 1 m" in coarsening_note(
        grid
    )
