"""A simulated vehicle on real topics, with every fault that the soak and the tests inject."""

from dataclasses import replace
from math import cos, nan, sin
from typing import Any

import cv2
import numpy as np

from avf_ros.messages.headers import encode_header
from avf_ros.messages.images import COMPRESSED_IMAGE, IMAGE, encode_compressed_image
from avf_ros.messages.poses import encode_odometry
from avf_ros.messages.sounds import HYDROPHONE_SAMPLES, encode_hydrophone
from avf_ros.nodes.interfaces import make, ros_type
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import NS_PER_S, Position, Sound
from avf_ros.simulation.photos import paint_photo
from avf_ros.simulation.seabed import CLASSES
from avf_ros.simulation.sounds import RATE_HZ, make_sound

SILENCES = ("no image", "no audio", "no pose")
STAMP_FAULTS = ("zero stamps", "frozen camera", "frozen pose", "out of order", "audio clock")
POSE_FAULTS = ("jump", "NaN pose", "off the map")
MALFORMED = ("cut frame", "empty frame", "absurd frame", "NaN sound")
FAULTS = (*SILENCES, *STAMP_FAULTS, *POSE_FAULTS, *MALFORMED, "flood")
JUMP_M = 300


class Vehicle:
    """It weaves over the middle of a map at about 1.5 m/s. Each `step` is a frame's period."""

    def __init__(
        self, node: Any, depth: Grid, start_ns: int, period_s: float = 0.5, jpeg: bool = False
    ) -> None:
        self.faults: set[str] = set()
        self.now_ns, self.period_ns = start_ns, round(period_s * NS_PER_S)
        self._depth, self._start_ns, self._jpeg, self._steps = depth, start_ns, jpeg, 0
        self._last_ns = {"camera": start_ns, "pose": start_ns}
        rng, habitats = np.random.default_rng(0), range(len(CLASSES))
        self._photos = [paint_photo(rng, habitat) for habitat in habitats]
        self._sounds = [make_sound(rng, habitat, 1) for habitat in habitats]
        types = {
            "image": COMPRESSED_IMAGE if jpeg else IMAGE,
            "audio": HYDROPHONE_SAMPLES,
            "pose": "nav_msgs/msg/Odometry",
        }
        self.publishers = {n: node.create_publisher(ros_type(t), n, 100) for n, t in types.items()}

    def position(self, stamp_ns: int) -> Position:
        depth, seconds = self._depth, (stamp_ns - self._start_ns) / NS_PER_S
        x_m = (depth.x_min_m + depth.x_max_m) / 2 + 450 * sin(seconds / 300)
        y_m = (depth.y_min_m + depth.y_max_m) / 2 + 400 * cos(seconds / 377)
        return Position(stamp_ns, "map", x_m, y_m, -8.0)

    def _stamp(self, source: str) -> int:
        if f"frozen {source}" not in self.faults:
            self._last_ns[source] = self.now_ns
        late_ns = 2 * self.period_ns * (self._steps % 3 == 0 and "out of order" in self.faults)
        return 0 if "zero stamps" in self.faults else self._last_ns[source] - late_ns

    def step(self) -> int:
        """Returns the frame's stamp."""
        faults, habitat = set(self.faults), self._steps // 200 % len(CLASSES)
        self.now_ns, self._steps = self.now_ns + self.period_ns, self._steps + 1
        at = self.position(self._stamp("pose") or self.now_ns)
        shift_m = JUMP_M * ("jump" in faults) + 50_000 * ("off the map" in faults)
        x_m = nan if "NaN pose" in faults else at.x_m + shift_m
        pose = encode_odometry(make, replace(at, stamp_ns=self._stamp("pose"), x_m=x_m))
        count = self.period_ns * RATE_HZ // NS_PER_S
        samples = self._sounds[habitat][(np.arange(count) + count * self._steps) % RATE_HZ]
        sound_ns = self.now_ns - self.period_ns - 3600 * NS_PER_S * ("audio clock" in faults)
        sound = Sound(sound_ns * ("zero stamps" not in faults), RATE_HZ, samples)
        if "NaN sound" in faults:
            samples[0] = nan
        frame = self._frame(self._photos[habitat], stamp_ns := self._stamp("camera"), faults)
        messages = {"pose": pose, "audio": encode_hydrophone(make, sound), "image": frame}
        for name, message in messages.items():
            for _ in range((f"no {name}" not in faults) * (40 if "flood" in faults else 1)):
                self.publishers[name].publish(message)
        return stamp_ns

    def _frame(self, rgb: Any, stamp_ns: int, faults: set[str]) -> Any:
        data = cv2.imencode(".jpg", rgb[..., ::-1])[1].ravel() if self._jpeg else rgb.ravel()
        data = data[: 0 if "empty frame" in faults else len(data) // (1 + ("cut frame" in faults))]
        side = 65_000 if "absurd frame" in faults else len(rgb) * ("empty frame" not in faults)
        if self._jpeg:
            sizes = (b"\x08" + 2 * length.to_bytes(2, "big") for length in (len(rgb), side))
            return encode_compressed_image(
                make, data.tobytes().replace(*sizes, 1), stamp_ns, "camera"
            )
        size = {"height": side, "width": side, "step": 3 * side}
        header = encode_header(make, stamp_ns, "camera")
        return make(IMAGE, header=header, encoding="rgb8", data=data, **size)
