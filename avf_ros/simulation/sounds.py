"""Seabed sound: sea noise, surge and snapping shrimp, at levels that overlap between habitats."""

import numpy as np

from avf_ros.sensing.records import Array

RATE_HZ = 16_000

# For each class: snaps a second, and the levels in dB of surge (200 Hz) and rattle (1.5 kHz).
_VOICES = ((3, -12, -12), (4, -12, -1), (14, -8, -8), (45, -6, -10), (30, 5, -10))


def make_sound(rng: np.random.Generator, habitat: int, length_s: float) -> Array:
    """Float32 samples at `RATE_HZ`."""
    count = round(length_s * RATE_HZ)
    snaps_per_s, surge_db, rattle_db = _VOICES[habitat]
    octaves = np.log2(np.fft.rfftfreq(count, 1 / RATE_HZ) + 20)
    sea = 2 ** (-0.5 * (octaves - 10))
    gain = np.ones_like(sea)
    for centre_hz, level_db in ((200, surge_db), (1500, rattle_db)):
        band = np.exp(-2 * (octaves - np.log2(centre_hz)) ** 2)
        gain += band * 10 ** (rng.normal(level_db, 5) / 20)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(count)) * sea * gain, count)
    snaps = np.zeros(count)
    when = rng.integers(count, size=rng.poisson(snaps_per_s * length_s * rng.lognormal(0, 0.6)))
    snaps[when] = rng.lognormal(3, 0.5, len(when))
    clicks = np.convolve(snaps, (-0.6) ** np.arange(12), "same")
    return np.asarray(np.clip((noise + clicks) * rng.lognormal(-6, 0.3), -1, 1), np.float32)
