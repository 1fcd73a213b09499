"""Messages and bags as other people's drivers write them."""

from dataclasses import is_dataclass, replace
from itertools import pairwise
from types import SimpleNamespace

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from avf_ros.files.message_types import make, typestore
from avf_ros.messages.headers import encode_header, stamp_ns
from avf_ros.messages.poses import encode_odometry, encode_point
from avf_ros.sensing.records import Position
from test.helpers import image_message

BAYER = ("rggb", "bggr", "gbrg", "grbg")
COLOUR_ENCODINGS = (
    *(f"{order}{bits}" for order in ("rgb", "bgr", "rgba", "bgra") for bits in (8, 16)),
    *(f"bayer_{pattern}{bits}" for pattern in BAYER for bits in (8, 16)),
    *("yuv422", "uyvy", "yuv422_yuy2", "yuyv"),
)
LEVEL = Rotation.identity()


def sensor_pixels(rgb, encoding):
    name = encoding.rstrip("168")
    if name.startswith("bayer"):
        tile = np.array(["rgb".index(colour) for colour in name[-4:]]).reshape(2, 2)
        rows, columns = np.indices(rgb.shape[:2])
        pixels = rgb[rows, columns, tile[rows % 2, columns % 2]]
    elif name == "mono":
        pixels = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    elif name.startswith(("rgb", "bgr")):
        pixels = rgb[..., ["rgb".find(colour) for colour in name]]
    else:  # BT.601, studio range
        weights = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]
        y, u, v = np.moveaxis(rgb @ np.transpose(weights) / 255 + (16, 128, 128), 2, 0)
        chroma = np.stack([(c[:, ::2] + c[:, 1::2]) / 2 for c in (u, v)], 2).reshape(y.shape)
        pair = (y, chroma) if "yuy" in encoding else (chroma, y)
        return np.stack(pair, 2).round().astype(np.uint8)
    return pixels.astype(np.uint16) * 257 if encoding.endswith("16") else pixels


def raw_frame(rgb, encoding, stamp_ns=1, padding=0, big_endian=False):
    pixels = sensor_pixels(rgb, encoding)
    stored = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<>"[big_endian]))
    rows = stored.reshape(len(rgb), -1).view(np.uint8)
    changes = {"width": rgb.shape[1], "is_bigendian": int(big_endian)}
    return image_message(rows, encoding, stamp_ns, padding, **changes)


def quaternion(rotation, make=make):
    return make(
        "geometry_msgs/msg/Quaternion",
        **dict(zip("xyzw", rotation.as_quat().tolist(), strict=True)),
    )


def pose(kind, stamp_ns, frame_id, point, rotation=LEVEL, make=make):
    odometry = encode_odometry(make, Position(stamp_ns, frame_id, *point))
    odometry.pose.pose.orientation = quaternion(rotation, make)
    if kind == "Odometry":
        return odometry
    inner = odometry.pose if "Covariance" in kind else odometry.pose.pose
    return make(f"geometry_msgs/msg/{kind}", header=odometry.header, pose=inner)


def fix(stamp_ns, latitude, longitude, status=0):
    return make(
        "sensor_msgs/msg/NavSatFix",
        header=encode_header(make, stamp_ns, "gps"),
        status=make("sensor_msgs/msg/NavSatStatus", status=status, service=1),
        latitude=latitude,
        longitude=longitude,
        altitude=0.0,
        position_covariance=np.zeros(9),
        position_covariance_type=0,
    )


def tf(stamp_ns, *links, make=make):
    """Each link is a parent, a child, a translation and a rotation."""
    transforms = []
    for parent, child, move, rotation in links:
        point = encode_point(make, *move)
        transform = make(
            "geometry_msgs/msg/Transform",
            translation=make("geometry_msgs/msg/Vector3", x=point.x, y=point.y, z=point.z),
            rotation=quaternion(rotation, make),
        )
        header = encode_header(make, stamp_ns, parent)
        fields = {"header": header, "child_frame_id": child, "transform": transform}
        transforms.append(make("geometry_msgs/msg/TransformStamped", **fields))
    return make("tf2_msgs/msg/TFMessage", transforms=transforms)


def cloud(stamp_ns, frame_id, points, kind="<f4", offsets=(0, 8, 16), step=32, rows=1, padding=0):
    layout = {"names": list("xyz"), "formats": [kind] * 3, "offsets": offsets, "itemsize": step}
    packed = np.zeros(len(points), np.dtype(layout))
    packed["x"], packed["y"], packed["z"] = np.transpose(points)
    data = np.pad(packed.view(np.uint8).reshape(rows, -1), ((0, 0), (0, padding)))
    datatype = {"i2": 3, "i4": 5, "f4": 7, "f8": 8}[kind[1:]]
    return make(
        "sensor_msgs/msg/PointCloud2",
        header=encode_header(make, stamp_ns, frame_id),
        height=rows,
        width=len(points) // rows,
        fields=[
            make("sensor_msgs/msg/PointField", name=name, offset=at, datatype=datatype, count=1)
            for name, at in sorted(zip("xyz", offsets, strict=True), key=lambda pair: pair[1])
        ],
        is_bigendian=kind[0] == ">",
        point_step=step,
        row_step=data.shape[1],
        data=data.ravel(),
        is_dense=False,
    )


