"""nav_msgs/Odometry, and the poses inside other messages."""

from math import isfinite

import numpy as np

from avf_ros.messages.headers import Make, Message, encode_header, frame_id, stamp_ns
from avf_ros.sensing.records import Position
from avf_ros.sensing.refusal import Refusal

NED_SUFFIX = "_ned"


def decode_odometry(message: Message) -> Position:
    """A pose in `NAME_ned` becomes one in its east-north-up twin `NAME`."""
    point = message.pose.pose.position
    x_m, y_m, z_m, frame = float(point.x), float(point.y), float(point.z), frame_id(message)
    if not isfinite(x_m + y_m + z_m):
        raise Refusal("the position is not finite")
    if frame.endswith(NED_SUFFIX):
        return Position(stamp_ns(message), frame.removesuffix(NED_SUFFIX), y_m, x_m, -z_m)
    return Position(stamp_ns(message), frame, x_m, y_m, z_m)


def encode_odometry(make: Make, position: Position) -> Message:
    """With no rotation, velocity or covariance."""
    still = make("geometry_msgs/msg/Vector3", x=0.0, y=0.0, z=0.0)
    twist = make("geometry_msgs/msg/Twist", linear=still, angular=still)
    pose = encode_pose(make, position.x_m, position.y_m, position.z_m)
    return make(
        "nav_msgs/msg/Odometry",
        header=encode_header(make, position.stamp_ns, position.frame_id),
        child_frame_id="base_link",
        pose=make("geometry_msgs/msg/PoseWithCovariance", pose=pose, covariance=np.zeros(36)),
        twist=make("geometry_msgs/msg/TwistWithCovariance", twist=twist, covariance=np.zeros(36)),
    )


def encode_point(make: Make, x_m: float, y_m: float, z_m: float) -> Message:
    return make("geometry_msgs/msg/Point", x=float(x_m), y=float(y_m), z=float(z_m))


def encode_pose(make: Make, x_m: float, y_m: float, z_m: float = 0.0) -> Message:
    """A pose with no rotation."""
    return make(
        "geometry_msgs/msg/Pose",
        position=encode_point(make, x_m, y_m, z_m),
        orientation=make("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0),
    )
