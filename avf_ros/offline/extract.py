"""A bag as a survey table, with its frames, sound windows and bathymetry."""

import logging
from collections import deque
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import soundfile

from avf_ros.autonomy.chart import Chart
from avf_ros.files.answers import write_csv
from avf_ros.files.bags import BagReader, frames_last
from avf_ros.files.class_folders import EXTRACTED_TABLE
from avf_ros.files.geotiffs import write_bathymetry
from avf_ros.files.survey_rows import MAX_ROWS
from avf_ros.files.survey_table import read_survey_table
from avf_ros.messages.headers import Message
from avf_ros.messages.images import plain_jpeg
from avf_ros.offline.intake import Intake
from avf_ros.sensing.continuity import Continuity
from avf_ros.sensing.records import NS_PER_S, Fix, Frame, Pose, Progress, Record, Sound, no_progress
from avf_ros.sensing.refusal import Refusal

HEADER = ("stamp_ns", "image", "audio", "x", "y", "latitude", "longitude", "label", "group")
HOLD_NS = 10 * NS_PER_S  # ashore, a frame can wait for long sound chunks and a late AudioInfo
GROUP_NS = 120 * NS_PER_S

_log = logging.getLogger(__name__)


def extract(
    bag: BagReader,
    chart: Chart,
    folder: Path,
    every_s: float = 0.0,
    sound_s: float = 4.0,
    progress: Progress = no_progress,
) -> int:
    """Fill an empty folder, and return the number of rows. With no camera, sound sets the pace."""
    if bag.counts.get("image", 0) > MAX_ROWS and not every_s:
        raise Refusal(f"{bag.path}: its frames are over the limit of {MAX_ROWS:,}; add --every")
    pace = next(name for name in ("image", "audio", "pose", "") if name in bag.types or not name)
    rows = _Rows(chart, folder, bag.path.resolve().stem, pace, every_s, sound_s)
    intake = Intake(chart, rows.take)
    intake.read(bag, frames_last(bag, HOLD_NS), progress)
    rows.finish()
    if unrelated := intake.unrelated:
        raise Refusal(f"{bag.path}: {unrelated}")
    if not rows.table:
        cause = next(iter(intake.problems), "it has no frames, and too little sound")
        raise Refusal(f"{bag.path}: nothing to extract ({cause})")
    for problem in intake.problems:
        _log.warning("%s: %s", bag.path, problem)
    for column, name in (("audio", "audio"), ("x", "pose")):
        if name in bag.types and (count := sum(column not in row for row in rows.table)):
            _log.warning("%s: %d rows have no %s at their stamp", bag.path, count, name)
    cells = ([row.get(column, "") for column in HEADER] for row in rows.table)
    write_csv(folder / EXTRACTED_TABLE, HEADER, cells)
    if depth := chart.depth:
        write_bathymetry(folder / "bathymetry.tif", replace(depth, system=chart.navigation.system))
    return len(rows.table)


def check_unlabelled(table: Path) -> None:
    """Labels are days of work, so not even --overwrite replaces them."""
    if any(row.label for row in read_survey_table(table).rows):
        raise Refusal(f"{table}: it has labels, and is never overwritten; choose another --out")


