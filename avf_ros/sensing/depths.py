"""From a grid's stored numbers to metres below the surface: its layer, fill values and sign."""

import re
from collections.abc import Sequence

import cv2
import numpy as np

from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

DEEPEST_M = 11_000
FILL_STEP_M = 5.0  # a round number is a fill if the ground beside it is typically this far off

_ROUND = (99, 99.9, 99.99, 255, 999, 999.9, 999.99, 1000, 9998, 9999, 9999.9, 9999.99, 10_000)
_FILLS = np.outer((1, -1), _ROUND).ravel().astype(np.float32)
_SEABED_NAMES = (
    "elevation",
    "z|depths?|heights?|elev|bathy(metry)?|topo(graphy)?|sea_?(bed|floor)|terrain",
    "(.*[ _])?(elevation|depth|bathymetry)( .*|_m)?",
)


def choose_layer(names: Sequence[str], chosen: str) -> int:
    """The index of the seabed among bands or layers. `chosen` is a name, or counts from 1."""
    folded = [name.casefold() for name in names]
    listed = ", ".join(name or str(number) for number, name in enumerate(names, start=1))
    if chosen:
        if chosen.casefold() in folded:
            return folded.index(chosen.casefold())
        if chosen.isdecimal() and 1 <= int(chosen) <= len(names):
            return int(chosen) - 1
        raise Refusal(f"it has no layer {chosen!r}; set --layer to one of {listed}")
    for pattern in (*_SEABED_NAMES, ".*"):
        if found := [n for n, name in enumerate(folded) if re.fullmatch(pattern, name)]:
            if len(found) == 1:
                return found[0]
            break
    raise Refusal(f"it is not clear which layer is the seabed; set --layer to one of {listed}")


def blank_fills(heights: Array, metres_per_unit: float = 1.0) -> tuple[float, float]:
    """In place, NaN for whatever stands for "no data". Returns the lowest and highest left."""
    (low, high), limit = _extremes(heights), DEEPEST_M / metres_per_unit
    if not -limit <= low <= high <= limit:
        heights[np.abs(heights) > limit] = np.nan
        low, high = _extremes(heights)
    for fill in _FILLS[(low <= _FILLS) & (high >= _FILLS)]:
        if (filled := heights == fill).any():
            beside = cv2.dilate(filled.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
            steps = np.abs(heights[beside & ~filled] - fill) * metres_per_unit
            # A true contour at this depth has ground close to it on one side or the other.
            if np.count_nonzero(steps <= FILL_STEP_M) <= np.count_nonzero(steps > FILL_STEP_M) / 9:
                heights[filled] = np.nan
                low, high = _extremes(heights)
    return low, high


def _extremes(heights: Array) -> tuple[float, float]:
    return float(np.fmin.reduce(heights, axis=None)), float(np.fmax.reduce(heights, axis=None))


def to_depths(heights: Array, sign: int = 0, metres_per_unit: float = 1.0) -> Array:
    """Float32 `heights`, in place, as metres positive down; NaN where unknown or dry.

    `sign` is -1 for elevations, 1 for depths, and 0 to tell from the values.
    """
    low, high = blank_fills(heights, metres_per_unit)
    if not (low < 0 or high > 0):
        raise Refusal("it holds no depths; check its source")
    sign = sign or (-1 if high <= 0 else 1 if low >= 0 else _sign_with_land(heights))
    if max(sign * low, sign * high) <= 0:
        raise Refusal("none of it is under water; check --depth-sign")
    if sign * metres_per_unit != 1:
        heights *= np.float32(sign * metres_per_unit)
    if min(sign * low, sign * high) <= 0:
        heights[heights <= 0] = np.nan
    return heights


def _sign_with_land(heights: Array) -> int:
    """Elevation grids often hold a coast. Depth grids seldom hold more than a drying reef."""
    below, above = np.count_nonzero(heights < 0), np.count_nonzero(heights > 0)
    if below >= 2 * above:
        return -1
    if above >= 50 * below:
        return 1
    raise Refusal(
        f"{above / (above + below):.0%} of its values are positive, which could be land or "
        "depths; set --depth-sign to elevation or depth"
    )
