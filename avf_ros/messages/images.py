"""sensor_msgs/Image and CompressedImage."""

import cv2
import numpy as np

from avf_ros.messages.headers import Make, Message, encode_header, frame_id, stamp_ns
from avf_ros.sensing.images import decode_photo
from avf_ros.sensing.records import Frame
from avf_ros.sensing.refusal import Refusal

# Channels, and the conversion to RGB. OpenCV names a Bayer pattern by its second row.
_ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}
MIN_SIDE_PX = 8


def decode_image(message: Message) -> Frame:
    if message.encoding not in _ENCODINGS:
        raise Refusal(
            f"the encoding {message.encoding!r} is not supported; use {', '.join(_ENCODINGS)}"
        )
    channels, conversion = _ENCODINGS[message.encoding]
    height, width, step = int(message.height), int(message.width), int(message.step)
    data = np.frombuffer(message.data, np.uint8)
    if min(height, width) < MIN_SIDE_PX or step < width * channels or len(data) != height * step:
        raise Refusal(
            f"{len(data)} bytes with a step of {step} are no {width} x {height} "
            f"{message.encoding} frame"
        )
    pixels = data.reshape(height, step)[:, : width * channels].reshape(height, width, channels)
    rgb = pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    return Frame(stamp_ns(message), frame_id(message), rgb)


def decode_compressed_image(message: Message) -> Frame:
    if "compressedDepth" in message.format or message.format.startswith("bayer"):
        raise Refusal(f"the format {message.format!r} is not a colour or grey photograph")
    rgb = decode_photo(np.frombuffer(message.data, np.uint8))
    return Frame(stamp_ns(message), frame_id(message), rgb)


def encode_compressed_image(
    make: Make, encoded: bytes, stamp_ns: int = 0, frame_id: str = ""
) -> Message:
    """The bytes of a photo file. The format is left empty: decoders tell it from the bytes."""
    return make(
        "sensor_msgs/msg/CompressedImage",
        header=encode_header(make, stamp_ns, frame_id),
        format="",
        data=np.frombuffer(encoded, np.uint8),
    )
