"""Tells a gap in a sound stream from jitter in its stamps."""

from avf_ros.sensing.records import NS_PER_S, Sound

SLIP_NS = 20_000_000  # always allowed, unless a whole chunk could hide in it
MAX_JITTER_NS = 250_000_000
MEMORY_NS = 60 * NS_PER_S


class Continuity:
    """A lost chunk only ever makes the next one late, so early stamps measure the jitter."""

    def __init__(self) -> None:
        self.last: Sound | None = None
        self._early_ns = 0
        self._jitter_ns = 0.0

    def continues(self, sound: Sound) -> bool:
        """Whether this chunk follows straight on from the one that was given before."""
        before, self.last = self.last, sound
        if before is None or before.rate_hz != sound.rate_hz:
            return False
        late_ns = sound.stamp_ns - before.stamp_ns - before.duration_ns
        shorter_ns = min(before.duration_ns, sound.duration_ns)
        unbroken = abs(late_ns) <= max(min(SLIP_NS, shorter_ns // 2), 2 * self._jitter_ns)
        # Chunks that are stamped in a burst are each a little early, and the next burst is late.
        self._early_ns = self._early_ns - late_ns if -late_ns > shorter_ns // 20 else 0
        self._jitter_ns *= max(0.0, 1 - sound.duration_ns / MEMORY_NS)
        if self._early_ns <= MAX_JITTER_NS:
            self._jitter_ns = max(self._jitter_ns, self._early_ns)
        return unbroken
