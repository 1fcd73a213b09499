"""One dive, as different vehicles would have recorded it."""

import shutil
import sqlite3
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from pyproj import Geod, Transformer
from ruamel.yaml import YAML
from scipy.spatial.transform import Rotation

from avf_ros.files.message_types import make
from avf_ros.files.rasters import read_bathymetry
from avf_ros.messages.grids import decode_grid_map, encode_grid_map
from avf_ros.messages.headers import stamp_ns
from avf_ros.messages.images import decode_compressed_image
from avf_ros.models.bundle import Bundle
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.refusal import Refusal
from test import vehicles
from test.helpers import avf, bag_messages, classified, read_csv, recorded_grids, refusal
from test.vehicles import record, with_each

TO_DEGREES = Transformer.from_crs(32750, 4326)
TURNED = Rotation.from_euler("zyx", (40, 5, -10), degrees=True)
MOUNT = (1.5, 0.2, -0.4)


@pytest.fixture(scope="module")
def dive(data):
    return bag_messages(data / "geographe" / "dive")


@pytest.fixture(scope="module")
def model(geographe):
    return Bundle(geographe[0])


@pytest.fixture(scope="module")
def same(model, data):
    """Asserts that a bag gives the positions and classes of the original."""
    expected = classified(model, data / "geographe" / "dive")

    def check(bag, atol=1e-4, **conventions):
        found = classified(model, bag, **conventions)
        assert [(a.stamp_ns, a.sensors) for a in found] == [
            (a.stamp_ns, a.sensors) for a in expected
        ]
        places = ([(a.position.x_m, a.position.y_m) for a in each] for each in (found, expected))
        np.testing.assert_allclose(*places, rtol=0, atol=1e-4)
        # An encoding that loses detail may tip an answer that was in the balance.
        pairs = list(zip(found, expected, strict=True))
        assert sum(a.label != b.label for a, b in pairs) <= 10 * atol
        assert (
            np.mean([np.abs(a.probabilities - b.probabilities).max() for a, b in pairs]) < atol / 10
        )

    return check


def point_of(odometry):
    point = odometry.pose.pose.position
    return np.array([point.x, point.y, point.z])


def with_poses(dive, change):
    return with_each(dive, "pose", lambda odometry: change(stamp_ns(odometry), point_of(odometry)))


def without(dive, name):
    return [entry for entry in dive if entry[0] != name]


@pytest.mark.parametrize("encoding", vehicles.COLOUR_ENCODINGS)
def test_each_colour_encoding(dive, same, tmp_path, encoding):
    def recode(message):
        frame = decode_compressed_image(message)
        return vehicles.raw_frame(frame.rgb, encoding, frame.stamp_ns, 6, big_endian=True)

    lossless = encoding.startswith(("rgb", "bgr"))
    same(record(tmp_path / "bag", with_each(dive, "image", recode)), 1e-4 if lossless else 0.3)


@pytest.mark.parametrize("kind", ["Odometry", "PoseStamped", "PoseWithCovarianceStamped"])
@pytest.mark.parametrize("frame_id", ["map", "map_ned"])
def test_each_pose_message(dive, same, tmp_path, kind, frame_id):
    def convert(stamp, point):
        point = (point[1], point[0], -point[2]) if frame_id == "map_ned" else point
        return vehicles.pose(kind, stamp, frame_id, point)

    same(record(tmp_path / "bag", with_poses(dive, convert)))


def test_fixes_need_the_maps_system(dive, same, tmp_path):
    fixes = with_poses(dive, lambda stamp, at: vehicles.fix(stamp, *TO_DEGREES.transform(*at[:2])))
    same(record(tmp_path / "bag", fixes), crs="EPSG:32750")
    with pytest.raises(Refusal, match=r"cannot be related.*--crs"):
        same(tmp_path / "bag")


@pytest.mark.parametrize("pose_topic", [True, False])
def test_a_local_frame_and_a_camera_on_an_arm_through_tf(dive, same, tmp_path, pose_topic):
    origin, heading = np.array([350_000, 6_287_000, 0]), Rotation.from_euler("z", 2.0)

    def local(stamp, point):
        point = heading.inv().apply(point - origin) - TURNED.apply(MOUNT)
        if pose_topic:
            return vehicles.pose("PoseStamped", stamp, "odom", point, TURNED)
        return vehicles.tf(stamp, ("odom", "base_link", point, TURNED))

    static = vehicles.tf(
        0, ("map", "odom", origin, heading), ("base_link", "camera", MOUNT, TURNED)
    )
    messages = [*with_poses(dive, local), ("tf_static", dive[500][1], static)]
    topics = {"pose": "pose" if pose_topic else "tf"}
    same(record(tmp_path / "bag", [(topics.get(name, name), *rest) for name, *rest in messages]))


def test_frames_that_nothing_relates_are_an_error(dive, geographe, tmp_path):
    bag = record(tmp_path / "bag", with_each(dive, "pose", lambda m: vehicles.reframed(m, "odom")))
    lines = avf("replay", geographe[0], bag, "--out", tmp_path / "out", status=2).stderr
    assert "'odom'" in lines and "'map'" in lines and not (tmp_path / "out").exists()


