"""Pictures as files, and within pages."""

from base64 import b64encode
from io import BytesIO
from typing import TYPE_CHECKING

import cv2

from avf_ros.sensing.records import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def png(figure: "Figure") -> bytes:
    file = BytesIO()
    figure.savefig(file, format="png", dpi=110, bbox_inches="tight")
    return file.getvalue()


def data_url(rgb: Array, suffix: str = ".png") -> str:
    """Of uint8 [height, width, 3], as .png or .jpg."""
    options = (
        [cv2.IMWRITE_JPEG_QUALITY, 80] if suffix == ".jpg" else [cv2.IMWRITE_PNG_COMPRESSION, 3]
    )
    encoded = cv2.imencode(suffix, rgb[..., ::-1], options)[1]
    kind = "jpeg" if suffix == ".jpg" else "png"
    return f"data:image/{kind};base64,{b64encode(encoded.data).decode()}"
