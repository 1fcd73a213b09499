"""Pictures as files, and within pages."""

from base64 import b64encode
from io import BytesIO
from typing import TYPE_CHECKING

import cv2
import numpy as np

from avf_ros.sensing.records import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def png(figure: "Figure") -> bytes:
    file = BytesIO()
    figure.savefig(file, format="png", dpi=110, bbox_inches="tight")
    return file.getvalue()


def ramp(colour_map: int, steps: int) -> Array:
    """Uint8 RGB [steps, 3] along one of OpenCV's maps."""
    levels = np.linspace(0, 255, steps).astype(np.uint8)[:, None]
    return cv2.applyColorMap(levels, colour_map)[:, 0, ::-1].copy()


def data_url(rgb: Array, suffix: str = ".png") -> str:
    """Of uint8 [height, width, 3], as .png or .jpg."""
    options = (
        [cv2.IMWRITE_JPEG_QUALITY, 80] if suffix == ".jpg" else [cv2.IMWRITE_PNG_COMPRESSION, 3]
    )
    encoded = cv2.imencode(suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1]
    kind = "jpeg" if suffix == ".jpg" else "png"
    return f"data:image/{kind};base64,{b64encode(encoded.data).decode()}"
