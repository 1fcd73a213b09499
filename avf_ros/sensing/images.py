"""Photographs, from encoded bytes to the pixels that a model sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

MAX_PIXELS = 80_000_000
_NO_PHOTOGRAPH = "not a whole photograph; use JPEG, PNG or TIFF"
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "WEBP")
MIN_CONTRAST = 1.0  # standard deviation in grey levels; real sand is well above it


@dataclass(frozen=True)
class ImageSpec:
    size_px: int
    encoder: str
    min_brightness: float = 0.0
    min_detail: float = 0.0
    max_saturated: float = 1.0


def decode_photo(encoded: Array) -> Array:
    """The bytes of a JPEG, PNG or TIFF as upright uint8 RGB [height, width, 3]."""
    pixels = decode_pixels(encoded)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.ndim == 3 else cv2.COLOR_GRAY2RGB)


def decode_pixels(encoded: Array, bits: int = 0) -> Array:
    """Upright uint8 in OpenCV's order, without alpha: [height, width, 3], or grey."""
    check_pixel_count(*_declared_size(data := encoded.tobytes()))
    try:
        pixels = cv2.imdecode(encoded, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        pixels = None
    if pixels is None or _is_cut_jpeg(data):
        raise Refusal(_NO_PHOTOGRAPH)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise Refusal(f"its pixels are {pixels.dtype}; save it with 8 or 16 bits")
    return eight_bits(pixels, bits)


def check_pixel_count(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Refusal(
            f"{width:,} x {height:,} pixels are over the limit of {MAX_PIXELS:,}; scale it down"
        )


def _declared_size(data: bytes) -> tuple[int, int]:
    """From the header alone: a small file may unpack to gigabytes."""
    try:
        return Image.open(BytesIO(data), formats=_FORMATS).size
    except Image.DecompressionBombError as error:
        raise Refusal(f"it is over the limit of {MAX_PIXELS:,} pixels; scale it down") from error
    except Exception as error:  # Pillow's readers raise many kinds
        raise Refusal(_NO_PHOTOGRAPH) from error


def eight_bits(pixels: Array, bits: int = 0) -> Array:
    """With `bits` at 0, a 16-bit frame whose brightest part fills just 12 bits is a 12-bit one.

    Anything darker comes out blank, and is set aside.
    """
    if pixels.dtype == np.uint8:
        return pixels
    # The odd stride meets every colour of a Bayer pattern.
    bits = bits or (12 if 2**10 <= pixels[::17, ::17].max() < 2**12 else 16)
    return cv2.convertScaleAbs(pixels, alpha=255 / (2**bits - 1))


def _is_cut_jpeg(data: bytes) -> bool:
    """OpenCV 4 paints the missing part of a JPEG grey, which a model would classify."""
    if not data.startswith(b"\xff\xd8"):
        return False
    # The headers are skipped by their lengths, as a thumbnail among them has an end marker too.
    at = 2
    while data.startswith(b"\xff", at) and not data.startswith((b"\xff\xda", b"\xff\xff"), at):
        at += 2 + int.from_bytes(data[at + 2 : at + 4], "big")
    return data.find(b"\xff\xd9", at) < 0


def prepare_image(rgb: Array, spec: ImageSpec) -> Array:
    """The whole frame, reduced to uint8 [size, size, 3]."""
    return _reduced(rgb, spec.size_px)


def _reduced(rgb: Array, size: int) -> Array:
    # OpenCV halves a frame, or interpolates it, many times faster than it averages by other ratios.
    while min(rgb.shape[:2]) >= 2 * size:
        height, width = rgb.shape[0] // 2, rgb.shape[1] // 2
        rgb = cv2.resize(
            rgb[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA
        )
    meets_every_pixel = size <= min(rgb.shape[:2]) and max(rgb.shape[:2]) < 2 * size
    how = cv2.INTER_LINEAR if meets_every_pixel else cv2.INTER_AREA
    return cv2.resize(rgb, (size, size), interpolation=how)


def is_blank(pixels: Array) -> bool:
    """Whether a frame is one flat colour, as when the strobe fails or the sensor saturates."""
    return bool(np.max(cv2.meanStdDev(pixels)[1]) < MIN_CONTRAST)


def frame_quality(pixels: Array) -> tuple[float, float, float]:
    """Of a prepared frame: its brightness, its detail relative to that, and its saturated share."""
    small = _reduced(pixels, 64)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = cv2.meanStdDev(grey - cv2.GaussianBlur(grey, (0, 0), 3))[1]
    dim = cv2.countNonZero(cv2.inRange(small, (0, 0, 0), (249, 249, 249)))
    brightness = cv2.mean(grey)[0]
    return brightness, float(detail[0, 0]) / max(brightness, 1), 1 - dim / grey.size


def frame_fault(pixels: Array, spec: ImageSpec) -> str:
    """Why a prepared frame shows nothing that the model can use; empty if it does."""
    brightness, detail, saturated = frame_quality(pixels)
    faults = {
        "the frame is too dark": brightness < spec.min_brightness,
        "the frame is blown out": saturated > spec.max_saturated,
        "the frame is blank": is_blank(pixels),
        "the frame is turbid, or out of focus": detail < spec.min_detail,
    }
    return next((fault for fault, found in faults.items() if found), "")


def with_limits(spec: ImageSpec, photos: Sequence[Array]) -> ImageSpec:
    """A frame may be somewhat worse than the worst hundredth of the training photos."""
    low, high = np.percentile([frame_quality(photo) for photo in photos], [1, 99], axis=0).tolist()
    limits = (0.4 * low[0], 0.55 * low[1], max(0.5, high[2] + 0.2))
    return ImageSpec(spec.size_px, spec.encoder, *(round(limit, 4) for limit in limits))
