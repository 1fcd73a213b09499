from dataclasses import replace

import numpy as np
import pytest

from avf_ros.autonomy.mapper import Mapper, cost
from avf_ros.autonomy.queries import EXPLORE, make_query
from avf_ros.sensing.records import Observation, Position
from avf_ros.sensing.refusal import Refusal
from avf_ros.simulation import closed_loop
from test.helpers import mapped


@pytest.fixture
def mapper(bundle, raster):
    return mapped(bundle, raster.depth)


@pytest.fixture
def sighting(bundle, raster):
    classes, kinds = bundle.manifest.classes, bundle.width("kinds_bathymetry")

    def make(row, column, label="kelp", **changes):
        position = Position(0, "map", *map(float, raster.depth.centres(row, column)), 0)
        odds = 0.9 * (np.array(classes) == label) + 0.02
        answer = Observation(0, "", position, classes, odds, ("image",), False, direct=tuple(odds))
        return replace(answer, **{"kinds": (1 / kinds,) * kinds, **changes})

    return make


def likely(mapper, bundle, label):
    return mapper.belief.probabilities().values[..., bundle.manifest.classes.index(label)]


def test_a_sighting_changes_its_cell_then_its_neighbours_then_like_ground(mapper, bundle, sighting):
    before, reef = likely(mapper, bundle, "kelp"), likely(mapper, bundle, "reef")
    row, column = np.unravel_index(reef.argmax(), reef.shape)
    assert mapper.learn(sighting(row, column))
    rise = likely(mapper, bundle, "kelp") - before
    distance = np.hypot(*(np.indices(reef.shape).T - (row, column)).T)
    near, alike, unlike = (
        (distance < 3),
        (distance > 40) & (reef > 0.7),
        (distance > 40) & (reef < 0.01),
    )
    assert rise[row, column] > rise[near].mean() > rise[alike].mean() > 0.1
    assert np.abs(rise[unlike]).mean() < 0.02


def test_hovering_teaches_no_more_than_one_look(mapper, sighting):
    mapper.learn(sighting(100, 100))
    once = mapper.belief.probabilities().values
    for _ in range(500):
        mapper.learn(sighting(100, 100))
    np.testing.assert_allclose(mapper.belief.probabilities().values, once, atol=1e-5)


@pytest.mark.parametrize(
    "changes",
    [
        {"unknown": True},
        {"position": None},
        {"sensors": ("bathymetry",)},
        {"position": Position(0, "odom", 585_500, 5_228_500, 0)},
        {"position": Position(0, "map", 0, 0, 0)},
    ],
)
def test_a_flagged_unplaced_or_blind_answer_changes_nothing(mapper, sighting, changes):
    before = mapper.belief.probabilities()
    mapper.learn(sighting(100, 100, **changes))
    assert mapper.belief.probabilities().same_as(before)


def test_another_models_answer_is_refused(mapper, sighting):
    with pytest.raises(Refusal, match="another model"):
        mapper.learn(sighting(1, 1, kinds=(1.0,)))


def test_seen_ground_loses_its_utility_and_the_scale_holds(bundle, raster, sighting):
    mapper, query = Mapper(bundle, swath_m=15), make_query(bundle, class_name="kelp")
    mapper.set_depth(raster.depth)
    before, row_of = mapper.percent(query).values, 120
    assert before.min() == 0 and before.max() >= 90
    prior = mapper.utility(query).values
    for column in range(0, 320, 2):
        mapper.learn(sighting(row_of, column, "sand"))
    percent, utility = mapper.percent(query), mapper.utility(query).values
    assert not percent.values[row_of].any() and not percent.values[row_of + 1, ::2].any()
    order = np.argsort(prior, axis=None)
    on_the_first_scale = np.interp(utility, prior.ravel()[order], before.ravel()[order])
    assert np.abs(percent.values - on_the_first_scale).max() <= 1
    assert percent.values.max() < before.max()


def test_ground_that_proves_better_than_the_priors_best_is_still_ranked(bundle, raster, sighting):
    mapper = mapped(bundle, raster.depth.window(0, 260, 240, 60))
    query = make_query(bundle, class_name="kelp")
    assert np.percentile(mapper.percent(query).values, 99.9) == pytest.approx(90, abs=1)
    for column in range(280, 300):
        mapper.learn(sighting(100, column))
    beside = mapper.percent(query).values[[101, 106], 30]
    assert 100 > beside[0] > beside[1] > 90


def test_cost_falls_with_utility_and_is_never_an_obstacle(raster):
    costs = cost(raster.depth.with_values(np.arange(-1, 101, dtype=np.int8)[None])).values[0]
    assert (costs[0], costs[1], costs[-1]) == (-1, 90, 0) and (np.diff(costs[1:]) <= 0).all()


def test_untrained_depths_have_no_class_until_seen_and_explore_seeks_them(bundle, raster, sighting):
    depth = raster.depth.with_values(
        raster.depth.values + 500 * (np.arange(320) >= 200).astype("f")
    )
    mapper, query = mapped(bundle, depth), make_query(bundle, class_name="kelp")
    assert (mapper.belief.habitat().values[:, 200:] == -1).all()
    assert (mapper.percent(query).values[:, 200:] == -1).all()
    explore = mapper.percent(EXPLORE).values
    assert explore[:, 200:].min() == 100 > explore[:, :190].max()
    mapper.learn(sighting(100, 260))
    assert likely(mapper, bundle, "kelp")[100, 260:263] == pytest.approx(0.92, abs=1e-3)
    assert (
        mapper.percent(query).values[100, 262] > 80
        and mapper.belief.habitat().values[100, 280] == -1
    )
    assert mapper.percent(EXPLORE).values[100, 262] < 60


def test_what_was_seen_before_the_map_or_on_a_part_of_it_is_kept(bundle, raster, mapper, sighting):
    late = Mapper(bundle)
    for each in (late, mapper):
        each.learn(sighting(50, 150))
    for depth in (raster.depth.window(20, 100, 80, 90), raster.depth):
        late.set_depth(depth)
        assert late.belief.habitat().at(*raster.depth.centres(50, 150), -1) == 0
    np.testing.assert_allclose(
        late.belief.probabilities().values, mapper.belief.probabilities().values, atol=1e-4
    )


def test_in_closed_loop_a_wrong_prior_is_unlearned(bundle, raster):
    trial = closed_loop.make_trial(raster.depth, seed=7, wrong_prior=True)
    tracks = {
        name: fly(closed_loop.Vehicle(bundle, trial))
        for name, fly in closed_loop.STRATEGIES.items()
    }
    found = {name: trial.found(track) for name, track in tracks.items()}
    assert all(590 <= len(track) <= 601 for track in tracks.values())
    assert (
        found["oracle"] > found["avf_ros"] > 2 * max(found["lawnmower"], found["the prior alone"])
    )
