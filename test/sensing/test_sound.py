import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf_ros.sensing import sound_history
from avf_ros.sensing.records import NS_PER_S, Sound
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.sound_history import SoundHistory
from avf_ros.sensing.spectrogram import FLOOR_DB, SpectrogramSpec, clip_spectrogram, is_dead

SPEC = SpectrogramSpec(20, 4000, 0.064, 1.0, 48, 40, min_rate_hz=2000)
RATE = 8000
NOISE = np.random.default_rng(0).normal(0, 0.01, 4 * RATE).astype(np.float32)


def feed(history, first, last, chunk=800):
    for start in range(first, last, chunk):
        history.add(Sound(start * NS_PER_S // RATE, RATE, NOISE[start : min(start + chunk, last)]))


@pytest.mark.parametrize("rate", [8000, 44_100, 384_000])
def test_a_tone_has_the_same_band_and_level_at_any_rate(rate):
    def levels(rate):
        tone = 0.1 * np.sin(2 * np.pi * 1000 * np.arange(rate) / rate)
        return clip_spectrogram(Sound(0, rate, tone.astype(np.float32)), SPEC).mean(1)

    edges = np.geomspace(20, 4000, 49)
    assert levels(rate).argmax() == np.searchsorted(edges, 1000) - 1
    assert levels(rate).max() == pytest.approx(levels(48_000).max(), abs=0.2)


def test_levels_are_power_per_hertz():
    levels = clip_spectrogram(Sound(0, RATE, NOISE), SPEC)
    assert (10 ** (levels[20:] / 10)).mean() == pytest.approx(0.01**2 / (RATE / 2), rel=0.05)


def test_a_short_slow_clip_fills_a_window_and_has_nothing_above_nyquist():
    levels = clip_spectrogram(Sound(0, 2000, NOISE[:20]), SPEC)
    assert levels.shape == (48, 40)
    assert (levels[37:] == FLOOR_DB).all() and not is_dead(levels)


def test_a_constant_signal_is_dead_and_a_quiet_one_is_not():
    assert is_dead(clip_spectrogram(Sound(0, RATE, np.full(RATE, 0.3, np.float32)), SPEC))
    assert not is_dead(clip_spectrogram(Sound(0, RATE, NOISE / 3000), SPEC))


@given(st.integers(30, 9000))
def test_any_chunk_size_gives_the_columns_that_training_sees(chunk):
    history = SoundHistory(SPEC, NS_PER_S)
    feed(history, 0, len(NOISE), chunk)
    window, whole = history.at(4 * NS_PER_S), clip_spectrogram(Sound(0, RATE, NOISE), SPEC)
    ends = range(whole.shape[1] - 5, whole.shape[1] + 1)
    assert any(np.allclose(window, whole[:, end - 40 : end], atol=1e-3) for end in ends)


def test_each_column_is_computed_once(monkeypatch):
    counts, real = [], sound_history.spectrogram_columns

    def counting(samples, starts, *rest):
        counts.append(len(starts))
        return real(samples, starts, *rest)

    monkeypatch.setattr(sound_history, "spectrogram_columns", counting)
    feed(SoundHistory(SPEC, NS_PER_S), 0, len(NOISE))
    assert 0 <= clip_spectrogram(Sound(0, RATE, NOISE), SPEC).shape[1] - sum(counts) < 5


def test_a_window_is_never_from_the_future_stale_or_spliced():
    history = SoundHistory(SPEC, NS_PER_S // 10)
    feed(history, 0, 12_000)
    feed(history, 16_000, 28_000)
    found = [history.at(round(s * NS_PER_S)) is not None for s in (0.5, 1.5, 2.8, 3.4, 5)]
    assert found == [False, True, False, True, False]


def test_a_rate_below_the_models_is_refused():
    with pytest.raises(Refusal, match="2000 Hz or more"):
        SoundHistory(SPEC, NS_PER_S).add(Sound(0, 1000, NOISE))
