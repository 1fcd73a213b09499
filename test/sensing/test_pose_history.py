from avf_ros.sensing.pose_history import PoseHistory
from avf_ros.sensing.records import NS_PER_S as S
from avf_ros.sensing.records import Pose


def history(*seconds_and_x):
    poses = PoseHistory(3 * S)
    for seconds, x in seconds_and_x:
        poses.add(Pose(seconds * S, "map", x, 6_287_515.0 + x / 100, -5))
    return poses


def test_positions_are_interpolated_in_float64_whatever_their_order():
    found = history((10, 0), (14, 10), (12, 4)).at(11 * S)
    assert found == Pose(11 * S, "map", 2, 6_287_515.02, -5)


def test_nothing_is_extrapolated_or_interpolated_over_a_gap():
    poses = history((10, 0), (11, 1), (20, 2))
    assert [poses.at(seconds * S) for seconds in (9, 15, 21)] == [None, None, None]
    assert poses.at(20 * S).x_m == 2


def test_a_looping_bag_starts_a_new_history():
    poses = history((100, 0), (101, 1), (10, 5), (11, 7))
    assert not poses.covers(100 * S)
    assert poses.at(10 * S + S // 2).x_m == 6


def test_a_jump_has_no_position_until_it_comes_back_or_settles():
    poses = history((0, 0), (1, 1), (2, 500), (3, 3), (4, 4), *((t, 300 + t) for t in range(5, 13)))
    found = [poses.at(int(seconds * S)) for seconds in (1, 1.5, 2, 3.5, 4.5, 9, 10.5)]
    assert [pose and pose.x_m for pose in found] == [1, None, None, 3.5, None, None, 310.5]
