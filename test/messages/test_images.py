import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf_ros.files.message_types import make
from avf_ros.messages.images import decode_compressed_image, decode_image, encode_compressed_image
from avf_ros.sensing.images import is_blank
from avf_ros.sensing.refusal import Refusal
from test.helpers import image_message
from test.vehicles import BAYER, COLOUR_ENCODINGS, raw_frame, sensor_pixels

RGB = np.full((12, 16, 3), (200, 100, 30), np.uint8)


@pytest.mark.parametrize("encoding", COLOUR_ENCODINGS)
@given(
    colour=st.tuples(st.integers(20, 255), st.integers(0, 255), st.integers(20, 255)),
    size=st.tuples(st.integers(4, 20), st.integers(4, 20)),
    padding=st.integers(0, 7),
    big_endian=st.booleans(),
)
def test_each_encoding_gives_the_same_colours(encoding, colour, size, padding, big_endian):
    rgb = np.full((2 * size[0], 2 * size[1], 3), colour, np.uint8)
    frame = decode_image(raw_frame(rgb, encoding, 42, padding, big_endian), bits=16)
    np.testing.assert_allclose(frame.rgb.astype(int), rgb, atol=2 * ("y" in encoding[:2]))
    assert (frame.stamp_ns, frame.frame_id) == (42, "camera")


@pytest.mark.parametrize("pattern", BAYER)
@pytest.mark.parametrize("side", [60, 900])
def test_a_mosaic_of_any_size_keeps_its_colours_in_place(pattern, side):
    corners = np.random.default_rng(0).integers(256, size=(3, 3, 3), dtype=np.uint8)
    rgb = cv2.resize(corners, (side + 1, side))
    error = decode_image(raw_frame(rgb, f"bayer_{pattern}8")).rgb - rgb.astype(int)
    assert np.abs(error).mean() < 0.6


@pytest.mark.parametrize("encoding", ["mono8", "mono16", "rgb16", "bgra16"])
@pytest.mark.parametrize("big_endian", [False, True])
def test_every_pixel_keeps_its_place(encoding, big_endian):
    rgb = np.random.default_rng(0).integers(99, 256, (9, 11, 1), np.uint8).repeat(3, 2)
    np.testing.assert_array_equal(decode_image(raw_frame(rgb, encoding, 1, 3, big_endian)).rgb, rgb)


@pytest.mark.parametrize(("bits", "told"), [(12, 0), (10, 10), (14, 14)])
def test_fewer_bits_in_sixteen_keep_their_brightness(bits, told):
    values = (RGB / 255 * (2**bits - 1)).round().astype(">u2")
    rows = values.reshape(12, -1).view(np.uint8)
    message = image_message(rows, "rgb16", width=16, is_bigendian=1)
    np.testing.assert_array_equal(decode_image(message, told).rgb, RGB)


def test_the_noise_of_a_dark_frame_is_not_brightened():
    noise = np.random.default_rng(0).integers(0, 500, (40, 40), np.uint16)
    assert is_blank(decode_image(image_message(noise.view(np.uint8), "mono16", width=40)).rgb)


@given(
    encoding=st.sampled_from([*COLOUR_ENCODINGS, "32FC1", ""]),
    sizes=st.tuples(*[st.sampled_from([0, 7, 8, 9, 12, 16, 48, 64, 2**31])] * 3),
)
def test_any_header_gives_a_whole_frame_or_a_refusal(encoding, sizes):
    header = dict(zip(("height", "width", "step"), sizes, strict=True))
    try:
        frame = decode_image(image_message(RGB, encoding, **header))
    except Refusal as refusal:
        assert encoding in str(refusal)
    else:
        assert frame.rgb.shape == (*sizes[:2], 3) and sizes[0] * sizes[2] == RGB.size


def compressed(form, pixels, suffix=".png"):
    message = encode_compressed_image(make, cv2.imencode(suffix, pixels)[1].tobytes())
    message.format = form
    return message


@pytest.mark.parametrize(
    ("form", "stored", "suffix"),
    [
        *((form, "bgr8", ".jpg") for form in ("", "jpg", "JPEG", "rgb8; jpeg compressed bgr8")),
        ("yuv422; jpeg compressed bgr8", "bgr8", ".jpg"),
        ("rgb8; jpeg compressed rgb8", "rgb8", ".jpg"),
        ("rgb16; png compressed bgr16", "bgr16", ".png"),
        ("png", "bgra8", ".png"),
        ("bgr8; tiff compressed ", "bgr8", ".tiff"),
        ("bayer_rggb8; jpeg compressed bgr8", "bgr8", ".jpg"),
        *((f"bayer_{tile}8; png compressed ", f"bayer_{tile}8", ".png") for tile in BAYER),
        ("bayer_grbg16; png compressed ", "bayer_grbg16", ".png"),
    ],
)
def test_each_compressed_format_gives_the_same_colours(form, stored, suffix):
    frame = decode_compressed_image(compressed(form, sensor_pixels(RGB, stored), suffix))
    np.testing.assert_allclose(frame.rgb.astype(int), RGB, atol=2)


@pytest.mark.parametrize(
    ("form", "cause"), [("16UC1; compressedDepth png", "range image"), ("h264", "video")]
)
def test_what_is_no_photograph_is_refused(form, cause):
    with pytest.raises(Refusal, match=cause):
        decode_compressed_image(compressed(form, RGB))
