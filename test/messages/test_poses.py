import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from avf_ros.messages.poses import decode_fix, decode_pose, decode_transforms
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.rigid import matrix
from test.vehicles import LEVEL, fix, pose, tf

TRIPLES = st.tuples(*[st.floats(-1e7, 1e7)] * 3)


@pytest.mark.parametrize("kind", ["Odometry", "PoseStamped", "PoseWithCovarianceStamped"])
@given(point=TRIPLES, turn=TRIPLES, ned=st.booleans())
def test_a_pose_puts_a_point_of_the_vehicle_east_north_up(kind, point, turn, ned):
    rotation, nose = Rotation.from_rotvec(np.array(turn) / 1e6), (1.5, 0.2, -0.3)
    found = decode_pose(pose(kind, 3, "/world_ned" if ned else "world", point, rotation))
    x, y, z = rotation.apply(nose) + point
    expected = (y, x, -z, 1) if ned else (x, y, z, 1)
    np.testing.assert_allclose(matrix(found) @ (*nose, 1), expected, rtol=0, atol=1e-6)
    assert (found.stamp_ns, found.frame_id) == (3, "world")


def test_a_position_that_is_not_finite_is_refused():
    with pytest.raises(Refusal):
        decode_pose(pose("Odometry", 3, "map", (np.nan, 20, 5)))


@pytest.mark.parametrize("given", [(-33.5, 115.2, -1), (0.0, 0.0, 0), (np.nan, 115.2, 0)])
def test_no_fix_is_no_position(given):
    assert np.isnan(decode_fix(fix(1, *given)).latitude)


def test_a_broken_transform_does_not_hide_its_neighbours():
    links = [("a", "b", (np.nan, 0, 0)), ("a", "a", (0, 0, 0)), ("/a", "/c", (1, 2, 3))]
    (kept,) = decode_transforms(tf(1, *((*link, LEVEL) for link in links)), True).poses
    assert (kept.frame_id, kept.child_id, kept.z_m) == ("a", "c", 3)
