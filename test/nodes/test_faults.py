"""One pair of nodes rides out every fault in turn, as they would on a dive."""

import uuid

import numpy as np
import psutil
import pytest

from avf_ros.messages.grids import decode_grid_map
from avf_ros.nodes.client import spinning_node
from avf_ros.nodes.interfaces import make, ros_type
from avf_ros.nodes.outputs import VIEWS
from avf_ros.sensing.colours import class_colours
from avf_ros.sensing.records import NS_PER_S
from benchmarks.vehicle import MALFORMED, POSE_FAULTS
from test.nodes.dive import ALL, Dive
from test.nodes.rig import Rig

pytestmark = pytest.mark.xdist_group("faults")


@pytest.fixture(scope="module")
def dive(world, raster):
    with spinning_node("tester", f"/test_{uuid.uuid4().hex}") as node, Rig(node) as rig:
        options = {"bathymetry": world / "bathymetry.tif", "query_class": "kelp"}
        processes = rig.start("classifier", "mapper", camera_timeout_s=2, **options)
        (dive := Dive(rig, raster.depth)).recovers()
        dive.classifier = psutil.Process(processes[0].pid)
        yield dive
        assert [process.poll() for process in processes] == [None, None]


def test_diagnostics_give_rates_latency_device_and_model(dive, bundle):
    status, values = dive.rig.until("classifier", lambda status, _: status.message == "OK")
    assert status.level == status.OK and status.hardware_id
    assert (values["model"], values["device"]) == (bundle.hash, "cpu")
    assert 0 < float(values["image rate (Hz)"]) < 15 and float(values["latency, median (ms)"]) > 0


@pytest.mark.parametrize(
    ("name", "left"),
    [("image", ALL[1:]), ("audio", ALL[::2]), ("pose", ALL[:2])],
)
def test_a_sensor_that_stops_is_named_and_never_used_as_fresh(dive, name, left):
    with dive.fault(f"no {name}"):
        status = dive.rig.says("classifier", f"{dive.rig.namespace}/{name}: nothing has arrived")
        assert status.level == status.WARN and "has stopped" in status.message
        assert f"{name}: nothing has arrived for 4" not in status.message
        answer = dive.next_answers(2)[-1]
        assert answer.sensors == left and (answer.position is None) == (name == "pose")


def test_zero_stamps_are_dated_by_their_arrival(dive):
    with dive.fault("zero stamps"):
        answer = dive.next_answers(8)[-1]
        assert abs(answer.stamp_ns - dive.vehicle.now_ns) < 5 * NS_PER_S and answer.position


@pytest.mark.parametrize("source", ["camera", "pose"])
def test_a_stamp_that_stands_still_places_nothing(dive, source):
    with dive.fault(f"frozen {source}"):
        dive.rig.says("classifier", "its stamps stand still")
        assert dive.next_answers(3)[-1].position is None


def test_stamps_out_of_order_and_a_loop_stall_nothing(dive):
    with dive.fault("out of order"):
        assert sum(map(dive.is_sound, dive.next_answers(12))) >= 6
    dive.vehicle.now_ns -= 20 * NS_PER_S
    dive.next_answers(3)
    dive.recovers()


def test_another_clock_is_reported_with_its_size(dive):
    with dive.fault("audio clock"):
        message = dive.rig.says("classifier", "clocks: audio stamps are").message
        assert float(message.split("stamps are ")[1].split()[0]) == pytest.approx(3600, abs=1)
        assert dive.next_answers(20)[-1].sensors == ALL[::2]


@pytest.mark.parametrize("fault", POSE_FAULTS)
def test_a_bad_pose_gives_the_map_no_wrong_position(dive, fault):
    with dive.fault(fault):
        answers = dive.next_answers(15)
    assert any(answer.position is None for answer in answers)
    placed = [(a.position, dive.vehicle.position(a.stamp_ns)) for a in answers if a.position]
    assert all(abs(found.x_m - true.x_m) < 1 for found, true in placed)


@pytest.mark.parametrize("fault", MALFORMED)
def test_a_malformed_message_is_dropped_and_counted(dive, fault):
    key = "audio dropped" if "sound" in fault else "image dropped"
    before = int(dive.rig.status("classifier")[1][key])
    with dive.fault(fault):
        dive.rig.until("classifier", lambda _, values: int(values[key]) > before + 5)


def test_a_flood_is_counted_and_leaves_no_backlog(dive):
    before = dive.classifier.memory_info().rss
    with dive.fault("flood"):
        dive.pause_s = 0.001
        dive.rig.until("classifier", lambda _, values: int(values["image skipped"]) > 2000)
        assert dive.classifier.memory_info().rss < before + 120e6
    assert dive.vehicle.now_ns - dive.answers[-1].stamp_ns < 2 * NS_PER_S


def test_a_grid_carries_the_stamp_of_the_last_answer_in_it(dive):
    stamps, since_ns = dive.rig.client.stamps_ns, dive.vehicle.now_ns
    dive.rig.wait(lambda: since_ns < stamps["utility_grid"] <= dive.vehicle.now_ns)
    assert (stamps["utility_grid"] - since_ns) % dive.vehicle.period_ns == 0


def test_the_live_view_is_drawn_for_whoever_subscribes(dive, bundle):
    got, colours = {}, class_colours(5).tolist()
    for topic, view in VIEWS.items():
        dive.rig.node.create_subscription(
            ros_type(view.type_name), topic, lambda m, topic=topic: got.update({topic: m}), view.qos
        )
    dive.rig.wait(lambda: len(got) == len(VIEWS) and got["classification"].results)
    classes, (marker,) = bundle.manifest.classes, got["habitat_track"].markers
    assert tuple(entry.class_name for entry in got["label_info"].class_map) == classes
    assert sum(result.score for result in got["classification"].results) == pytest.approx(1, 1e-3)
    assert list(got["habitat_image"].data[:3]) in [*colours, [128] * 3]
    shades = [[round(255 * v) for v in (c.r, c.g, c.b)] for c in marker.colors]
    assert len(marker.points) == len(shades) and any(shade in colours for shade in shades)
    cloud = np.frombuffer(got["habitat_cloud"].data, np.uint8).reshape(-1, 16)
    assert sorted(np.unique(cloud[:, 14:11:-1], axis=0).tolist()) == sorted(colours)
    layers = got["habitat_layers"]
    assert {"habitat", "confidence", "utility", "p_kelp"} < set(layers.layers)
    assert decode_grid_map(layers).values.shape == (240, 320)


def test_bad_jpegs_are_seldom_logged_and_a_paused_clock_stalls_nothing(rig, world, raster, capfd):
    rig.start("classifier", use_sim_time=True, bathymetry=world / "bathymetry.tif")
    clock = make("rosgraph_msgs/msg/Clock", clock=make("builtin_interfaces/msg/Time", sec=5))
    rig.publisher("/clock", clock).publish(clock)
    (dive := Dive(rig, raster.depth, jpeg=True)).recovers()
    for fault, cause in (("cut frame", "not a whole photo"), ("absurd frame", "over the limit")):
        with dive.fault(fault):
            rig.says("classifier", cause)
    assert 1 <= capfd.readouterr().err.count("image: dropped") <= 3
