import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from avf_ros.files.photos import read_photo
from avf_ros.sensing.records import NS_PER_S, Sound
from avf_ros.sensing.refusal import Refusal
from avf_ros.simulation.seabed import KELP
from avf_ros.simulation.sounds import RATE_HZ, make_sound
from test import vehicles
from test.helpers import image_message

START = (585_402.0, 5_228_602.0)


def test_the_planner_answers_refuses_and_replans_from_the_vehicle(rig, world):
    given = {"bathymetry": world / "bathymetry.tif", "replan_period_s": 0.5}
    classifier, *_ = rig.start("classifier", "mapper", "planner", **given)
    with pytest.raises(Refusal, match="set a query"):
        rig.client.plan_survey(500, START)
    rig.client.set_query(class_name="kelp")
    assert rig.client.grid("cost_grid").values.max() == 90
    rig.status("planner")
    with pytest.raises(Refusal, match="give a start"):
        rig.client.plan_survey(500)
    with pytest.raises(Refusal, match="deeper than 5 m"):
        rig.client.plan_survey(500, START, max_depth_m=5)
    path = rig.client.plan_survey(600, START, START, altitude_m=3)
    rig.wait(lambda: rig.client.path is not None)
    assert tuple(path[-1, :2]) == START and (path[:, 2] < -5).all()

    poses = [
        vehicles.pose(
            "Odometry", n * NS_PER_S, "map", (START[0] + 10 * n, START[1], -9), make=rig.make
        )
        for n in range(1, 12)
    ]
    frame = image_message(read_photo(world / "query.jpg"), stamp_ns=10 * NS_PER_S, make=rig.make)
    camera, navigation = rig.publisher("image", frame), rig.publisher("pose", poses[0])
    rig.wait(lambda: navigation.get_subscription_count() == 2)
    rig.status("planner")
    for pose in poses:
        navigation.publish(pose)
    camera.publish(frame)
    rig.wait(lambda: rig.client.path[0, 0] == START[0] + 100)
    path = rig.client.path
    assert path[1, 0] > path[0, 0] and tuple(path[-1, :2]) == START
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).sum() <= 600 - 90
    assert rig.client.grid("utility_grid").at(*path[0, :2], -1) == 0
    classifier.send_signal(signal.SIGSTOP)  # so the grid's stamp stays behind
    for second in (100, 101):
        place = (START[0] + 110, START[1], -9)
        navigation.publish(
            vehicles.pose("Odometry", second * NS_PER_S, "map", place, make=rig.make)
        )
    rig.says("planner", " s old")
    classifier.send_signal(signal.SIGCONT)


def test_each_kind_of_query_gives_its_grid(rig, world):
    rig.start("classifier", "mapper", bathymetry=world / "bathymetry.tif", max_wait_s=0.1)
    with pytest.raises(Refusal, match="no frame was classified"):
        rig.client.set_query(current_view=True)
    frame = image_message(read_photo(world / "query.jpg"), make=rig.make)
    rig.publisher("image", frame).publish(frame)
    rig.wait(lambda: rig.client.observations)

    def grid(*photos, **fields):
        rig.client.grids.pop("utility_grid", None)
        rig.client.set_query(*photos, **fields)
        return rig.client.grid("utility_grid").values.ravel()

    photo = (world / "query.jpg").read_bytes()
    seen = grid(photo, photo)
    np.testing.assert_allclose(grid(current_view=True), seen, atol=1)
    heard = grid(sound=Sound(0, RATE_HZ, make_sound(np.random.default_rng(0), KELP, 1)))
    assert np.corrcoef(heard, seen)[0, 1] > 0.6 > np.corrcoef(grid(explore=True), seen)[0, 1]


def test_the_example_planner_picks_a_goal_of_high_utility(rig, world):
    rig.start("mapper", bathymetry=world / "bathymetry.tif")
    example = Path(__file__).parents[2] / "examples" / "own_planner.py"
    command = [sys.executable, example, world / "query.jpg", rig.namespace]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as planner:
        _, goal = planner.stdout.readline(), planner.stdout.readline()
        planner.terminate()
    assert rig.client.grid("utility_grid").at(*map(float, goal.split()[-2:]), -1) >= 90
