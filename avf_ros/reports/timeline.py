"""A dive against time: its classes, the sensors that answered, and how long answers took."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from avf_ros.reports.pictures import data_url
from avf_ros.sensing.colours import class_colours
from avf_ros.sensing.records import NS_PER_S, Array, Observation

MAX_COLUMNS = 720
GOOD, BAD, SILENT = (200, 214, 226), (40, 40, 40), (255, 255, 255)


class Timeline(NamedTuple):
    strips: dict[str, str]
    """A picture for each row."""
    ticks: list[str]
    latency: str
    """An SVG path of bars, in a box of 1 by 1."""
    longest_s: float


def timeline(
    answers: Sequence[Observation], answered_ns: Sequence[int], sensors: Sequence[str]
) -> Timeline:
    """`answered_ns` is when each answer was complete."""
    stamps = np.array([answer.stamp_ns for answer in answers])
    times = np.array(answered_ns)
    span_s = max(float(np.ptp(times)) / NS_PER_S, 1e-3)
    period_s = max(float(np.median(np.abs(np.diff(times, append=times[-1])))) / NS_PER_S, 1e-3)
    count = int(np.clip(span_s / period_s / 1.2, 1, MAX_COLUMNS))
    columns = np.minimum((times - times.min()) / NS_PER_S / span_s * count, count - 1).astype(int)
    totals = np.bincount(columns, minlength=count)

    def strip(colours: Array) -> str:
        return data_url(np.where(totals[:, None] > 0, colours, SILENT).astype(np.uint8)[None])

    def shares(good: Sequence[bool]) -> str:
        share = (np.bincount(columns, good, count) / totals.clip(1))[:, None]
        return strip(share * GOOD + (1 - share) * BAD)

    votes = np.zeros((count, len(answers[0].classes)))
    np.add.at(votes, (columns, [answer.probabilities.argmax() for answer in answers]), 1)
    strips = {
        "class": strip(class_colours(votes.shape[1])[votes.argmax(1)]),
        "trusted": shares([not answer.unknown for answer in answers]),
        **{sensor: shares([sensor in answer.sensors for answer in answers]) for sensor in sensors},
        "position": shares([answer.position is not None for answer in answers]),
    }
    unit, per = ("h", 3600) if span_s > 7200 else ("min", 60) if span_s > 240 else ("s", 1)
    ticks = [f"{span_s / per * n / 4:.3g} {unit}" for n in range(5)]
    np.maximum.at(waits_s := np.zeros(count), columns, (times - stamps) / NS_PER_S)
    heights = (waits_s / max(waits_s.max(), 1e-3)).tolist()
    bars = "".join(f"M{n / count:.4f} 1v{-h:.3f}h{1 / count:.4f}V1" for n, h in enumerate(heights))
    return Timeline(strips, ticks, bars, float(waits_s.max()))
