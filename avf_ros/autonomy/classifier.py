"""Pairs each frame by stamp with the pose, the sound and the seabed beneath, and classifies it."""

from collections import deque
from dataclasses import dataclass, replace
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
from avf_ros.sensing.clocks import STUCK
from avf_ros.sensing.images import ImageSpec, prepare_image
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

# A pose or a sound this much before a frame will do, and spares the wait for the next. The vehicle
# moves some 5 cm in it.
PROMPT_NS = 25_000_000
UNSEEN = ImageSpec(128, "")  # a model with no camera still leaves the report its frames


@dataclass(frozen=True, eq=False)
class Seen(Frame):
    """A frame that the model has looked at; `rgb` is as it was prepared."""

    evidence: Evidence = ""


class _Moment(NamedTuple):
    stamp_ns: int
    frame_id: str
    seen: Seen | None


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

    def look(self, frame: Frame) -> Seen:
        """The costly part of `add`. It changes nothing, so other threads may do it ahead."""
        spec = self._manifest.image
        pixels = prepare_image(frame.rgb, spec or UNSEEN)
        evidence = image_evidence(self._bundle, pixels) if spec else ""
        return Seen(frame.stamp_ns, frame.frame_id, pixels, frame.is_dated, evidence)

    def add(self, record: Record) -> list[Observation]:
        """Raises `Refusal`, and changes nothing, for a record that this model cannot use."""
        placed_ns = self.chart.navigation.latest_ns
        self.chart.add(record)
        if isinstance(record, Frame):
            seen = record if isinstance(record, Seen) else self.look(record)
            self._queue(_Moment(record.stamp_ns, record.frame_id, seen))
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
            self._queue(_Moment(stamp_ns, "", None))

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
            "pose": self.chart.navigation.covers(self._pose_stamp(moment), moment.frame_id),
            "audio": self._sounds is not None and self._sounds.covers(self._sound_stamp(moment)),
            "bathymetry": self.chart.version > 0,
        }
        return {source for source, ready in caught_up.items() if not ready}

    def _pose_stamp(self, moment: _Moment) -> int:
        """The first pose that will do, as which is the last depends on the order of arrival."""
        return self.chart.navigation.first_pose_within(self._sound_stamp(moment), moment.stamp_ns)

    @staticmethod
    def _sound_stamp(moment: _Moment) -> int:
        return moment.stamp_ns - (PROMPT_NS if moment.seen else 0)

    def _answer(self, moment: _Moment) -> Observation:
        navigation, seen = self.chart.navigation, moment.seen
        position, window, unplaced = None, None, f"the frame has no time, as {STUCK}"
        if not seen or seen.is_dated:
            if at := navigation.locate(self._pose_stamp(moment), moment.frame_id):
                position = Position(moment.stamp_ns, at.frame_id, at.x_m, at.y_m, at.z_m)
            window = self._sounds.at(self._sound_stamp(moment)) if self._sounds else None
            unplaced = "it has jumped" if navigation.has_jumped else "no pose near the stamp"
        found: dict[str, Evidence] = {}
        if self._manifest.image:
            found["image"] = seen.evidence if seen else "no frames"
        if self._sounds:
            found["audio"] = self._hear(window)
        if self._manifest.bathymetry:
            found["bathymetry"] = self._look_down(position)
        set_aside = [(sensor, got) for sensor, got in found.items() if isinstance(got, str)]
        if position is None:
            set_aside.append(("pose", unplaced))
        return replace(
            weigh(self._bundle, usable(found)),
            stamp_ns=moment.stamp_ns,
            frame_id=moment.frame_id,
            position=position,
            set_aside=tuple(set_aside),
            pixels=seen.rgb if seen else None,
            spectrogram=window,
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
