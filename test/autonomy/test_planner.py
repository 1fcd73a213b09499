from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path as Polygon

from avf_ros.autonomy.mission import Mission
from avf_ros.autonomy.planner import plan_survey
from avf_ros.autonomy.survey_request import Limits, SurveyRequest
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Position
from avf_ros.sensing.refusal import Refusal
from avf_ros.simulation.seabed import smooth_noise

FLAT = Grid(np.full((100, 100), 30, np.float32), 0.0, 0.0, 5.0)
BOUNDARY = ((20, 30), (480, 12), (470, 470), (250, 300), (31, 480))


def patch(*boxes):
    utility = FLAT.with_values(0 * FLAT.values)
    for row, column, side, value in boxes:
        utility.values[row : row + side, column : column + side] = value
    return utility


def walled(gap=slice(90, 100)):
    depth = FLAT.with_values(FLAT.values.copy())
    depth.values[:, 50] = np.nan
    depth.values[gap, 50] = 30
    return depth


def densely(points):
    shares = np.linspace(0, 1, 200)[:, None, None]
    return (points[:-1] * (1 - shares) + points[1:] * shares).reshape(-1, 3).T


def tightest_turn_m(points):
    """The least radius of a circle through three waypoints in a row."""
    legs = np.diff(points[:, 0] + 1j * points[:, 1])
    sines = np.abs(np.sin(np.angle(legs[1:] / legs[:-1])))
    return (np.abs(legs[1:] + legs[:-1]) / (2 * sines + 1e-12)).min(initial=np.inf)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 1000),
    radius_m=st.sampled_from([0, 8, 25]),
    budget_m=st.floats(700, 1500),
    end=st.sampled_from([None, (100, 100), (400, 120)]),
    clearance_m=st.sampled_from([0, 12]),
)
def test_the_whole_path_keeps_to_every_limit(seed, radius_m, budget_m, end, clearance_m):
    rng = np.random.default_rng(seed)
    depth = FLAT.with_values(30 + 4 * smooth_noise(rng, (100, 100), 3))
    depth.values[rng.random((100, 100)) < 0.005] = np.nan
    depth.values[10:36, 10:90] = 30 + rng.uniform(-1, 1, (26, 80))
    limits = Limits(24, 37, 3, clearance_m, radius_m)
    request = SurveyRequest((100, 100), budget_m, limits, end, BOUNDARY)
    plan = plan_survey(FLAT.with_values(smooth_noise(rng, (100, 100), 5)), depth, request)
    x, y, z = densely(plan.points)
    assert 0.8 * budget_m < plan.length_m <= budget_m
    assert tuple(plan.points[0, :2]) == (100, 100) and end in (None, tuple(plan.points[-1, :2]))
    assert Polygon(BOUNDARY).contains_points(np.column_stack([x, y])).all()
    assert ((depth.at(x, y) >= 24) & (depth.at(x, y) <= 37)).all()
    assert tightest_turn_m(plan.points) >= radius_m
    for offset in np.outer(
        [0, 0.5, 1], clearance_m * np.exp(1j * np.arange(12) * np.pi / 6)
    ).ravel():
        assert not (z + depth.at(x + offset.real, y + offset.imag) < 3 - 1e-4).any()


def test_it_leaves_a_small_rich_spot_for_distant_ground_and_counts_none_twice():
    utility = patch((9, 9, 3, 1), (60, 60, 30, 0.8))
    plan = plan_survey(utility, FLAT, SurveyRequest((50, 50), 1500, Limits()))
    cells = np.unique(FLAT.cells(*densely(plan.points)[:2])[:2], axis=1)
    assert 0.7 * 0.8 * (1500 - 360) / 5 < plan.utility <= utility.values[tuple(cells)].sum()


def test_it_goes_round_a_thin_wall_for_what_lies_behind():
    plan = plan_survey(patch((5, 55, 30, 1)), walled(), SurveyRequest((200, 50), 1800, Limits()))
    assert plan.utility > 100 and np.isfinite(walled().at(*densely(plan.points)[:2])).all()


@pytest.mark.parametrize(
    ("end", "budget_m"), [((400, 300), 361), ((103, 100), 4), ((100, 100), 400)]
)
def test_a_tight_budget_and_worthless_ground_still_reach_the_end(end, budget_m):
    plan = plan_survey(patch(), FLAT, SurveyRequest((100, 100), budget_m, Limits(), end))
    assert tuple(plan.points[-1, :2]) == end and plan.length_m <= budget_m


def test_the_first_turn_starts_from_the_vehicles_heading():
    request = SurveyRequest((250, 250), 600, Limits(turning_radius_m=40), heading_rad=0.0)
    points = plan_survey(patch((40, 5, 20, 1)), FLAT, request).points
    assert points[1, 0] > 265 and points[-1, 0] < 200


@pytest.mark.parametrize(
    ("depth", "changes", "reason"),
    [
        (FLAT, {"start": (-900, 50)}, "start .* off the map"),
        (walled(), {"end": (252, 50)}, "end .* unknown depth"),
        (FLAT, {"limits": Limits(max_depth_m=20)}, "deeper than 20 m"),
        (FLAT, {"limits": Limits(altitude_m=31)}, "too shallow for an altitude"),
        (FLAT, {"boundary": ((0, 0), (50, 0), (50, 50))}, "outside the boundary"),
        (FLAT, {"end": (490, 490), "budget_m": 100}, "over the budget"),
        (walled(slice(0)), {"end": (300, 50)}, "cut the end off"),
        (walled(), {"end": (300, 50)}, "the way round"),
        (FLAT, {"end": (100, 100), "limits": Limits(turning_radius_m=400)}, "turns of 400 m"),
        (FLAT, {"budget_m": np.nan}, "budget is nan"),
    ],
)
def test_an_impossible_request_gets_its_reason(depth, changes, reason):
    with pytest.raises(Refusal, match=reason):
        plan_survey(patch(), depth, replace(SurveyRequest((100, 100), 500, Limits()), **changes))


def test_a_mission_spends_its_budget_only_from_the_start_and_not_on_noise():
    mission = Mission(SurveyRequest((100, 100), 500, Limits()))
    for step, x_m in enumerate((400, 300, 100, *[100.5, 99.5] * 50, 150, 200)):
        mission.move(Position(step * 10**10, "map", x_m, 100, -28), 0.0)
    plan = mission.plan(patch((0, 0, 100, 1)), FLAT)
    assert tuple(plan.points[0]) == (200, 100, -28) and 380 < plan.length_m <= 400
