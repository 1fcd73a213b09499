"""The classifier's settings. The node offers them as parameters."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Pairing:
    """How far apart in time the inputs of one answer may be."""

    max_wait_s: float = field(
        default=1.5,
        metadata={"help": "How long a frame waits for the pose and sound that go with it"},
    )
    max_pose_gap_s: float = field(
        default=3.0, metadata={"help": "The longest gap between poses that is interpolated"}
    )
    max_sound_age_s: float = field(
        default=1.0, metadata={"help": "How overdue a sound window may be and still be used"}
    )
    period_s: float = field(
        default=1.0, metadata={"help": "The time between answers while there is no camera"}
    )
