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


class Census:
    """What a grid's values show of its fills and its sign. It may be given a part at a time."""

    def __init__(self, metres_per_unit: float = 1.0) -> None:
        self._unit_m = metres_per_unit
        self._impossible = False
        self._below = self._above = self._zeros = 0
        self._round: dict[np.float32, Array] = {}
        """For each round number: its cells, and their neighbours close to it and far from it."""

    def add(self, heights: Array) -> None:
        """It may blank some of these float32 values."""
        (low, high), limit = _extremes(heights), DEEPEST_M / self._unit_m
        if low < -limit or high > limit:
            self._impossible = True
            heights[np.abs(heights) > limit] = np.nan
            low, high = _extremes(heights)
        self._below += int(np.count_nonzero(heights < 0)) if low < 0 else 0
        self._above += int(np.count_nonzero(heights > 0)) if high > 0 else 0
        self._zeros += low <= 0 <= high
        for fill in _FILLS[(low <= _FILLS) & (high >= _FILLS)]:
            if (filled := heights == fill).any():
                beside = cv2.dilate(filled.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
                steps = np.abs(heights[beside & ~filled] - fill) * self._unit_m
                counts = [filled.sum(), np.sum(steps <= FILL_STEP_M), np.sum(steps > FILL_STEP_M)]
                self._round[fill] = self._round.get(fill, 0) + np.array(counts)

    @property
    def _fills(self) -> dict[np.float32, int]:
        # A true contour at this depth has ground close to it on one side or the other.
        return {fill: n for fill, (n, close, far) in self._round.items() if close <= far / 9}

    def blank(self, heights: Array) -> None:
        """In place, NaN for whatever stands for "no data"."""
        if self._impossible:
            heights[np.abs(heights) > DEEPEST_M / self._unit_m] = np.nan
        for fill in self._fills:
            heights[heights == fill] = np.nan

    def sign(self, stated: int) -> int:
        """-1 for elevations and 1 for depths. With `stated` at 0, the values tell."""
        below = self._below - sum(count for fill, count in self._fills.items() if fill < 0)
        above = self._above - sum(count for fill, count in self._fills.items() if fill > 0)
        if not (below or above):
            raise Refusal("it holds no depths; check its source")
        if not (above if (sign := stated or _sign_with_land(below, above)) > 0 else below):
            raise Refusal("none of it is under water; check --depth-sign")
        return sign

    def to_depths(self, heights: Array, sign: int) -> Array:
        """In place, as metres positive down; NaN where unknown or dry."""
        self.blank(heights)
        if sign * self._unit_m != 1:
            heights *= np.float32(sign * self._unit_m)
        if self._zeros or (self._below if sign > 0 else self._above):
            heights[heights <= 0] = np.nan
        return heights


def _extremes(heights: Array) -> tuple[float, float]:
    return float(np.fmin.reduce(heights, axis=None)), float(np.fmax.reduce(heights, axis=None))


def _sign_with_land(below: int, above: int) -> int:
    """Elevation grids often hold a coast. Depth grids seldom hold more than a drying reef."""
    if below >= 2 * above:
        return -1
    if above >= 50 * below:
        return 1
    raise Refusal(
        f"{above / (above + below):.0%} of its values are positive, which could be land or "
        "depths; set --depth-sign to elevation or depth"
    )
