"""sensor_msgs/PointCloud2."""

import numpy as np

from avf_ros.messages.headers import Message, frame_id, stamp_ns
from avf_ros.sensing.records import Soundings
from avf_ros.sensing.refusal import Refusal

POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
MAX_POINTS = 20_000_000

_DATATYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), start=1))


def decode_point_cloud(message: Message) -> Soundings:
    """The fields x, y and z, of any type, order and padding."""
    fields = {field.name.lower(): field for field in message.fields}
    if not all(axis in fields and fields[axis].datatype in _DATATYPES for axis in "xyz"):
        raise Refusal(f"the cloud has the fields {', '.join(fields)}; give it numbers x, y and z")
    height, width, step = int(message.height), int(message.width), int(message.point_step)
    if height * width > MAX_POINTS:
        raise Refusal(f"{height * width:,} points are over the limit of {MAX_POINTS:,}; thin them")
    # Drivers often leave the row step of an unordered cloud at 0.
    row_step = int(message.row_step) if height > 1 else width * step
    data = np.frombuffer(message.data, np.uint8)
    order = ">" if message.is_bigendian else "<"
    axes = [
        (np.dtype(order + _DATATYPES[fields[a].datatype]), int(fields[a].offset)) for a in "xyz"
    ]
    fits = all(offset + kind.itemsize <= step for kind, offset in axes)
    if not (fits and width * step <= row_step and height * row_step <= len(data)):
        raise Refusal(f"{len(data)} bytes are no {width} x {height} cloud of {step}-byte points")
    points = np.empty((3, height, width))
    for axis, (kind, offset) in zip(points, axes if points.size else (), strict=False):
        axis[:] = np.ndarray((height, width), kind, data, offset, (row_step, step))
    return Soundings(stamp_ns(message), frame_id(message), points.reshape(3, height * width).T)
