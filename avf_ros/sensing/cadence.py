"""What a stream's stamps show of its rate and of lost messages."""

from collections.abc import Sequence

import numpy as np

LONGEST_LOSS = 30  # periods; a longer silence is a pause


def missing_messages(stamps_ns: Sequence[int]) -> int:
    """The empty beats of a steady stream. An irregular one, such as a triggered camera, has 0."""
    intervals = np.diff(stamps_ns)
    if len(intervals := intervals[intervals > 0]) < 10:
        return 0
    single = intervals[intervals < 1.5 * np.percentile(intervals, 10)]
    beats = intervals / np.median(single)
    beats = beats[beats < LONGEST_LOSS]
    steady = np.mean(np.abs(beats - beats.round()) < 0.15) >= 0.9
    return int(np.maximum(beats.round() - 1, 0).sum()) if steady else 0
