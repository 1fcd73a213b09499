import numpy as np
import pytest

from avf_ros.sensing.grid import Grid
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.terrain import Terrain, TerrainSpec

SPEC = TerrainSpec(2.0, 20, 40)


def sloping(top_m=25.0):
    rows, columns = np.indices((40, 50))
    return Grid((top_m + 0.1 * columns + 0.05 * rows).astype(np.float32), 0, 0, 2.0)


def test_a_patch_is_the_zero_mean_square_around_the_cell():
    grid = sloping()
    grid.values[:] += np.random.default_rng(0).random(grid.values.shape)
    relief, surroundings, depth, usable = Terrain(grid, SPEC).patches_at([41.0], [21.0])
    square = grid.values[3:18, 13:28]
    np.testing.assert_allclose(relief[0], (square - square.mean()).ravel(), atol=1e-5)
    assert depth[0] == pytest.approx(square.mean()) and usable[0]
    wide = grid.values[::5, ::5] - grid.values[10, 20]
    np.testing.assert_allclose(surroundings.reshape(15, 15)[5:13, 3:13], wide, atol=1e-5)


def test_edges_and_holes_put_no_step_into_a_slope():
    grid = sloping()
    grid.values[18:24, 22:26] = np.nan
    patches = Terrain(grid, SPEC).patches(np.array([10, 0, 39, 20]), np.array([10, 0, 25, 21]))
    assert patches.usable.all()
    np.testing.assert_allclose(patches.relief, np.tile(patches.relief[0], (4, 1)), atol=1e-4)
    assert np.ptp(patches.surroundings, axis=0).max() < 1e-4


def test_unknown_isolated_and_distant_ground_is_not_usable():
    grid = sloping()
    grid.values[:, 30:] = np.nan
    grid.values[20, 45] = 30
    usable = Terrain(grid, SPEC).patches_at([70, 91, -1, 20], [41, 41, 41, 41]).usable
    assert usable.tolist() == [False, False, False, True]


def test_depths_far_from_training_are_not_usable():
    assert not Terrain(sloping(60), SPEC).patches_at([20], [20]).usable[0]


def test_a_much_coarser_grid_is_refused():
    with pytest.raises(Refusal, match="too coarse"):
        Terrain(sloping(), TerrainSpec(0.25, 20, 40))
