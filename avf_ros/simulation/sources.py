"""Where a simulation's photos and sounds come from: generators, or a table of real ones."""

import logging
from collections import defaultdict
from difflib import SequenceMatcher
from itertools import cycle, product
from pathlib import Path

import cv2
import numpy as np
import soxr

from avf_ros.files.photos import read_photo
from avf_ros.files.sounds import read_sound
from avf_ros.files.survey_table import read_survey_table
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal
from avf_ros.simulation.photos import paint_photo
from avf_ros.simulation.seabed import CLASSES
from avf_ros.simulation.sounds import RATE_HZ, make_sound

_ALL = slice(None)
_log = logging.getLogger(__name__)


class _Pool:
    """A table's files for each simulated class. Those held out are never drawn for training."""

    def __init__(self, rng: np.random.Generator, table_path: Path, column: str) -> None:
        groups: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
        group_of: dict[Path, str] = {}
        for row in read_survey_table(table_path).rows:
            if row.label and (path := getattr(row, column)) and path not in group_of:
                group_of[path] = row.group or str(path)
                groups[row.label][group_of[path]].append(path)
        usable = sorted(label for label in groups if len(groups[label]) >= 2)
        if not usable:
            raise Refusal(
                f"{table_path}: no label has {column} files from two groups; "
                "add some, so that training and test can be kept apart"
            )
        stand_ins = _stand_ins(usable)
        for habitat, label in zip(CLASSES, stand_ins, strict=True):
            _log.info("Semi-synthetic: %s files of %r stand for %s", column, label, habitat)
        splits = {}
        for label in usable:
            members = list(groups[label].values())
            members = [members[index] for index in rng.permutation(len(members))]
            cut = max(1, len(members) // 3)
            splits[label] = (
                [path for group in members[cut:] for path in group],
                [path for group in members[:cut] for path in group],
            )
        self._files = [splits[label] for label in stand_ins]

    def draw(self, rng: np.random.Generator, habitat: int, held_out: bool, share: slice) -> Path:
        files = self._files[habitat][held_out]
        files = files[share] or files
        return files[rng.integers(len(files))]


def _stand_ins(labels: list[str]) -> list[str]:
    """A label for each simulated class: the most alike names first, reused only if too few."""
    chosen: dict[str, str] = {}
    pairs = product(CLASSES, labels)
    for habitat, label in sorted(pairs, key=lambda pair: -SequenceMatcher(None, *pair).ratio()):
        if habitat not in chosen and label not in chosen.values():
            chosen[habitat] = label
    spare = cycle(labels)
    return [chosen.get(habitat) or next(spare) for habitat in CLASSES]


class Sources:
    """Of real files, `share` picks a part, so that two groups of a survey need not share one."""

    def __init__(
        self, rng: np.random.Generator, photos: Path | None = None, sounds: Path | None = None
    ) -> None:
        self._rng = rng
        self._photos = photos and _Pool(rng, photos, "image")
        self._sounds = sounds and _Pool(rng, sounds, "audio")

    def jpeg(self, habitat: int, held_out: bool, share: slice = _ALL) -> bytes:
        if self._photos:
            rgb = read_photo(self._photos.draw(self._rng, habitat, held_out, share))
        else:
            rgb = paint_photo(self._rng, habitat)
        return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()

    def samples(self, habitat: int, held_out: bool, length_s: float, share: slice = _ALL) -> Array:
        """Float32 at `RATE_HZ`."""
        if not self._sounds:
            return make_sound(self._rng, habitat, length_s)
        clip = read_sound(self._sounds.draw(self._rng, habitat, held_out, share), length_s)
        resampled = np.clip(soxr.resample(clip.samples, clip.rate_hz, RATE_HZ), -1, 1)
        return np.resize(resampled, round(length_s * RATE_HZ))
