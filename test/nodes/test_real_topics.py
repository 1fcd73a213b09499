"""The nodes on topics as real drivers publish them."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.files.photos import read_photo
from avf_ros.sensing.records import NS_PER_S
from test import vehicles
from test.helpers import AVF, avf, bag_messages, classified, failures, image_message, recorded_grids

ERROR = b"\x02"


@pytest.fixture(scope="module")
def dive(world):
    return bag_messages(world / "dive")[:600]


@pytest.fixture
def audio_common(request, node, tmp_path, monkeypatch):
    """Builds one of the two packages, and puts it on the paths of the processes to come."""
    source, prefix = tmp_path / "source", tmp_path / "install" / "audio_common_msgs"
    script = Path(__file__).parents[2] / "tools" / "stand_in.sh"
    subprocess.run([script, f"audio_common_msgs.{request.param}", source], check=True)
    build = [sys.executable, "-m", "colcon", "build", "--paths", source, "--cmake-args"]
    build += [f"-DPython3_EXECUTABLE={sys.executable}", f"-DCMAKE_PREFIX_PATH={sys.prefix}"]
    subprocess.run([*build, "-DBUILD_TESTING=OFF"], cwd=tmp_path, check=True)
    package = next(prefix.glob("**/*-packages"))
    for name, path in (("PYTHONPATH", package), ("LD_LIBRARY_PATH", prefix / "lib")):
        monkeypatch.setenv(name, str(path), prepend=os.pathsep)


def assert_plays_as_it_replays(rig, bundle, bag):
    expected = classified(bundle, bag)
    avf("play", bag, "--lockstep", "--namespace", rig.namespace)
    rig.wait(lambda: len(rig.client.observations) >= len(expected))
    assert len(expected[-1].sensors) == 3
    return list(zip(rig.client.observations, expected, strict=True))


@pytest.mark.parametrize(
    ("audio_common", "kind", "name"),
    [("gstreamer", "AudioDataStamped", "dive.bag"), ("portaudio", "AudioStamped", "dive")],
    indirect=["audio_common"],
)
def test_both_audio_packages_and_a_ros1_bag(rig, bundle, dive, tmp_path, audio_common, kind, name):
    storage = "ros1" if name.endswith(".bag") else "mcap"
    bag = vehicles.record(tmp_path / name, vehicles.with_audio_common(dive, kind), storage)
    rig.start("classifier")
    for live, replayed in assert_plays_as_it_replays(rig, bundle, bag):
        assert live.sensors == replayed.sensors
        np.testing.assert_allclose(live.probabilities, replayed.probabilities, atol=1e-4)


def test_the_map_grows_from_pings_and_tf(rig, bundle, dive, raster, tmp_path):
    bag = vehicles.record(tmp_path / "bag", vehicles.with_multibeam(dive, raster.depth))
    avf("replay", DEMO_MODEL, bag, "--out", tmp_path / "out", "--query-class", "kelp")
    rig.start("classifier", "mapper", query_class="kelp")
    rig.status("mapper")
    pairs = assert_plays_as_it_replays(rig, bundle, bag)
    assert all(live.position == replayed.position for live, replayed in pairs)
    assert "bathymetry" in pairs[-1][0].sensors
    expected = recorded_grids(tmp_path / "out" / "bag")["habitat_grid"]
    rig.wait(
        lambda: np.array_equal(rig.client.grid("habitat_grid").values < 0, expected.values < 0)
    )
    # In lockstep a frame meets more of the map, so a few answers are flagged differently.
    assert np.mean(rig.client.grid("habitat_grid").values == expected.values) > 0.97
    rig.wait(lambda: rig.client.grid("utility_grid").values.shape == expected.values.shape)


def test_unrelated_frames_are_an_error_until_tf_relates_them(rig, world):
    rig.start("classifier", bathymetry=world / "bathymetry.tif", max_wait_s=0.1)
    poses = [
        vehicles.pose("PoseStamped", n * NS_PER_S, "odom", (5, 7, -9), make=rig.make)
        for n in (1, 3)
    ]
    publisher = rig.publisher("pose", poses[0], reliable=False)
    publisher.publish(poses[0])
    rig.wait(lambda: rig.status("classifier")[0].level == ERROR)
    assert "'odom'" in rig.status("classifier")[0].message
    assert rig.client.observations[0].sensors == ()
    link = vehicles.tf(0, ("map", "odom", (585_500, 5_228_500, 0), vehicles.LEVEL), make=rig.make)
    rig.publisher("/tf_static", link, latched=True)
    publisher.publish(poses[1])
    rig.wait(lambda: len(rig.client.observations) == 2)
    (status, values), answer = rig.status("classifier"), rig.client.observations[1]
    assert (answer.sensors, answer.position.y_m) == (("bathymetry",), 5_228_507)
    assert status.level != ERROR and "the vehicle's" in values["camera position"]


def test_a_datum_puts_a_rasters_maps_in_the_local_frame(rig, world, tmp_path):
    (path := tmp_path / "vehicle.yaml").write_text(
        "/**:\n  ros__parameters: {datum: [-43.094, 148.05], map_frame: world_ned, layer: 1}\n"
    )
    rig.start("mapper", bathymetry=world / "bathymetry.tif", parameter_file=path)
    habitat = rig.client.grid("habitat_grid")
    assert habitat.frame_id == "world" and habitat.at(0, 0, -1) >= 0
    assert np.count_nonzero(habitat.values >= 0) == pytest.approx(320 * 240, rel=0.01)


def test_large_best_effort_frames_that_are_lost_are_reported(rig):
    rig.start("classifier")
    frames = [
        image_message(np.ones((side, side, 3), np.uint8), make=rig.make) for side in (8, 2000)
    ]
    camera = rig.publisher("image", frames[0], reliable=False)

    def reported():
        for frame in frames * 20:
            camera.publish(frame)
        status, values = rig.status("classifier")
        return "frames are being lost" in status.message and int(values["image lost"]) > 0

    rig.wait(reported)
    assert "fastdds.xml" in rig.status("classifier")[0].message


def test_the_deck_check_passes_live_topics_and_names_a_missing_one(rig, world, dive, tmp_path):
    photo, stopped = read_photo(world / "query.jpg"), threading.Event()
    bag = vehicles.record(tmp_path / "bag", [entry for entry in dive if entry[0] != "image"])
    camera = rig.node.create_publisher(type(image_message(photo, make=rig.make)), "down", 5)

    def film():
        stamp_ns = rig.node.get_clock().now().nanoseconds
        while not stopped.wait(0.1):  # counted, so that a busy machine's pause is no lost frame
            stamp_ns += 100_000_000
            camera.publish(image_message(photo, stamp_ns=stamp_ns, make=rig.make))

    check = ("check", DEMO_MODEL, "--namespace", rig.namespace, "--seconds", 5)
    threading.Thread(target=film, daemon=True).start()
    rig.callback(stopped.set)
    with subprocess.Popen(
        [*AVF, "play", bag, "--namespace", rig.namespace, "--wait", "0"]
    ) as player:
        try:
            missing = failures(avf(*check, status=1))
            done = avf(*check, "--topic", "image=down", status=1)
        finally:
            player.terminate()
    assert list(missing) == ["image type"] and "--topic image=" in missing["image type"]
    assert list(failures(done)) == ["clocks"]  # the bag's stamps are not of today
    assert "PASS  bathymetry QoS: reliable and transient-local" in done.stdout
