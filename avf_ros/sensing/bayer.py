"""Colour from a Bayer mosaic."""

import cv2
import numpy as np

from avf_ros.sensing.records import Array

# OpenCV names a pattern by its second row.
PATTERNS = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
LARGE_SIDE_PX = 800  # reducing a frame this large hides the blur of linear interpolation


def _mirrored(quarter: list[list[float]]) -> Array:
    return np.pad(np.array(quarter, np.float32) / 8, (0, 2), "reflect")


# Malvar, He and Cutler's filters, by where the wanted colour's samples lie around a pixel.
_AROUND = _mirrored([[0, 0, -1], [0, 0, 2], [-1, 2, 4]])
_BESIDE = _mirrored([[0, 0, 0.5], [0, -1, 0], [-1, 4, 5]])
_DIAGONAL = _mirrored([[0, 0, -1.5], [0, 2, 0], [-1.5, 0, 6]])
FILTERS = (_AROUND, _BESIDE, _BESIDE.T, _DIAGONAL)


def demosaic(mosaic: Array, pattern: str) -> Array:
    """Uint8 RGB. A small frame keeps its sharpness, as models tell habitats apart by texture."""
    if min(mosaic.shape) >= LARGE_SIDE_PX:
        return cv2.cvtColor(mosaic, PATTERNS[pattern])
    around, beside, above, diagonal = (cv2.filter2D(mosaic, -1, kernel) for kernel in FILTERS)
    rgb = np.empty((*mosaic.shape, 3), np.uint8)
    for site, own in enumerate(pattern):
        pixels = np.s_[site // 2 :: 2, site % 2 :: 2]
        for channel, colour in enumerate("rgb"):
            source = (mosaic, beside, above, diagonal)[site ^ pattern.index(colour)]
            if colour == "g":
                source = mosaic if own == "g" else around
            rgb[(*pixels, channel)] = source[pixels]
    return rgb
