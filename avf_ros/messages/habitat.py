"""avf_ros/HabitatClassification and HabitatLegend."""

from collections.abc import Sequence
from math import nan

import numpy as np

from avf_ros.messages.headers import Make, Message, encode_header, frame_id, stamp_ns
from avf_ros.messages.poses import encode_point
from avf_ros.sensing.records import Observation, Position

HABITAT_CLASSIFICATION = "avf_ros/msg/HabitatClassification"
HABITAT_LEGEND = "avf_ros/msg/HabitatLegend"


def encode_observation(make: Make, observation: Observation) -> Message:
    position = observation.position or Position(observation.stamp_ns, "", nan, nan, nan)
    return make(
        HABITAT_CLASSIFICATION,
        header=encode_header(make, observation.stamp_ns, observation.frame_id),
        position_frame_id=position.frame_id,
        position=encode_point(make, position.x_m, position.y_m, position.z_m),
        label=observation.label,
        classes=list(observation.classes),
        probabilities=observation.probabilities,
        sensors=list(observation.sensors),
        unknown=bool(observation.unknown),
        component=observation.component,
        novelty=observation.novelty,
        direct_probabilities=np.array(observation.direct, np.float32),
        kinds=np.array(observation.kinds, np.float32),
        likeness=np.array(observation.likeness, np.float32),
    )


def decode_observation(message: Message) -> Observation:
    point = message.position
    position = Position(stamp_ns(message), message.position_frame_id, point.x, point.y, point.z)
    return Observation(
        stamp_ns(message),
        frame_id(message),
        position if np.isfinite(point.x) else None,
        tuple(message.classes),
        np.array(message.probabilities, np.float32),
        tuple(message.sensors),
        bool(message.unknown),
        int(message.component),
        novelty=float(message.novelty),
        direct=tuple(message.direct_probabilities.tolist()),
        kinds=tuple(message.kinds.tolist()),
        likeness=tuple(message.likeness.tolist()),
    )


def encode_legend(make: Make, classes: Sequence[str]) -> Message:
    return make(HABITAT_LEGEND, classes=list(classes))
