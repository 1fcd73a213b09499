"""The recent spectrogram windows of a hydrophone stream."""

from collections import deque

import numpy as np

from avf_ros.sensing.records import NS_PER_S, Array, Sound
from avf_ros.sensing.spectrogram import SpectrogramSpec, spectrogram_columns

STAMP_JITTER_NS = 20_000_000
WINDOWS_PER_LENGTH = 8  # how often a new window is offered, and so how often the network runs
HISTORY_NS = 30 * NS_PER_S


class SoundHistory:
    """Computes each column once as its samples arrive. No window spans a gap in the stream."""

    def __init__(self, spec: SpectrogramSpec, max_age_ns: int) -> None:
        self._spec = spec
        self._max_age_ns = max_age_ns
        self._stride = max(1, spec.columns // WINDOWS_PER_LENGTH)
        self._windows: deque[tuple[int, Array]] = deque()
        self._last: Sound | None = None
        self._restart()

    def _restart(self) -> None:
        self._chunks: list[Array] = []
        self._samples_dropped = 0
        self._samples_seen = 0
        self._columns_done = 0
        self._levels = np.empty((self._spec.bands, 0), np.float32)

    def add(self, sound: Sound) -> None:
        self._spec.check_rate(sound.rate_hz)
        if self._last is not None and not _continues(self._last, sound):
            self._restart()
            if sound.stamp_ns < self._last.stamp_ns:
                self._windows.clear()
        self._last = sound
        self._chunks.append(sound.samples)
        self._samples_seen += len(sound.samples)
        starts = self._spec.column_starts(sound.rate_hz, self._columns_done, self._samples_seen)
        if len(starts) < self._stride:
            return
        samples = np.concatenate(self._chunks)
        new = spectrogram_columns(
            samples, starts - self._samples_dropped, sound.rate_hz, self._spec
        )
        self._chunks = [samples[starts[-1] - self._samples_dropped :]]
        self._samples_dropped = int(starts[-1])
        self._columns_done += len(starts)
        self._levels = np.concatenate([self._levels, new], axis=1)[:, -self._spec.columns :]
        if self._levels.shape[1] == self._spec.columns:
            self._windows.append((sound.stamp_ns + sound.duration_ns, self._levels))
            while self._windows[0][0] < sound.stamp_ns - HISTORY_NS:
                self._windows.popleft()

    def covers(self, stamp_ns: int) -> bool:
        """Whether the next chunk, if it is as long as the last, ends after this stamp."""
        last = self._last
        return last is not None and last.stamp_ns + 2 * last.duration_ns > stamp_ns

    def at(self, stamp_ns: int) -> Array | None:
        """The latest window [bands, columns] that ended by this stamp, if it is fresh."""
        if self._last is None:
            return None
        interval_ns = self._last.duration_ns + self._stride * self._spec.hop_s * NS_PER_S
        for end_ns, levels in reversed(self._windows):
            if end_ns <= stamp_ns:
                return levels if stamp_ns - end_ns <= interval_ns + self._max_age_ns else None
        return None


def _continues(before: Sound, after: Sound) -> bool:
    slip_ns = abs(after.stamp_ns - before.stamp_ns - before.duration_ns)
    tolerance_ns = max(STAMP_JITTER_NS, before.duration_ns // 2)
    return before.rate_hz == after.rate_hz and slip_ns <= tolerance_ns
