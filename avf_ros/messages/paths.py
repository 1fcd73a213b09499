"""nav_msgs/Path."""

import numpy as np

from avf_ros.messages.headers import Make, Message, encode_header
from avf_ros.messages.poses import encode_pose
from avf_ros.sensing.records import Array

PATH = "nav_msgs/msg/Path"


def encode_path(make: Make, points: Array, frame_id: str, stamp_ns: int) -> Message:
    """Each pose faces along the leg that leaves it; the last, along the one that arrives."""
    header, legs = encode_header(make, stamp_ns, frame_id), np.diff(points, axis=0)
    headings = np.arctan2(legs[:, 1], legs[:, 0]).tolist()
    poses = [
        make(
            "geometry_msgs/msg/PoseStamped", header=header, pose=encode_pose(make, x, y, z, heading)
        )
        for (x, y, z), heading in zip(points.tolist(), headings + headings[-1:], strict=True)
    ]
    return make(PATH, header=header, poses=poses)


def decode_path(message: Message) -> Array:
    """Float64 [n, 3]."""
    points = (stamped.pose.position for stamped in message.poses)
    return np.array([(point.x, point.y, point.z) for point in points]).reshape(-1, 3)
