"""sensor_msgs/Image and CompressedImage."""

import cv2
import numpy as np

from avf_ros.messages.headers import Make, Message, encode_header, frame_id, stamp_ns
from avf_ros.sensing.bayer import PATTERNS, demosaic
from avf_ros.sensing.images import check_pixel_count, decode_pixels, eight_bits
from avf_ros.sensing.records import Array, Frame
from avf_ros.sensing.refusal import Refusal

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"

# Channels, and the conversion to RGB.
_LAYOUTS: dict[str, tuple[int, int | str | None]] = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{pattern}": (1, pattern) for pattern in PATTERNS},
}
ENCODINGS = {
    **{f"{name}{8 * size}": (size, *how) for name, how in _LAYOUTS.items() for size in (1, 2)},
    **dict.fromkeys(("uyvy", "yuv422"), (1, 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), (1, 2, cv2.COLOR_YUV2RGB_YUY2)),
}
"""Bytes in a value, channels, and the conversion to RGB."""

MIN_SIDE_PX = 8


def decode_image(message: Message, bits: int = 0) -> Frame:
    """`bits` are those in use in a 16-bit value."""
    if message.encoding not in ENCODINGS:
        raise Refusal(
            f"the encoding {message.encoding!r} is not supported; use rgb, bgr, rgba, bgra, mono "
            "or Bayer in 8 or 16 bits, uyvy or yuyv"
        )
    size, channels, conversion = ENCODINGS[message.encoding]
    height, width, step = int(message.height), int(message.width), int(message.step)
    data, row_bytes = np.frombuffer(message.data, np.uint8), width * channels * size
    whole = row_bytes <= step and len(data) == height * step
    if min(height, width) < MIN_SIDE_PX or not whole or (channels == 2 and width % 2):
        raise Refusal(
            f"{len(data)} bytes with a step of {step} are no {width} x {height} "
            f"{message.encoding} frame"
        )
    check_pixel_count(width, height)
    pixels = data.reshape(height, step)[:, :row_bytes]
    if size == 2:
        kind = ">u2" if message.is_bigendian else "<u2"
        wide = np.ndarray((height, width * channels), kind, data, 0, (step, 2))
        pixels = eight_bits(np.require(wide, np.uint16, "A"), bits)
    rgb = _converted(pixels.reshape(height, width, channels).squeeze(), conversion)
    return Frame(stamp_ns(message), frame_id(message), rgb)


def _converted(pixels: Array, conversion: int | str | None) -> Array:
    """By an OpenCV code, or from a Bayer pattern."""
    if isinstance(conversion, str):
        return demosaic(pixels, conversion)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def decode_compressed_image(message: Message, bits: int = 0) -> Frame:
    """The format is empty, a codec, or `SOURCE; CODEC compressed STORED` from image_transport."""
    source, _, stored = message.format.lower().partition(";")
    if "compresseddepth" in stored or source.startswith(("16uc", "32fc")):
        raise Refusal(f"the format {message.format!r} is a range image, not a photograph")
    if source.strip() in ("h264", "h265", "hevc"):
        raise Refusal(f"{message.format} video is not supported; republish it as raw or JPEG")
    pixels = decode_pixels(np.frombuffer(message.data, np.uint8), bits)
    if pixels.ndim == 2:
        mosaic = source.rstrip("168 ")
        _, conversion = _LAYOUTS[mosaic if mosaic in _LAYOUTS and "bayer" in mosaic else "mono"]
        pixels = _converted(pixels, conversion)
    elif "compressed rgb" not in stored:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    return Frame(stamp_ns(message), frame_id(message), pixels)


def plain_jpeg(message: Message) -> bytes | None:
    """A message's JPEG, if it decodes as a file just as it does on the topic."""
    form = getattr(message, "format", None)
    if form is None or "bayer" in form.lower() or "compressed rgb" in form.lower():
        return None
    return data if (data := bytes(message.data)).startswith(b"\xff\xd8") else None


def encode_compressed_image(
    make: Make, encoded: bytes, stamp_ns: int = 0, frame_id: str = ""
) -> Message:
    """The bytes of a photo file. The format is left empty: decoders tell it from the bytes."""
    return make(
        COMPRESSED_IMAGE,
        header=encode_header(make, stamp_ns, frame_id),
        format="",
        data=np.frombuffer(encoded, np.uint8),
    )
