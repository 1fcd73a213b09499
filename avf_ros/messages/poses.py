"""The vehicle's pose in each message that carries one, and tf."""

from math import cos, isfinite, nan, sin

import numpy as np

from avf_ros.messages.headers import Make, Message, encode_header, frame_id, stamp_ns
from avf_ros.sensing.records import FARTHEST_M, Fix, Pose, Position, Transforms
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.rigid import east_north_up, unit

POSES = (
    "nav_msgs/msg/Odometry",
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
)
NAV_SAT_FIX = "sensor_msgs/msg/NavSatFix"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"


def decode_pose(message: Message) -> Pose:
    """Any of `POSES`. A pose in `NAME_ned` becomes one in its east-north-up twin `NAME`."""
    pose = getattr(message.pose, "pose", message.pose)
    return east_north_up(_stamped(message, pose.position, pose.orientation))


def decode_transforms(message: Message, static: bool) -> Transforms:
    """As tf2 does, it passes over a transform with no frame, or one that is not finite."""
    poses = []
    for stamped in message.transforms:
        move = stamped.transform.translation
        if _is_on_earth(move):
            pose = _stamped(stamped, move, stamped.transform.rotation)
            if pose.rotation and pose.frame_id and pose.child_id not in ("", pose.frame_id):
                poses.append(pose)
    return Transforms(tuple(poses), static)


def _is_on_earth(point: Message) -> bool:
    return bool(abs(point.x) + abs(point.y) + abs(point.z) < FARTHEST_M)


def _stamped(message: Message, point: Message, turn: Message) -> Pose:
    x_m, y_m, z_m = float(point.x), float(point.y), float(point.z)
    if not _is_on_earth(point):
        raise Refusal("the position is not finite, or is far off the Earth")
    child_id = getattr(message, "child_frame_id", "").lstrip("/")
    rotation = unit(turn.x, turn.y, turn.z, turn.w)
    return Pose(stamp_ns(message), frame_id(message), x_m, y_m, z_m, child_id, rotation)


def decode_fix(message: Message) -> Fix:
    """Under water, receivers send a negative status, NaN, or exactly (0, 0)."""
    latitude, longitude = float(message.latitude), float(message.longitude)
    if (
        message.status.status < 0
        or not isfinite(latitude + longitude)
        or latitude == longitude == 0
    ):
        return Fix(stamp_ns(message), nan, nan, nan)
    if abs(latitude) > 90 or abs(longitude) > 360:
        raise Refusal(f"latitude {latitude:g}, longitude {longitude:g} is not on Earth")
    return Fix(stamp_ns(message), latitude, longitude, float(message.altitude))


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


def encode_pose(
    make: Make, x_m: float, y_m: float, z_m: float = 0.0, heading_rad: float = 0.0
) -> Message:
    """A level pose."""
    z, w = sin(heading_rad / 2), cos(heading_rad / 2)
    return make(
        "geometry_msgs/msg/Pose",
        position=encode_point(make, x_m, y_m, z_m),
        orientation=make("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=z, w=w),
    )
