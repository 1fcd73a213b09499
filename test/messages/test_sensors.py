import numpy as np
import pytest

from avf_ros.files.bags import make
from avf_ros.messages.images import decode_image
from avf_ros.messages.poses import decode_odometry, encode_odometry
from avf_ros.messages.sounds import decode_hydrophone, encode_hydrophone
from avf_ros.sensing.records import Position, Sound
from avf_ros.sensing.refusal import Refusal
from test.helpers import image_message

RGB = np.full((12, 16, 3), (200, 100, 30), np.uint8)


def mosaic(pattern):
    tile = np.array([RGB[0, 0, "rgb".index(colour)] for colour in pattern]).reshape(2, 2)
    return np.tile(tile, (6, 8))


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("rgb8", RGB),
        ("bgr8", RGB[..., ::-1]),
        ("rgba8", RGB[..., [0, 1, 2, 0]]),
        ("bgra8", RGB[..., [2, 1, 0, 0]]),
        *((f"bayer_{pattern}8", mosaic(pattern)) for pattern in ("rggb", "bggr", "gbrg", "grbg")),
    ],
)
def test_each_encoding_gives_the_same_colours(encoding, pixels, padding):
    frame = decode_image(image_message(pixels, encoding, 42, padding))
    np.testing.assert_array_equal(frame.rgb, RGB)
    assert (frame.stamp_ns, frame.frame_id) == (42, "camera")


@pytest.mark.parametrize(
    "change", [{"height": 13}, {"width": 17}, {"width": 0}, {"step": 0}, {"encoding": "32FC1"}]
)
def test_a_malformed_image_is_refused(change):
    with pytest.raises(Refusal):
        decode_image(image_message(RGB, **change))


def test_the_first_of_several_channels_is_heard():
    message = encode_hydrophone(make, Sound(7, 48_000, np.arange(6, dtype=np.float32)))
    message.channels = 2
    assert decode_hydrophone(message).samples.tolist() == [0, 2, 4]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("channels", 0),
        ("channels", 4),
        ("sample_rate_hz", 0),
        ("samples", [np.nan]),
        ("samples", []),
    ],
)
def test_malformed_sound_is_refused(name, value):
    message = encode_hydrophone(make, Sound(7, 48_000, np.zeros(6, np.float32)))
    setattr(message, name, value)
    with pytest.raises(Refusal):
        decode_hydrophone(message)


def test_north_east_down_becomes_east_north_up():
    message = encode_odometry(make, Position(3, "world_ned", 10, 20, 5))
    assert decode_odometry(message) == Position(3, "world", 20, 10, -5)


def test_a_position_that_is_not_finite_is_refused():
    with pytest.raises(Refusal):
        decode_odometry(encode_odometry(make, Position(3, "map", np.nan, 20, 5)))
