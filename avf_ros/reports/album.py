"""The frames that a report shows. However long the dive, they fit in a few megabytes."""

from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np

from avf_ros.reports.pictures import data_url, ramp
from avf_ros.sensing.records import NO_COMPONENT, Observation

SIDE_PX, SOUND_SIDE_PX = 160, 64
MAX_BYTES, MAX_FRAMES = 9_000_000, 3000
EXAMPLES, TO_LABEL = 4, 18
RUN = 8  # of answers in a row, which are nearly copies, one at most is picked
_SHADES = ramp(cv2.COLORMAP_MAGMA, 256)


class Shot(NamedTuple):
    number: int
    """Of its answer."""
    frame: str
    sound: str
    """Each a data URL, or empty."""


class Picks:
    """The answers with the highest scores."""

    def __init__(self, most: int = EXAMPLES) -> None:
        self._most = most
        self._best: dict[int, tuple[float, Shot]] = {}

    def _rival(self, number: int) -> int:
        """The run whose pick this answer would replace."""
        if (run := number // RUN) in self._best or len(self._best) < self._most:
            return run
        return min(self._best, key=self._best.__getitem__)

    def wants(self, number: int, score: float) -> bool:
        return score > self._best.get(self._rival(number), (-np.inf,))[0]

    def add(self, shot: Shot, score: float) -> None:
        self._best.pop(self._rival(shot.number), None)
        self._best[shot.number // RUN] = (score, shot)

    @property
    def shots(self) -> list[Shot]:
        return [shot for _, shot in sorted(self._best.values(), reverse=True)]


class Album:
    def __init__(self) -> None:
        self.along_track: list[Shot] = []
        self.stride = 1
        """One answer in this many is in `along_track`."""
        self.by_class: dict[str, Picks] = defaultdict(Picks)
        self.by_cluster: dict[int, Picks] = defaultdict(Picks)
        self.to_label = Picks(TO_LABEL)
        self._bytes = 0
        self._random = np.random.default_rng(0)

    def add(self, number: int, answer: Observation) -> None:
        """Examples are a fair draw. Worth labelling is what is novel, or between two classes."""
        if answer.pixels is None and answer.spectrogram is None:
            return
        draw, second, best = (
            self._random.random(),
            *sorted([0, *answer.probabilities.tolist()])[-2:],
        )
        offers = [] if answer.unknown else [(self.by_class[answer.label], draw)]
        if answer.component != NO_COMPONENT:
            offers.append((self.by_cluster[answer.component], draw))
        if ("audio" if answer.pixels is None else "image") in answer.sensors:
            offers.append((self.to_label, max(answer.novelty, 1 - best + second)))
        offers = [(picks, score) for picks, score in offers if picks.wants(number, score)]
        on_track = answer.position and number % self.stride == 0
        if offers or on_track:
            shot = _shot(number, answer)
            for picks, score in offers:
                picks.add(shot, score)
            if on_track:
                self._keep(shot)

    def _keep(self, shot: Shot) -> None:
        self.along_track.append(shot)
        self._bytes += len(shot.frame) + len(shot.sound)
        if self._bytes > MAX_BYTES or len(self.along_track) > MAX_FRAMES:
            self.stride *= 2
            self.along_track = [kept for kept in self.along_track if kept.number % self.stride == 0]
            self._bytes = sum(len(kept.frame) + len(kept.sound) for kept in self.along_track)


def _shot(number: int, answer: Observation) -> Shot:
    frame = sound = ""
    if (pixels := answer.pixels) is not None:
        side = min(SIDE_PX, len(pixels))
        frame = data_url(cv2.resize(pixels, (side, side)), ".jpg")
    if (levels := answer.spectrogram) is not None:
        small = cv2.resize(levels[::-1], (SOUND_SIDE_PX, SOUND_SIDE_PX))
        shades = (small - small.max() + 50).clip(0) * (255 / 50)  # the top 50 dB
        sound = data_url(_SHADES.take(shades.astype(np.uint8), axis=0), ".jpg")
    return Shot(number, frame, sound)
