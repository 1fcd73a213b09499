"""Spectrograms in physical units, so that any sample rate gives the same picture."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from avf_ros.sensing.records import Array, Sound
from avf_ros.sensing.refusal import Refusal

MIN_RATE_HZ = 100
MAX_RATE_HZ = 1_000_000
MAX_CLIPPED = 0.05  # a pure tone has 2% of its samples at its peak
FLOOR_DB = -160.0  # of full scale per hertz; below the noise of any recorder


@dataclass(frozen=True)
class SpectrogramSpec:
    """`bands` bands by `columns` columns of `window_s` each, over `length_s`."""

    low_hz: float
    high_hz: float
    window_s: float
    length_s: float
    bands: int
    columns: int
    min_rate_hz: int
    """Slower sound lacks bands that every training recording had."""
    scale: str = "log"
    """How the bands are spaced: log or linear."""
    windows_per_column: int = 1
    """A column is the mean power of this many Hann windows, which overlap by half."""
    quiet_share: float = 0.0
    """In a file, a length whose peak is under this share of the file's is passed over."""

    def __post_init__(self) -> None:
        if not 0 <= self.low_hz < self.high_hz or (self.low_hz, self.scale) == (0, "log"):
            raise Refusal(
                f"the band {self.low_hz:g} to {self.high_hz:g} Hz is empty; "
                "set low_hz above 0 and below high_hz"
            )
        if not 0 < self.window_s < self.length_s:
            raise Refusal(
                f"a window of {self.window_s:g} s does not fit a length of {self.length_s:g} s; "
                "set window_s below length_s"
            )
        if self.columns < 2 or self.windows_per_column < 1:
            raise Refusal("a spectrogram needs two columns, and a window in each")

    @property
    def hop_s(self) -> float:
        return (self.length_s - self.window_s) / (self.columns - 1)

    def window_samples(self, rate_hz: int) -> int:
        return max(2 * (self.windows_per_column + 1), round(self.window_s * rate_hz))

    def column_starts(self, rate_hz: int, first: int, samples: int) -> Array:
        """The first sample of each column, from column `first` on, that fits within `samples`."""
        hop = self.hop_s * rate_hz
        last_start = samples - self.window_samples(rate_hz)
        starts = (np.arange(first, last_start / hop + 2) * hop).astype(np.int64)
        return starts[starts <= last_start]

    def check_rate(self, rate_hz: int) -> None:
        if rate_hz < self.min_rate_hz:
            raise Refusal(
                f"sound at {rate_hz} Hz lacks the upper bands that the model listens to; "
                f"record at {self.min_rate_hz} Hz or more, or train with a lower audio.high_hz"
            )


def make_sound(stamp_ns: int, rate_hz: int, samples: Array) -> Sound:
    """A `Sound` from samples of one channel, or a refusal."""
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise Refusal(f"a rate of {rate_hz} Hz is outside {MIN_RATE_HZ} to {MAX_RATE_HZ:,} Hz")
    if not len(samples) or not np.isfinite(samples).all():
        raise Refusal("the sound has no samples, or some that are not finite")
    return Sound(stamp_ns, rate_hz, samples)


@lru_cache(maxsize=32)
def _analysis(spec: SpectrogramSpec, rate_hz: int) -> tuple[Array, Array]:
    """The taper that yields power per hertz, and the bin edges of the bands below Nyquist."""
    size = 2 * spec.window_samples(rate_hz) // (spec.windows_per_column + 1)
    taper = np.hanning(size)
    spaced = np.geomspace if spec.scale == "log" else np.linspace
    edges = np.round(spaced(spec.low_hz, spec.high_hz, spec.bands + 1) * size / rate_hz)
    heard = np.count_nonzero(edges[:-1] < size // 2)
    return (
        taper * np.sqrt(2 / (rate_hz * np.sum(taper**2))),
        np.clip(edges[: heard + 1], 1, size // 2).astype(np.intp),
    )


def spectrogram_columns(
    samples: Array, starts: Array, rate_hz: int, spec: SpectrogramSpec
) -> Array:
    """Power density in dB of the columns that begin at `starts`: float32 [bands, len(starts)]."""
    taper, edges = _analysis(spec, rate_hz)
    offsets = np.arange(spec.windows_per_column) * (len(taper) // 2)
    windows = sliding_window_view(samples, len(taper))[np.add.outer(starts, offsets).ravel()]
    spectrum = np.fft.rfft((windows - windows.mean(axis=1, keepdims=True)) * taper)
    spectrum = spectrum[:, : edges[-1] + 1]
    # Where a band is narrower than a bin, reduceat gives that one bin.
    power = np.add.reduceat(spectrum.real**2 + spectrum.imag**2, edges, axis=1)[:, :-1]
    power = power.reshape(len(starts), len(offsets), -1).mean(axis=1)
    power /= np.maximum(np.diff(edges), 1)
    levels = np.full((spec.bands, len(starts)), FLOOR_DB, np.float32)
    levels[: power.shape[1]] = 10 * np.log10(np.maximum(power.T, 10 ** (FLOOR_DB / 10)))
    return levels


def clip_spectrogram(sound: Sound, spec: SpectrogramSpec) -> Array:
    """[bands, at least spec.columns] for a whole clip. A short clip is repeated."""
    samples = np.resize(sound.samples, max(len(sound.samples), spec.window_samples(sound.rate_hz)))
    starts = spec.column_starts(sound.rate_hz, 0, len(samples))
    levels = spectrogram_columns(samples, starts, sound.rate_hz, spec)
    return levels[:, np.arange(max(len(starts), spec.columns)) % len(starts)]


def sound_levels(sound: Sound, spec: SpectrogramSpec) -> Array:
    """`clip_spectrogram` for a model: too low a rate is refused, and clipping is silence."""
    spec.check_rate(sound.rate_hz)
    levels = clip_spectrogram(sound, spec)
    return np.full_like(levels, FLOOR_DB) if clipped_share(sound.samples) > MAX_CLIPPED else levels


def clipped_share(samples: Array) -> float:
    """Of the samples that sit at the peak. Faint sound has few values, so it does not count."""
    sizes = np.abs(samples)
    peak = sizes.max()
    return float(np.count_nonzero(sizes >= 0.9995 * peak) / len(sizes)) if peak > 0.1 else 0.0


def middle_window(levels: Array, spec: SpectrogramSpec) -> Array:
    first = (levels.shape[1] - spec.columns) // 2
    return levels[:, first : first + spec.columns]


def is_dead(levels: Array) -> bool:
    """Whether the signal is mostly constant. A quiet seabed still has noise, and is evidence."""
    return bool(np.mean(levels.max(axis=0) <= FLOOR_DB + 1) > 0.5)
