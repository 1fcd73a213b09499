"""The recent spectrogram windows of a hydrophone stream."""

from collections import deque
from math import ceil

import numpy as np

from avf_ros.sensing.continuity import Continuity
from avf_ros.sensing.records import NS_PER_S, Array, Sound
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.spectrogram import (
    FLOOR_DB,
    MAX_CLIPPED,
    SpectrogramSpec,
    clipped_share,
    spectrogram_columns,
)

WINDOWS_PER_LENGTH = 8  # how often a new window is offered, and so how often the network runs
MAX_CHUNK_S = 120
HISTORY_S = 30


class SoundHistory:
    """Computes each column once as its samples arrive. No window spans a gap in the stream.

    Windows end at fixed samples, so they do not depend on the size of the chunks.
    """

    def __init__(self, spec: SpectrogramSpec, max_age_ns: int, max_wait_ns: int) -> None:
        self._spec = spec
        self._max_age_ns = max_age_ns
        self._max_wait_ns = max_wait_ns
        self._stride = max(1, spec.columns // WINDOWS_PER_LENGTH)
        kept = ceil(HISTORY_S / (self._stride * spec.hop_s))
        self._windows: deque[tuple[int, Array]] = deque(maxlen=kept)
        self._stream = Continuity()
        self._restart()

    def _restart(self) -> None:
        self._chunks: list[Array] = []
        self._samples_dropped = 0
        self._samples_seen = 0
        self._columns_done = 0
        self._clipped: deque[float] = deque(maxlen=WINDOWS_PER_LENGTH)
        self._levels = np.empty((self._spec.bands, 0), np.float32)

    def add(self, sound: Sound) -> None:
        spec, before = self._spec, self._stream.last
        spec.check_rate(sound.rate_hz)
        if sound.duration_ns > MAX_CHUNK_S * NS_PER_S:
            raise Refusal(f"a chunk is over the limit of {MAX_CHUNK_S} s; send shorter ones")
        if not self._stream.continues(sound):
            self._restart()
            if before and sound.stamp_ns < before.stamp_ns:
                self._windows.clear()
        self._chunks.append(sound.samples)
        self._samples_seen += len(sound.samples)
        while (next_end := self._next_end(sound))[0] <= self._samples_seen:
            starts = spec.column_starts(sound.rate_hz, self._columns_done, next_end[0])
            samples = np.concatenate(self._chunks) if len(self._chunks) > 1 else self._chunks[0]
            new = spectrogram_columns(samples, starts - self._samples_dropped, sound.rate_hz, spec)
            used = samples[starts[0] - self._samples_dropped : next_end[0] - self._samples_dropped]
            self._clipped.append(clipped_share(used))
            self._chunks = [samples[starts[-1] - self._samples_dropped :]]
            self._samples_dropped = int(starts[-1])
            self._columns_done += len(starts)
            self._levels = np.concatenate([self._levels, new], axis=1)[:, -spec.columns :]
            if self._levels.shape[1] == spec.columns:
                clipped = sum(self._clipped) > MAX_CLIPPED * len(self._clipped)
                levels = np.full_like(self._levels, FLOOR_DB) if clipped else self._levels
                self._windows.append((next_end[1], levels))

    def _next_end(self, last: Sound) -> tuple[int, int]:
        """The sample count and the stamp at which the next stride of columns is complete."""
        column, rate_hz = self._columns_done + self._stride - 1, last.rate_hz
        end = int(column * (self._spec.hop_s * rate_hz)) + self._spec.window_samples(rate_hz)
        into_last = end - self._samples_seen + len(last.samples)
        return end, last.stamp_ns + into_last * NS_PER_S // rate_hz

    def covers(self, stamp_ns: int) -> bool:
        """Whether no window that ends by this stamp is still to come within the wait."""
        if (last := self._stream.last) is None:
            return False
        next_chunk_ends_ns = last.stamp_ns + 2 * last.duration_ns
        return max(self._next_end(last)[1], next_chunk_ends_ns - self._max_wait_ns) > stamp_ns

    def at(self, stamp_ns: int) -> Array | None:
        """The latest window [bands, columns] that ended by this stamp, if it is fresh."""
        if (last := self._stream.last) is None:
            return None
        interval_ns = last.duration_ns + self._stride * self._spec.hop_s * NS_PER_S
        for end_ns, levels in reversed(self._windows):
            if end_ns <= stamp_ns:
                return levels if stamp_ns - end_ns <= interval_ns + self._max_age_ns else None
        return None