def test_a_datum_ties_a_local_ned_frame_to_a_raster(dive, geographe, data, tmp_path):
    (model, original, photo), datum = geographe, (-33.55, 115.38)

    def local(stamp, point):
        latitude, longitude = TO_DEGREES.transform(*point[:2])
        bearing, _, range_m = Geod(ellps="WGS84").inv(*datum[::-1], longitude, latitude)
        north, east = range_m * np.cos(np.radians(bearing)), range_m * np.sin(np.radians(bearing))
        return vehicles.pose("Odometry", stamp, "world_ned", (north, east, -point[2]))

    bag = record(tmp_path / "bag", without(with_poses(dive, local), "bathymetry"))
    raster, out = data / "geographe" / "bathymetry.tif", tmp_path / "out"
    given = ("--bathymetry", raster, "--datum", "{},{}".format(*datum), "--map-frame", "world_ned")
    avf("replay", model, bag, "--out", out, "--query-image", photo, *given)
    rows, expected = (read_csv(folder / "observations.csv") for folder in (out, original))
    assert [(r["label"], r["sensors"]) for r in rows] == [
        (r["label"], r["sensors"]) for r in expected
    ]
    places = ([(float(r["latitude"]), float(r["longitude"])) for r in t] for t in (rows, expected))
    np.testing.assert_allclose(*places, rtol=0, atol=1e-7)
    habitat = recorded_grids(out / "bag")["habitat_grid"]
    with rasterio.open(out / "habitat.tif") as file:
        filed = np.ravel([*file.sample((float(r["x"]), float(r["y"])) for r in expected)])
    published = habitat.at(*np.array([(r["x"], r["y"]) for r in rows], float).T, -1)
    assert habitat.frame_id == "world" and np.mean(published == filed) > 0.9


def test_a_north_east_down_grid_map_of_depths_under_another_name(dive, same, tmp_path):
    def convert(message):
        grid = decode_grid_map(message)
        twin = Grid(-grid.values.T, grid.y_min_m, grid.x_min_m, grid.resolution_m, "map_ned")
        return replace(encode_grid_map(make, twin, 0), layers=["multibeam"])

    same(record(tmp_path / "bag", with_each(dive, "bathymetry", convert)))


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *((storage, mode) for storage in ("mcap", "sqlite3") for mode in ("FILE", "MESSAGE")),
        *(("mcap", "STORAGE"), ("sqlite3", None)),
        *(("ros1", codec) for codec in (None, "BZ2", "LZ4")),
    ],
)
def test_each_bag_format(dive, same, tmp_path, storage, compression):
    same(
        record(tmp_path / ("dive.bag" if storage == "ros1" else "dive"), dive, storage, compression)
    )


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_a_split_bag(dive, same, tmp_path, storage):
    whole, yaml = tmp_path / "whole", YAML(typ="safe")
    whole.mkdir()
    parts = [dive[:1500], dive[1500:]]
    if storage == "ros1":
        for number, part in enumerate(parts):
            record(whole / f"dive_{number}.bag", part, storage)
        return same(whole)
    folders = [record(tmp_path / f"dive_{n}", part, storage) for n, part in enumerate(parts)]
    metadata = yaml.load(record(tmp_path / "all", dive, storage) / "metadata.yaml")
    information = metadata["rosbag2_bagfile_information"]
    described = [yaml.load(f / "metadata.yaml")["rosbag2_bagfile_information"] for f in folders]
    for key in ("files", "relative_file_paths"):
        information[key] = [entry[key][0] for entry in described]
    for folder, name in zip(folders, information["relative_file_paths"], strict=True):
        shutil.move(folder / name, whole)
    yaml.dump(metadata, whole / "metadata.yaml")
    return same(whole)


def test_a_humble_bag_that_defines_no_types(dive, same, tmp_path):
    bag = record(tmp_path / "dive", dive, "sqlite3")
    with sqlite3.connect(next(bag.glob("*.db3"))) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3"
        )
    same(bag)


def test_the_two_kinds_of_bag_file_are_told_apart(dive, geographe, data, tmp_path):
    sonar, recording = data / "bathymetry_files" / "tiny_sr.bag", tmp_path / "dive.bag"
    assert "sonar grid" in refusal("extract", sonar, "--out", tmp_path / "out")
    with pytest.raises(Refusal, match="ROS recording"):
        read_bathymetry(record(recording, dive[:5], "ros1"))


def test_multibeam_pings_map_the_seabed_with_no_prior_survey(bundle, world, raster, tmp_path):
    bag = record(
        tmp_path / "bag", vehicles.with_multibeam(bag_messages(world / "dive"), raster.depth)
    )
    answers = classified(bundle, bag)
    assert np.mean(["bathymetry" in answer.sensors for answer in answers]) > 0.9
    avf("replay", bundle.folder, bag, "--out", tmp_path / "out", "--query-class", "kelp")
    habitat = recorded_grids(tmp_path / "out" / "bag")["habitat_grid"]
    assert 2000 < np.count_nonzero(habitat.values >= 0) < raster.depth.values.size / 4
    unmounted = [entry for entry in bag_messages(bag) if entry[0] != "tf_static"]
    with pytest.raises(Refusal, match="sonar is in frame 'sonar'"):
        classified(bundle, record(tmp_path / "unmounted", unmounted))


@pytest.mark.parametrize("kind", ["AudioData", "AudioDataStamped", "AudioStamped"])
def test_each_audio_message_gives_the_same_answers(bundle, world, tmp_path, kind):
    messages = vehicles.with_audio_common(bag_messages(world / "dive"), kind)
    found = classified(bundle, record(tmp_path / "bag", messages))
    for answer, expected in zip(found, classified(bundle, world / "dive"), strict=True):
        assert answer.sensors == expected.sensors
        np.testing.assert_allclose(answer.probabilities, expected.probabilities, atol=1e-3)
