import numpy as np
import pytest
from pyproj import Geod
from scipy.spatial.transform import Rotation

from avf_ros.autonomy.chart import Chart
from avf_ros.autonomy.navigation import Unrelated
from avf_ros.messages.poses import decode_fix, decode_pose, decode_transforms
from avf_ros.sensing.conventions import Conventions
from avf_ros.sensing.records import NS_PER_S as S
from avf_ros.sensing.refusal import Refusal
from test.vehicles import LEVEL, fix, pose, tf

NORTH = Rotation.from_euler("z", 90, degrees=True)
CAMERA = ("base_link", "camera", (2, 0, -1), LEVEL)


def navigation(*records, **conventions):
    found = Chart(None, Conventions(**conventions)).navigation
    for record in records:
        found.add(record)
    return found


def at(seconds, frame_id, point, rotation=LEVEL):
    return decode_pose(pose("Odometry", round(seconds * S), frame_id, point, rotation))


def links(*given, seconds=None):
    return decode_transforms(tf(round((seconds or 0) * S), *given), static=seconds is None)


def place(found, seconds, sensor="camera"):
    position = found.locate(round(seconds * S), sensor)
    return position and (
        position.frame_id,
        *np.round([position.x_m, position.y_m, position.z_m], 3),
    )


def test_the_camera_swings_round_the_vehicle_by_the_shorter_turn():
    turns = (Rotation.from_euler("z", angle, degrees=True) for angle in (170, -170))
    found = navigation(links(CAMERA), *(at(n, "map", (10, 20, -5), r) for n, r in enumerate(turns)))
    assert place(found, 0.5) == ("map", 8, 20, -6) and not found.camera_note


def test_with_no_transform_the_camera_is_at_the_vehicle_and_a_note_says_so():
    found = navigation(at(1, "map", (10, 20, -5)))
    assert place(found, 1) == ("map", 10, 20, -5) and "no transform" in found.camera_note


@pytest.mark.parametrize("frame_id", ["map", "odom"])
def test_a_frame_stamped_with_a_fixed_frame_is_not_put_at_its_origin(frame_id):
    chain = links(
        ("map", "odom", (0, 0, 0), LEVEL), ("odom", "base_link", (10, 20, -5), LEVEL), seconds=1
    )
    assert place(navigation(chain, at(1, "map", (10, 20, -5))), 1, frame_id) == ("map", 10, 20, -5)


def test_a_moving_correction_is_waited_for_interpolated_and_never_used_stale():
    found = navigation(*(at(n, "odom", (1, 0, -5)) for n in (1, 2, 9)))
    found.add(links(("map", "odom", (100, 6e6, 0), NORTH), seconds=1))
    assert not found.covers(2 * S, "camera")
    found.add(links(("map", "odom", (104, 6e6, 0), NORTH), seconds=3))
    assert found.covers(2 * S, "camera") and place(found, 2) == ("map", 102, 6e6 + 1, -5)
    assert place(found, 9) is None


def test_tf_alone_places_the_vehicle_also_through_a_ned_twin():
    level_ned = Rotation.identity()  # heading north, z down
    found = navigation(links(("base_link", "camera", (2, 0, 1), LEVEL)), map_frame="world")
    assert place(found, 1) is None
    found.add(links(("world_ned", "base_link", (20, 10, 5), level_ned), seconds=1))
    assert place(found, 1) == ("world", 10, 22, -6)


def test_a_twin_that_tf_defines_is_taken_as_tf_says():
    upside_down = Rotation.from_euler("x", 180, degrees=True)
    mount = links(
        ("base_link", "base_link_ned", (0, 0, 0), upside_down), ("base_link_ned", *CAMERA[1:])
    )
    assert place(navigation(mount, at(1, "map", (0, 0, -5))), 1) == ("map", 2, 0, -4)


def test_a_datum_gives_true_metres_east_and_north():
    longitude, latitude, _ = Geod(ellps="WGS84").fwd(115.2, -33.6, 90, 3000)
    found = navigation(decode_fix(fix(S, latitude, longitude)), datum="-33.6, 115.2")
    assert place(found, 1) == ("map", 3000, 0, 0)


def test_no_position_is_interpolated_across_a_lost_fix():
    fixes = [decode_fix(fix(n * S, -33.6, 115.2, status)) for n, status in enumerate((0, -1, 0))]
    found = navigation(*fixes, crs="EPSG:32750")
    assert [bool(place(found, seconds)) for seconds in (0, 0.5, 1, 1.5, 2)] == [1, 0, 0, 0, 1]


def test_a_sonar_with_no_transform_is_never_taken_to_be_the_vehicle():
    with pytest.raises(Unrelated, match="'sonar'"):
        navigation(at(1, "map", (0, 0, -5))).sensor_to_map(S, "sonar")


@pytest.mark.parametrize(
    "given",
    [{"datum": "115.2,-33.6"}, {"datum": "x"}, {"crs": "EPSG:4326"}, {"crs": "1", "datum": "1,2"}],
)
def test_a_bad_datum_or_system_is_refused(given):
    with pytest.raises(Refusal, match=f"--{next(iter(given))}"):
        navigation(**given)