def audio_info(rate_hz, sample_format="S16LE", channels=1, coding="wave"):
    fields = {"channels": channels, "sample_rate": rate_hz, "sample_format": sample_format}
    return make("audio_common_msgs/msg/AudioInfo", **fields, bitrate=0, coding_format=coding)


def audio_data(data, stamp_ns=None):
    audio = make("audio_common_msgs/msg/AudioData", data=np.frombuffer(data, np.uint8))
    if stamp_ns is None:
        return audio
    header = encode_header(make, stamp_ns, "")
    return make("audio_common_msgs/msg/AudioDataStamped", header=header, audio=audio)


def audio_stamped(stamp_ns, rate_hz, values, channels=1):
    types, kinds = typestore("portaudio").types, ("float32", "int32", "int16", "int8", "uint8")
    arrays = {
        f"{kind}_data": values if values.dtype == kind else np.empty(0, kind) for kind in kinds
    }
    code = (1, 2, 8, 16, 32)[kinds.index(values.dtype.name)]
    audio = types["audio_common_msgs/msg/Audio"](
        types["audio_common_msgs/msg/AudioData"](**arrays),
        types["audio_common_msgs/msg/AudioInfo"](code, channels, rate_hz, len(values) // channels),
    )
    return types["audio_common_msgs/msg/AudioStamped"](encode_header(make, stamp_ns, ""), audio)


def record(path, messages, storage="mcap", compression=None):
    """A bag of (topic, time, message). `storage` is mcap, sqlite3 or ros1."""
    portaudio = any(message.__msgtype__.endswith("/AudioStamped") for *_, message in messages)
    store = typestore("portaudio" if portaudio else "gstreamer")
    if storage == "ros1":
        writer, store = rosbag1.Writer(path), _ros1_store(store)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD
            )
    connections = {}
    with writer:
        for topic, time_ns, message in sorted(messages, key=lambda entry: entry[1]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(f"/{topic}", kind, typestore=store)
            if storage == "ros1":
                serialized = store.serialize_ros1(_with_seq(message), kind)
            else:
                serialized = store.serialize_cdr(message, kind)
            writer.write(connections[topic], time_ns, serialized)
    return path


def _with_seq(value):
    if isinstance(value, list):
        return [_with_seq(item) for item in value]
    if not is_dataclass(value):
        return value
    return SimpleNamespace(seq=0, **{name: _with_seq(item) for name, item in vars(value).items()})


def _ros1_store(store):
    ros1 = get_typestore(Stores.ROS1_NOETIC)
    ros1.register(
        {name: types for name, types in store.fielddefs.items() if name not in ros1.types}
    )
    return ros1


def with_each(messages, name, change):
    """`change` takes a message of this input, and gives its replacement."""
    return [(n, time_ns, change(m) if n == name else m) for n, time_ns, m in messages]


def reframed(message, frame_id):
    return replace(message, header=replace(message.header, frame_id=frame_id))


def with_multibeam(dive, depth):
    """A simulated dive with pings from a tilted sonar in place of its GridMap."""
    mount, tilt = np.array([1, 0, -0.5]), Rotation.from_euler("xy", (180, 20), degrees=True)
    messages = [("tf_static", dive[0][1], tf(0, ("base_link", "sonar", mount, tilt)))]
    poses = [(time_ns, m.pose.pose.position) for name, time_ns, m in dive if name == "pose"]
    for (time_ns, at), (_, ahead) in pairwise(poses):
        step = np.array([ahead.x - at.x, ahead.y - at.y])
        across = np.array([-step[1], step[0]]) / max(np.hypot(*step), 1e-9)
        x_m, y_m = ((at.x, at.y) + np.linspace(-75, 75, 128)[:, None] * across).T
        seen = np.column_stack([x_m - at.x, y_m - at.y, -depth.at(x_m, y_m) - at.z])
        messages.append(
            ("bathymetry", time_ns, cloud(time_ns, "sonar", (seen - mount) @ tilt.as_matrix()))
        )
    return messages + [entry for entry in dive if entry[0] != "bathymetry"]


def with_audio_common(dive, kind):
    """A simulated dive with its sound in another message, in stereo and in smaller chunks."""
    messages = [entry for entry in dive if entry[0] != "audio"]
    for chunk in (message for name, _, message in dive if name == "audio"):
        rate_hz, parts = chunk.sample_rate_hz, np.split(chunk.samples, 4)
        part_ns = len(parts[0]) * 10**9 // rate_hz
        for number, part in enumerate(parts):
            start_ns = stamp_ns(chunk) + number * part_ns
            stereo = (np.column_stack([part, -part]).ravel() * 2.0**31).astype(np.int32)
            message = audio_data(stereo.tobytes(), start_ns if kind == "AudioDataStamped" else None)
            if kind == "AudioStamped":
                message = audio_stamped(start_ns, rate_hz, stereo, 2)
            messages.append(("audio", start_ns + part_ns, message))
    if kind != "AudioStamped":
        messages.append(("audio_info", dive[0][1] + 3 * 10**9, audio_info(rate_hz, "S32LE", 2)))
    return messages
