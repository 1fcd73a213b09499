"""Rotations and rigid transforms. Quaternions are (x, y, z, w), as in ROS."""

from math import sqrt

import numpy as np

from avf_ros.sensing.records import Array, Pose, Quaternion

NED_SUFFIX = "_ned"
TWIN = np.array([[0.0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])
"""Takes north-east-down coordinates to east-north-up, and back."""


def twin_of(frame_id: str) -> str:
    return frame_id.removesuffix(NED_SUFFIX) if is_ned(frame_id) else frame_id + NED_SUFFIX


def is_ned(frame_id: str) -> bool:
    return frame_id.endswith(NED_SUFFIX)


def unit(x: float, y: float, z: float, w: float) -> Quaternion | None:
    """None for a quaternion that was never filled in."""
    size = sqrt(x * x + y * y + z * z + w * w)
    return (x / size, y / size, z / size, w / size) if 0.5 < size < 2 else None


def between(first: Quaternion, second: Quaternion, share: float) -> Quaternion | None:
    """The rotation `share` of the way from one to the other, by the shorter arc."""
    cosine = float(np.dot(first, second))
    angle = np.arccos(min(abs(cosine), 1.0))
    # sinc stays finite where the two are equal.
    weights = np.array([1 - share, share])
    weights *= np.sinc(weights * angle / np.pi) * (1, np.copysign(1, cosine))
    return unit(*(weights @ (first, second)).tolist())


def east_north_up(pose: Pose) -> Pose:
    """A pose in `NAME_ned` as one in `NAME`; any other as it is."""
    if not is_ned(pose.frame_id):
        return pose
    rotation = None
    if pose.rotation:
        x, y, z, w = pose.rotation
        rotation = unit(w + z, w - z, y - x, -x - y)
    frame_id = twin_of(pose.frame_id)
    return Pose(pose.stamp_ns, frame_id, pose.y_m, pose.x_m, -pose.z_m, pose.child_id, rotation)


def matrix(pose: Pose) -> Array:
    """Float64 [4, 4] from the child's coordinates to the frame's."""
    x, y, z, w = pose.rotation or (0.0, 0.0, 0.0, 1.0)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), pose.x_m],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), pose.y_m],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), pose.z_m],
            [0, 0, 0, 1],
        ]
    )
