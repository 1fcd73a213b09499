"""What the sensors deliver and what the classifier answers. Stamps are integer nanoseconds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from avf_ros.sensing.grid import Grid

Array = NDArray[Any]
Quaternion = tuple[float, float, float, float]

Progress = Callable[[str, int, int], None]
"""Told the name of a long task, the steps done and the steps in all."""

SENSORS = ("image", "audio", "bathymetry")
NS_PER_S = 1_000_000_000
NO_COMPONENT = -1
FARTHEST_M = 1e8  # no coordinate on Earth is larger


def no_progress(task: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def in_sensor_order(sensors: Iterable[str]) -> tuple[str, ...]:
    present = set(sensors)
    return tuple(sensor for sensor in SENSORS if sensor in present)


@dataclass(frozen=True, eq=False)
class Frame:
    """A camera frame; `rgb` is uint8 [height, width, 3]."""

    stamp_ns: int
    frame_id: str
    rgb: Array
    is_dated: bool = True
    """False if its stamp is not the time that it was taken."""


@dataclass(frozen=True, eq=False)
class Sound:
    """One channel of float32 samples with full scale at 1, stamped at its first sample."""

    stamp_ns: int
    rate_hz: int
    samples: Array

    @property
    def duration_ns(self) -> int:
        return len(self.samples) * NS_PER_S // self.rate_hz


@dataclass(frozen=True)
class Position:
    """Metres east, north and up in the frame `frame_id`."""

    stamp_ns: int
    frame_id: str
    x_m: float
    y_m: float
    z_m: float


@dataclass(frozen=True)
class Pose(Position):
    """Of the frame `child_id`. A position of NaN says that there was none at the stamp."""

    child_id: str = ""
    rotation: Quaternion | None = None


@dataclass(frozen=True)
class Fix:
    """A position in WGS 84 degrees; NaN for no fix."""

    stamp_ns: int
    latitude: float
    longitude: float
    altitude_m: float


@dataclass(frozen=True)
class Transforms:
    poses: tuple[Pose, ...]
    static: bool


@dataclass(frozen=True, eq=False)
class Soundings:
    """One ping or cloud: `points` is float64 [n, 3] in the frame `frame_id`, and may hold NaN."""

    stamp_ns: int
    frame_id: str
    points: Array


Record: TypeAlias = "Frame | Sound | Pose | Fix | Transforms | Soundings | Grid"


@dataclass(frozen=True, eq=False)
class Observation:
    """One habitat answer. It always holds the best guess; `unknown` says not to trust it."""

    stamp_ns: int
    frame_id: str
    position: Position | None
    classes: tuple[str, ...]
    probabilities: Array
    sensors: tuple[str, ...]
    unknown: bool
    component: int = NO_COMPONENT
    """The MixRBM's most responsible component: a cluster that needs no label."""
    set_aside: tuple[tuple[str, str], ...] = ()
    """Each input that this answer went without, and why."""
    novelty: float = 0.0
    """Over 1 is unlike the training data, and flags the answer."""
    direct: tuple[float, ...] = ()
    """The class probabilities without the terrain, which the map must not count twice."""
    kinds: tuple[float, ...] = ()
    """The probability of each kind of seabed, from the frame alone."""
    likeness: tuple[float, ...] = ()
    """Of the frame to each kind: the vector of a query by this view."""
    pixels: Array | None = None
    spectrogram: Array | None = None
    """What the model was shown, for a report. No message carries them."""

    @property
    def label(self) -> str:
        return self.classes[int(np.argmax(self.probabilities))]
