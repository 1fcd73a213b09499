import io

import cv2
import numpy as np
import pytest
from PIL import Image

from avf_ros.sensing.images import ImageSpec, decode_photo, is_blank, prepare_image
from avf_ros.sensing.refusal import Refusal

SCENE = cv2.resize(
    np.random.default_rng(0).integers(256, size=(24, 32, 3), dtype=np.uint8), (1361, 1023)
)


def test_a_frame_is_reduced_to_its_area_average():
    exact = cv2.resize(SCENE, (224, 224), interpolation=cv2.INTER_AREA)
    assert np.abs(prepare_image(SCENE, ImageSpec(224, "")) - exact.astype(int)).mean() < 3


def test_alpha_and_16_bits_decode_to_the_same_rgb():
    bgra = cv2.cvtColor(SCENE, cv2.COLOR_RGB2BGRA).astype(np.uint16) * 257
    np.testing.assert_array_equal(decode_photo(cv2.imencode(".png", bgra)[1]), SCENE)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_an_exif_rotation_is_undone(kind):
    if kind == "PNG" and cv2.__version__.startswith("4.5."):
        pytest.skip("OpenCV 4.5 does not read a PNG's EXIF")
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(SCENE)).save(file, kind, exif=exif)
    assert (
        np.abs(decode_photo(np.frombuffer(file.getvalue(), np.uint8)) - SCENE.astype(int)).mean()
        < 3
    )


def test_a_frame_from_sirius_loses_only_its_alpha(data):
    expected = np.asarray(Image.open(path := data / "sirius_frame.png"))[..., :3]
    np.testing.assert_array_equal(decode_photo(np.fromfile(path, np.uint8)), expected)


@pytest.mark.parametrize("share", [0, 0.001, 0.6])
def test_a_cut_jpeg_is_refused(share):
    encoded = cv2.imencode(".jpg", SCENE)[1]
    with pytest.raises(Refusal, match="not a whole photograph"):
        decode_photo(encoded[: int(share * len(encoded))])


def test_only_a_flat_frame_is_blank():
    assert is_blank(np.full((32, 32, 3), (0, 40, 255), np.uint8))
    assert not is_blank(SCENE // 20)
