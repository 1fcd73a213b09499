import numpy as np
import pytest
import rasterio

from avf_ros.autonomy.map_index import utility_percent
from avf_ros.autonomy.mapper import Mapper
from avf_ros.files.photos import read_photo
from avf_ros.files.rasters import read_bathymetry
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.refusal import Refusal
from avf_ros.simulation.seabed import CLASSES, KELP


@pytest.fixture(scope="module")
def depth(world):
    return read_bathymetry(world / "bathymetry.tif").depth


@pytest.fixture(scope="module")
def index(bundle, depth):
    return Mapper(bundle).index(depth)


@pytest.fixture(scope="module")
def truth(world):
    with rasterio.open(world / "truth.tif") as file:
        return file.read(1)[::-1]


def test_the_map_of_an_unseen_seabed_beats_its_commonest_class(bundle, index, truth):
    as_simulated = np.array([CLASSES.index(name) for name in bundle.manifest.classes])
    right = as_simulated[index.habitat().values] == truth
    assert right.mean() > np.bincount(truth.ravel()).max() / truth.size + 0.2


def test_a_photo_of_kelp_points_to_kelp(bundle, index, truth, world):
    utility = index.utility(Mapper(bundle).query(read_photo(world / "query.jpg"))).values
    best = truth[utility > np.quantile(utility, 0.95)]
    assert np.mean(best == KELP) > 3 * np.mean(truth == KELP)


def test_a_class_query_is_that_classs_probability(bundle, index):
    utility = index.utility(Mapper(bundle).query(class_name="reef")).values
    expected = index.probabilities().values[..., bundle.manifest.classes.index("reef")]
    np.testing.assert_array_equal(utility, expected)


def test_unknown_ground_and_untrained_depths_have_no_class(bundle, depth):
    values = depth.values[:60, :90].copy()
    values[:, 60:] += 500
    values[10:20, 10:20] = np.nan
    habitat = Mapper(bundle).index(depth.with_values(values)).habitat().values
    assert (habitat[10:20, 10:20] == -1).all() and (habitat[:, 60:] == -1).all()
    assert (habitat[20:, :50] >= 0).all()


def test_a_finer_grid_gives_the_same_map_on_its_own_cells(bundle, depth, index):
    fine = Grid(depth.values.repeat(2, 0).repeat(2, 1), depth.x_min_m, depth.y_min_m, 2.5)
    habitat = Mapper(bundle).index(fine).habitat()
    assert habitat.resolution_m == 2.5
    assert np.mean(habitat.values == index.habitat().values.repeat(2, 0).repeat(2, 1)) > 0.999


def test_a_site_at_other_depths_is_refused(bundle, depth):
    with pytest.raises(Refusal, match="where this model applies"):
        Mapper(bundle).index(depth.with_values(depth.values * 100))


def test_percentages_use_their_range_and_do_not_invent_one():
    narrow = np.append(np.linspace(0.36, 0.54, 999), np.nan).reshape(10, 100)
    percent = utility_percent(Grid(narrow, 0, 0, 1)).values.ravel()
    assert (percent[0], percent[-2], percent[-1]) == (0, 100, -1)
    assert (np.diff(percent[:-1]) >= 0).all()
    assert not utility_percent(Grid(np.full((3, 3), 0.5), 0, 0, 1)).values.any()
