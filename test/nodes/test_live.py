import signal
import subprocess

import numpy as np
import psutil
import pytest

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.files.answers import write_observations
from avf_ros.files.photos import read_photo
from avf_ros.messages.poses import encode_odometry
from avf_ros.models.bundle import Bundle
from avf_ros.sensing.records import NS_PER_S, Position
from avf_ros.sensing.refusal import Refusal
from avf_ros.training.methods import METHODS
from test.helpers import AVF, avf, classified, image_message, read_csv, recorded_grids, refusal


def assert_live_matches_replay(rig, bag, replay, tmp_path):
    expected = read_csv(replay / "observations.csv")
    rig.status("mapper")  # it is up, and will hear the first answer
    avf("play", bag, "--lockstep", "--namespace", rig.namespace)
    rig.wait(lambda: len(rig.client.observations) >= len(expected))
    answers = rig.client.observations
    write_observations(tmp_path / "live.csv", answers[0].classes, answers)
    for live, replayed in zip(read_csv(tmp_path / "live.csv"), expected, strict=True):
        for key, value in replayed.items():
            if key.startswith("p_"):
                assert float(live[key]) == pytest.approx(float(value), abs=1e-4)
            elif key not in ("latitude", "longitude"):
                assert live[key] == value
    grids = recorded_grids(replay / "bag")
    assert len(grids) == 3
    rig.wait(lambda: all(rig.client.grid(topic).same_as(grid) for topic, grid in grids.items()))


def test_the_real_dive_gives_the_same_answers_and_grids_live(rig, geographe, data, tmp_path):
    model, replay, photo = geographe
    rig.start("classifier", "mapper", model=model)
    rig.client.set_query(photo.read_bytes())
    assert_live_matches_replay(rig, data / "geographe" / "dive", replay, tmp_path)


@pytest.mark.parametrize("fusion", METHODS)
def test_every_method_runs_in_the_same_node(rig, fused, world, fusion):
    model = fused(fusion)[0]
    rig.start("classifier", model=model)
    expected = classified(Bundle(model), world / "dive")
    avf("play", world / "dive", "--lockstep", "--namespace", rig.namespace)
    rig.wait(lambda: len(rig.client.observations) >= len(expected))
    assert len(expected[-1].sensors) == 3 and len({answer.component for answer in expected}) > 2
    for live, replayed in zip(rig.client.observations, expected, strict=True):
        assert (live.sensors, live.component) == (replayed.sensors, replayed.component)
        np.testing.assert_allclose(live.probabilities, replayed.probabilities, atol=1e-4)


def test_avf_run_matches_replay_with_sound_and_stops_cleanly(rig, world, tmp_path):
    query = ["--query-image", world / "query.jpg"]
    avf("replay", DEMO_MODEL, world / "dive", "--out", tmp_path / "replay", *query)
    command = [*AVF, "run", DEMO_MODEL, "--namespace", rig.namespace, *query]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        try:
            assert_live_matches_replay(rig, world / "dive", tmp_path / "replay", tmp_path)
            nodes = psutil.Process(run.pid).children()
            libraries = [entry.path for node in nodes for entry in node.memory_maps()]
        finally:
            run.send_signal(signal.SIGTERM)
        assert "Traceback" not in run.communicate(timeout=30)[1]
    assert run.returncode == 0 and len(nodes) == 3 and not any(n.is_running() for n in nodes)
    assert any("onnxruntime" in path for path in libraries)
    assert not any("libtorch" in path for path in libraries)


def test_the_live_demo_prints_what_the_nodes_publish(node, tmp_path):
    lines = avf("demo", "--live", "--out", tmp_path).stdout.splitlines()
    assert sum(line.startswith("habitat:") for line in lines) == 160
    assert any(line.startswith("utility_grid: 320 x 240") for line in lines)
    assert (tmp_path / "report.html").read_text().count('class="map"') == 5


def test_a_bad_message_is_dropped_and_counted_and_the_node_goes_on(rig, world):
    rig.start("classifier")
    photo = read_photo(world / "query.jpg")
    good = image_message(photo, stamp_ns=5, make=rig.make)
    camera = rig.publisher("image", good, reliable=False)
    camera.publish(image_message(photo, make=rig.make, height=999))
    rig.wait(lambda: rig.status("classifier")[1]["image dropped"] == "1")
    assert "no 128 x 999 rgb8 frame" in rig.status("classifier")[0].message
    camera.publish(good)
    rig.wait(lambda: rig.client.observations)
    (answer,) = rig.client.observations
    assert (answer.stamp_ns, answer.frame_id, answer.sensors) == (5, "camera", ("image",))
    assert answer.position is None and rig.status("classifier")[1]["device"] == "cpu"


