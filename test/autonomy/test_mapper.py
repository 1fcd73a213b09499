import numpy as np
import pytest
import rasterio

from avf_ros.autonomy import indexer
from avf_ros.autonomy.mapper import Mapper
from avf_ros.autonomy.queries import EXPLORE, make_query
from avf_ros.files.rasters import read_bathymetry
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Sound
from avf_ros.simulation.photos import paint_photo
from avf_ros.simulation.seabed import CLASSES, KELP
from avf_ros.simulation.sounds import RATE_HZ, make_sound
from test.helpers import mapped


@pytest.fixture(scope="module")
def depth(world):
    return read_bathymetry(world / "bathymetry.tif").depth


@pytest.fixture(scope="module")
def mapper(bundle, depth):
    return mapped(bundle, depth)


@pytest.fixture(scope="module")
def truth(world):
    with rasterio.open(world / "truth.tif") as file:
        return file.read(1)[::-1]


def test_the_map_of_an_unseen_seabed_beats_its_commonest_class(bundle, mapper, truth):
    as_simulated = np.array([CLASSES.index(name) for name in bundle.manifest.classes])
    right = as_simulated[mapper.belief.habitat().values] == truth
    assert right.mean() > np.bincount(truth.ravel()).max() / truth.size + 0.2


@pytest.mark.parametrize("sense", ["photos", "sound"])
def test_photos_or_a_sound_of_kelp_point_to_kelp(bundle, mapper, truth, sense):
    rng = np.random.default_rng(0)
    asked = {
        "photos": [paint_photo(rng, KELP) for _ in range(3)],
        "sound": Sound(0, RATE_HZ, make_sound(rng, KELP, 1)),
    }
    utility = mapper.utility(make_query(bundle, **{sense: asked[sense]})).values
    best = truth[utility > np.quantile(utility, 0.95)]
    assert np.mean(best == KELP) > 3 * np.mean(truth == KELP)


def test_a_class_query_is_that_classs_probability(bundle, mapper):
    utility = mapper.utility(make_query(bundle, class_name="reef")).values
    expected = mapper.belief.probabilities().values[..., bundle.manifest.classes.index("reef")]
    np.testing.assert_allclose(utility, expected, atol=1e-6)


def test_unknown_ground_and_untrained_depths_have_no_class(bundle, depth):
    values = depth.values[:60, :90].copy()
    values[:, 60:] += 500
    values[10:20, 10:20] = np.nan
    habitat = mapped(bundle, depth.with_values(values)).belief.habitat().values
    assert (habitat[10:20, 10:20] == -1).all() and (habitat[:, 60:] == -1).all()
    assert (habitat[20:, :50] >= 0).all()


def test_a_finer_grid_gives_the_same_map_on_its_own_cells(bundle, depth, mapper):
    fine = Grid(depth.values.repeat(2, 0).repeat(2, 1), depth.x_min_m, depth.y_min_m, 2.5)
    habitat = mapped(bundle, fine).belief.habitat()
    assert habitat.resolution_m == 2.5
    assert (
        np.mean(habitat.values == mapper.belief.habitat().values.repeat(2, 0).repeat(2, 1)) > 0.999
    )


def test_a_site_at_other_depths_is_named(bundle, depth):
    assert (
        "where this model applies"
        in mapped(bundle, depth.with_values(depth.values * 100)).indexer.problem
    )


def test_a_flat_map_is_not_stretched_into_a_ranking(bundle, depth):
    flat = mapped(bundle, depth.with_values(0 * depth.values[:40, :40] + 20))
    assert flat.percent(make_query(bundle, class_name="kelp")).values.max() < 20


def test_indexing_starts_around_the_vehicle_and_ends_as_the_whole(
    bundle, depth, mapper, monkeypatch
):
    monkeypatch.setattr(indexer, "STEP_BATCHES", 1)
    (partial := Mapper(bundle)).start(depth)
    partial.indexer.step(tuple(map(float, depth.centres(200, 300))))
    partial.refresh()
    for grid in (partial.belief.habitat(), partial.percent(EXPLORE)):
        assert grid.values[200, 300] >= 0 and (grid.values[:100, :100] == -1).all()
    partial.finish()
    assert partial.percent(EXPLORE).same_as(mapper.percent(EXPLORE))


def test_a_saved_index_is_kept_only_where_the_ground_is_the_same(bundle, depth, mapper):
    (changed := depth.values.copy())[100, 100] += 2
    (again := Mapper(bundle)).indexer.restore(
        {k: v.copy() for k, v in mapper.indexer.saved().items()}
    )
    again.set_depth(depth.with_values(changed))
    assert 0 < again.indexer.cells_computed < 500
    assert again.belief.habitat().same_as(
        mapped(bundle, depth.with_values(changed)).belief.habitat()
    )
