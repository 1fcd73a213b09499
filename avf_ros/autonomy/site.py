"""Whether a saved state is of the vehicle's present site, as local frames repeat between sites."""

from functools import reduce

import numpy as np

from avf_ros.sensing.grid import Grid

SAMPLED_SIDE = 256
LEAST_CELLS = 200  # a map that is still growing is judged once it has this many
LEAST_COMMON = 5
NO_TRANSIT_S = 600.0  # no ship recovers a vehicle and launches it elsewhere in this time
NEARBY_M = 1000.0
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])


def sample_of(depth: Grid) -> Grid:
    """Enough of a map to know it by. Each cell has the depth at its very centre."""
    step = max(depth.rows, depth.columns) // SAMPLED_SIDE | 1
    return depth.thinned(step)


def is_same_site(saved: Grid, now: Grid, age_s: float) -> bool:
    """By the depths that both know. Failing any, by the little time and distance between them."""
    if (saved.frame_id, saved.system) != (now.frame_id, now.system):
        return False
    coarse, fine = sorted((saved, now), key=lambda grid: (-grid.resolution_m, grid.values.size))
    rows, columns = np.nonzero(np.isfinite(coarse.values))
    (x_m, y_m), step_m = coarse.centres(rows, columns), fine.resolution_m
    one, other = coarse.values[rows, columns], fine.at(x_m, y_m)
    if np.count_nonzero(common := np.isfinite(other)) >= LEAST_COMMON:
        # Soundings differ by the tide, by noise, and on a slope by where in the cell they fell.
        beside = (fine.at(x_m + east, y_m + north) for east, north in step_m * _SIDES)
        steps_m = reduce(np.fmax, (np.abs(depths - other) for depths in beside), 0 * other)
        agree = np.abs(one - other) <= 0.3 + 0.005 * one + steps_m / 2
        return bool(agree[common].mean() >= 0.8)
    gaps_m = (
        max(saved.x_min_m - now.x_max_m, now.x_min_m - saved.x_max_m),
        max(saved.y_min_m - now.y_max_m, now.y_min_m - saved.y_max_m),
    )
    return 0 <= age_s < NO_TRANSIT_S and max(gaps_m) < NEARBY_M
