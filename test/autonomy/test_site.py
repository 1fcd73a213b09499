from dataclasses import replace

import numpy as np
import pytest

from avf_ros.autonomy.site import is_same_site, sample_of
from avf_ros.sensing.grid import Grid


@pytest.mark.parametrize(
    ("change", "age_s", "same"),
    [
        (lambda grid: grid, 3000, True),
        (lambda grid: grid.with_values(grid.values + 0.2), 5, True),
        (lambda grid: grid.with_values(grid.values[::-1, ::-1]), 5, False),
        (lambda grid: replace(grid, frame_id="odom"), 5, False),
        (lambda grid: replace(grid, system="EPSG:32601"), 5, False),
        (lambda grid: replace(grid, x_min_m=grid.x_max_m + 20), 5, True),
        (lambda grid: replace(grid, x_min_m=grid.x_max_m + 20), 3000, False),
        (lambda grid: replace(grid, x_min_m=grid.x_max_m + 5000), 5, False),
    ],
)
def test_a_site_is_known_by_its_depths_or_else_by_time_and_distance(raster, change, age_s, same):
    depth = raster.depth.resampled(2.0)
    assert is_same_site(sample_of(depth), change(depth), age_s) == same


def test_soundings_from_another_part_of_each_cell_on_a_cliff_are_of_the_same_site():
    cliff = Grid(20 + 3 * np.indices((20, 20), np.float32)[0], 0, 0, 5)
    assert is_same_site(cliff, cliff.with_values(cliff.values + 1.4), 5)
    assert not is_same_site(cliff, cliff.with_values(cliff.values + 4), 5)
