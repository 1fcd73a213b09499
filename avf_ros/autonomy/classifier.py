"""Pairs each frame by stamp with the pose, the sound and the seabed beneath, and classifies it."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

from avf_ros.autonomy.chart import MAX_WAITING, Chart
from avf_ros.autonomy.evidence import (
    Evidence,
    audio_evidence,
    image_evidence,
    terrain_evidence,
    usable,
    weigh,
)
from avf_ros.models.bundle import Bundle
from avf_ros.sensing.images import prepare_image
from avf_ros.sensing.records import (
    NS_PER_S,
    Array,
    Frame,
    Observation,
    Position,
    Record,
    Sound,
)
from avf_ros.sensing.sound_history import SoundHistory


class _Moment(NamedTuple):
    stamp_ns: int
    frame_id: str
    image: Evidence


class Classifier:
    """Give it records in the order that they arrive; each call returns the answers now complete.

    A frame is encoded at once, then waits until the other inputs have caught up with its stamp.
    An input that misses its turn is not waited for again until it is heard from.
    """

    def __init__(self, bundle: Bundle, chart: Chart) -> None:
        pairing = chart.pairing
        self.chart = chart
        self.has_camera = True
        """While False, poses and sound set the pace instead: one answer every `period_s`."""
        self._bundle = bundle
        self._manifest = bundle.manifest
        self._max_wait_ns = round(pairing.max_wait_s * NS_PER_S)
        self._period_ns = round(pairing.period_s * NS_PER_S)
        audio, max_age_ns = self._manifest.audio, round(pairing.max_sound_age_s * NS_PER_S)
        self._sounds = SoundHistory(audio, max_age_ns, self._max_wait_ns) if audio else None
        self._awaited = {"pose", *self._manifest.sensors}
        self._waiting: deque[_Moment] = deque()
        self._last_moment_ns: int | None = None
        self._last_sound: tuple[Array | None, Evidence] = (None, "")

    @property
    def waiting_since_ns(self) -> int | None:
        """The stamp of the oldest frame that has no answer yet."""
        return self._waiting[0].stamp_ns if self._waiting else None

    def add(self, record: Record) -> list[Observation]:
        """Raises `Refusal`, and changes nothing, for a record that this model cannot use."""
        placed_ns = self.chart.navigation.latest_ns
        self.chart.add(record)
        if isinstance(record, Frame):
            spec = self._manifest.image
            image = image_evidence(self._bundle, prepare_image(record.rgb, spec)) if spec else ""
            self._queue(_Moment(record.stamp_ns, record.frame_id, image))
        elif (latest_ns := self.chart.navigation.latest_ns) is not None and latest_ns != placed_ns:
            self._heard("pose", latest_ns)
        elif isinstance(record, Sound) and self._sounds:
            self._sounds.add(record)
            self._heard("audio", record.stamp_ns + record.duration_ns)
        return self._release(give_up=False)

    def stop_waiting(self) -> list[Observation]:
        """Answer every waiting frame from what has arrived."""
        self.chart.place_soundings(give_up=True)
        return self._release(give_up=True)

    def _heard(self, source: str, stamp_ns: int) -> None:
        self._awaited.add(source)
        last_ns = self._last_moment_ns
        # Another input may lag by up to the wait; anything older means that time has restarted.
        due = last_ns is None or not -self._max_wait_ns <= stamp_ns - last_ns < self._period_ns
        if due and not self.has_camera:
            self._queue(_Moment(stamp_ns, "", "no frames"))

    def _queue(self, moment: _Moment) -> None:
        self._waiting.append(moment)
        self._last_moment_ns = moment.stamp_ns

    def _release(self, give_up: bool) -> list[Observation]:
        answers = []
        while self._waiting:
            stamp_ns = self._waiting[0].stamp_ns
            late = self._awaited & self._behind(self._waiting[0])
            overtaken = abs(self._waiting[-1].stamp_ns - stamp_ns) > self._max_wait_ns
            if late and not (give_up or overtaken or len(self._waiting) > MAX_WAITING):
                break
            self._awaited -= late
            answers.append(self._answer(self._waiting.popleft()))
        return answers

    def _behind(self, moment: _Moment) -> set[str]:
        caught_up = {
            "pose": self.chart.navigation.covers(moment.stamp_ns, moment.frame_id),
            "audio": self._sounds is not None and self._sounds.covers(moment.stamp_ns),
            "bathymetry": self.chart.version > 0,
        }
        return {source for source, ready in caught_up.items() if not ready}

    def _answer(self, moment: _Moment) -> Observation:
        position = self.chart.navigation.locate(moment.stamp_ns, moment.frame_id)
        found: dict[str, Evidence] = {}
        if self._manifest.image:
            found["image"] = moment.image
        if self._sounds:
            found["audio"] = self._hear(self._sounds.at(moment.stamp_ns))
        if self._manifest.bathymetry:
            found["bathymetry"] = self._look_down(position)
        set_aside = [(sensor, got) for sensor, got in found.items() if isinstance(got, str)]
        if position is None:
            set_aside.append(("pose", "no pose near the stamp"))
        return replace(
            weigh(self._bundle, usable(found)),
            stamp_ns=moment.stamp_ns,
            frame_id=moment.frame_id,
            position=position,
            set_aside=tuple(set_aside),
        )

    def _hear(self, window: Array | None) -> Evidence:
        if window is None:
            return "no unbroken sound just before the stamp"
        if window is not self._last_sound[0]:
            self._last_sound = (window, audio_evidence(self._bundle, window))
        return self._last_sound[1]

    def _look_down(self, position: Position | None) -> Evidence:
        if not self.chart.version:
            return "no grid has arrived"
        if position is None:
            return "no position"
        if unrelated := self.chart.unrelated:
            return str(unrelated)
        return terrain_evidence(self.chart.patch_at(position))
