"""The four input topics, and the types that each accepts. Live and replay share this table."""

from collections.abc import Callable

from avf_ros.messages.grids import GRID_MAP, decode_grid_map
from avf_ros.messages.headers import Message
from avf_ros.messages.images import decode_compressed_image, decode_image
from avf_ros.messages.poses import decode_odometry
from avf_ros.messages.sounds import HYDROPHONE_SAMPLES, decode_hydrophone
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Frame, Position, Sound

Decoder = Callable[[Message], Frame | Sound | Position | Grid]

DECODERS: dict[str, dict[str, Decoder]] = {
    "image": {
        "sensor_msgs/msg/Image": decode_image,
        "sensor_msgs/msg/CompressedImage": decode_compressed_image,
    },
    "audio": {HYDROPHONE_SAMPLES: decode_hydrophone},
    "bathymetry": {GRID_MAP: decode_grid_map},
    "pose": {"nav_msgs/msg/Odometry": decode_odometry},
}
