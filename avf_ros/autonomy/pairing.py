"""The settings for pairing by stamp. The nodes offer them as parameters."""

from dataclasses import dataclass

from avf_ros.sensing.conventions import setting


@dataclass(frozen=True)
class Pairing:
    """How far apart in time the inputs of one answer may be."""

    max_wait_s: float = setting(
        1.5, "How long a frame waits for the pose and sound that go with it"
    )
    max_pose_gap_s: float = setting(3.0, "The longest gap between poses that is interpolated")
    max_sound_age_s: float = setting(1.0, "How overdue a sound window may be and still be used")
    period_s: float = setting(1.0, "The time between answers while there is no camera")