class _Rows:
    def __init__(
        self, chart: Chart, folder: Path, dive: str, pace: str, every_s: float, sound_s: float
    ) -> None:
        self.table: list[dict[str, object]] = []
        self._chart = chart
        self._folder = folder
        self._dive = dive
        self._pace = pace
        self._sound_ns = round(sound_s * NS_PER_S)
        self._every_ns = round(every_s * NS_PER_S) or (0 if pace == "image" else self._sound_ns)
        self._last_ns: int | None = None
        self._due: deque[int] = deque()
        self._stream = Continuity()
        self._chunks: deque[tuple[Sound, bool]] = deque()
        """Each with whether it follows straight on from the one before."""

    def take(self, record: Record, message: Message, arrival_ns: int) -> None:
        self._chart.add(record)
        if isinstance(record, Frame) and self._is_due(record.stamp_ns):
            self._add(record.stamp_ns, record.frame_id)["image"] = self._save_frame(record, message)
        elif isinstance(record, Sound):
            self._chunks.append((record, self._stream.continues(record)))
            kept_ns = 2 * HOLD_NS + self._sound_ns + 2 * record.duration_ns
            while abs(record.stamp_ns - self._chunks[0][0].stamp_ns) > kept_ns:
                self._chunks.popleft()
            if self._pace == "audio":
                end_ns = record.stamp_ns + record.duration_ns
                self._mark([*range(end_ns, record.stamp_ns, -self._every_ns)][::-1])
        elif isinstance(record, Pose | Fix) and self._pace == "pose":
            self._mark([record.stamp_ns])

    def _is_due(self, stamp_ns: int) -> bool:
        if self._last_ns is not None and 0 <= stamp_ns - self._last_ns < self._every_ns:
            return False
        self._last_ns = stamp_ns
        return True

    def _mark(self, stamps_ns: list[int]) -> None:
        """With no camera, rows are held back here for the poses around them."""
        self._due.extend(s for s in stamps_ns if self._whole_sound(s) and self._is_due(s))
        while self._due and abs(stamps_ns[0] - self._due[0]) > HOLD_NS:
            self._add(self._due.popleft())

    def _whole_sound(self, end_ns: int) -> bool:
        return self._pace == "pose" or end_ns - self._sound_ns >= self._chunks[0][0].stamp_ns

    def finish(self) -> None:
        while self._due:
            self._add(self._due.popleft())
        # Before tf related them, the vehicle may have been placed in another frame than the map's.
        frames = [row["frame"] for row in self.table if "frame" in row]
        frame_id = self._chart.navigation.map_frame if self._chart.version else [None, *frames][-1]
        for row in self.table:
            if row.get("frame", frame_id) != frame_id:
                for column in ("x", "y", "latitude", "longitude"):
                    row.pop(column, None)

    def _add(self, stamp_ns: int, camera_id: str = "") -> dict[str, object]:
        if len(self.table) >= MAX_ROWS:
            raise Refusal(f"over the limit of {MAX_ROWS:,} rows; raise --every")
        row: dict[str, object] = {"stamp_ns": stamp_ns}
        self.table.append(row)
        navigation = self._chart.navigation
        if position := navigation.locate(stamp_ns, camera_id):
            row.update(x=round(position.x_m, 3), y=round(position.y_m, 3), frame=position.frame_id)
            if degrees := self._chart.degrees(position):
                row.update(latitude=round(degrees[0], 9), longitude=round(degrees[1], 9))
        else:  # then validation has no blocks of seabed to go by
            row["group"] = f"{self._dive} {stamp_ns // GROUP_NS % 10_000}"
        if sound := self._window(stamp_ns):
            row["audio"] = name = self._new_file("sounds", ".wav")
            soundfile.write(self._folder / name, sound.samples, sound.rate_hz, "FLOAT")
        return row

    def _new_file(self, folder: str, suffix: str) -> str:
        (self._folder / folder).mkdir(exist_ok=True)
        return f"{folder}/{len(self.table):06}{suffix}"

    def _save_frame(self, frame: Frame, message: Message) -> str:
        """Training then sees the very pixels that the vehicle saw."""
        jpeg = plain_jpeg(message)
        name = self._new_file("images", ".jpg" if jpeg else ".png")
        encoded = jpeg or cv2.imencode(".png", cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2BGR))[1].data
        (self._folder / name).write_bytes(encoded)
        return name

    def _window(self, end_ns: int) -> Sound | None:
        """The unbroken sound of the chosen length that ends at this stamp."""
        parts, missing = [], None
        for chunk, continues in reversed(self._chunks):
            samples = chunk.samples
            if missing is None:
                if chunk.stamp_ns >= end_ns:
                    continue
                if end_ns - chunk.stamp_ns > 2 * chunk.duration_ns:
                    return None
                samples = samples[: round((end_ns - chunk.stamp_ns) * chunk.rate_hz / NS_PER_S)]
                missing = self._sound_ns * chunk.rate_hz // NS_PER_S
            parts.append(samples[-missing:])
            if not (missing := missing - len(parts[-1])):
                return Sound(end_ns - self._sound_ns, chunk.rate_hz, np.concatenate(parts[::-1]))
            if not continues:
                break
        return None