def test_a_node_listens_and_stops_while_simulated_time_stands_still(rig, world):
    (process,) = rig.start("classifier", use_sim_time=True, max_wait_s=0.1)
    frame = image_message(read_photo(world / "query.jpg"), make=rig.make)
    rig.publisher("image", frame).publish(frame)
    rig.wait(lambda: rig.client.observations)
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 0


def test_the_newest_frame_wins(rig, world):
    (process,) = rig.start("classifier", max_wait_s=0.1)
    photo = read_photo(world / "query.jpg")[:16, :16]
    frames = [image_message(photo, stamp_ns=n, make=rig.make) for n in range(1, 51)]
    camera = rig.publisher("image", frames[0])
    process.send_signal(signal.SIGSTOP)
    for frame in frames:
        camera.publish(frame)
    process.send_signal(signal.SIGCONT)
    rig.wait(lambda: rig.client.observations and rig.client.observations[-1].stamp_ns == 50)
    assert len(rig.client.observations) < 25


def test_with_a_geotiff_and_no_camera_the_seabed_answers(rig, world):
    rig.start("classifier", "mapper", bathymetry=world / "bathymetry.tif", map_frame="utm")
    poses = [Position(n * NS_PER_S, "utm", 585_500, 5_228_500, -20) for n in (1, 2, 3)]
    odometry = rig.publisher("pose", encode_odometry(rig.make, poses[0]))
    for pose in poses:
        odometry.publish(encode_odometry(rig.make, pose))
    rig.wait(lambda: len(rig.client.observations) == 3)
    answer, habitat = rig.client.observations[-1], rig.client.grid("habitat_grid")
    assert (answer.sensors, answer.position, habitat.frame_id) == (
        ("bathymetry",),
        poses[-1],
        "utm",
    )
    assert answer.classes[habitat.values[habitat.cells(585_500, 5_228_500)[:2]]] == answer.label
    assert "image: nobody publishes it" in rig.status("classifier")[0].message


def test_a_new_query_replaces_the_grid_and_a_bad_one_does_not(rig, world):
    rig.start("mapper", bathymetry=world / "bathymetry.tif", query_class="sand")
    sand = rig.client.grid("utility_grid")
    for photos, fields in (([], {}), ([b"no photo"], {}), ([], {"class_name": "coral"})):
        with pytest.raises(Refusal):
            rig.client.set_query(*photos, **fields)
    assert rig.status("mapper")[1]["query"] == "the class sand"
    rig.client.set_query((world / "query.jpg").read_bytes())
    rig.wait(lambda: rig.client.grids["utility_grid"] is not sand)
    kelp = rig.client.grid("utility_grid")
    assert kelp.values.min() == 0 and kelp.values.max() >= 90
    assert np.corrcoef(kelp.values.ravel(), sand.values.ravel())[0, 1] < 0


@pytest.mark.parametrize("name", ["classifier", "mapper", "planner"])
def test_a_lifecycle_manager_can_fail_mend_and_restart_a_node(rig, name):
    rig.start(name, autostart=False, depth_sign="sideways")
    assert not rig.transition(name, "configure")
    assert "depth_sign is 'sideways'" in rig.status(name)[0].message
    for _ in range(2):
        assert rig.set(name, "depth_sign", "depth")
        assert rig.transition(name, "configure") and rig.transition(name, "activate")
        assert not rig.set(name, "device", "auto")
        assert rig.status(name)[1]["bathymetry received"] == "0"
        assert rig.transition(name, "deactivate") and rig.transition(name, "cleanup")
    described = rig.descriptions(name)
    assert "model" in described and all(
        described[key] for key in described if key != "use_sim_time"
    )


def test_a_node_that_cannot_start_itself_exits_with_the_cause(rig, tmp_path, capfd):
    (process,) = rig.start("classifier", model=tmp_path)
    assert process.wait(30) == 2
    assert "no manifest.json" in capfd.readouterr().err


@pytest.mark.parametrize("option", [("--namespace", "auv 1"), ("--topic", "image=/down-cam")])
def test_a_name_that_ros_does_not_allow_is_refused(node, option):
    assert "is no ROS name" in refusal("run", DEMO_MODEL, *option)


def test_given_parameters_win_over_the_parameter_file(rig, tmp_path):
    path = tmp_path / "vehicle.yaml"
    path.write_text(
        "/**:\n  ros__parameters: {threads: 1}\n"
        "/**/classifier:\n  ros__parameters: {model: elsewhere, max_wait_s: 2}\n"
    )
    rig.start("classifier", parameter_file=path)
    assert rig.status("classifier")[1]["answers"] == "0"
