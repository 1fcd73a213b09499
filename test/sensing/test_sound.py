import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avf_ros.sensing import sound_history
from avf_ros.sensing.continuity import Continuity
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


@given(st.integers(7, 40_000))
def test_any_chunk_size_gives_the_columns_that_training_sees(chunk):
    history = SoundHistory(SPEC, NS_PER_S, NS_PER_S)
    feed(history, 0, len(NOISE), chunk)
    window, whole = history.at(4 * NS_PER_S), clip_spectrogram(Sound(0, RATE, NOISE), SPEC)
    np.testing.assert_allclose(window, whole[:, 125:165], atol=1e-3)
    np.testing.assert_allclose(history.at(2 * NS_PER_S), whole[:, 40:80], atol=1e-3)


def test_each_column_is_computed_once(monkeypatch):
    counts, real = [], sound_history.spectrogram_columns

    def counting(samples, starts, *rest):
        counts.append(len(starts))
        return real(samples, starts, *rest)

    monkeypatch.setattr(sound_history, "spectrogram_columns", counting)
    feed(SoundHistory(SPEC, NS_PER_S, NS_PER_S), 0, len(NOISE))
    assert 0 <= clip_spectrogram(Sound(0, RATE, NOISE), SPEC).shape[1] - sum(counts) < 5


def test_a_window_is_never_from_the_future_stale_or_spliced():
    history = SoundHistory(SPEC, NS_PER_S // 10, NS_PER_S)
    feed(history, 0, 12_000)
    feed(history, 16_000, 28_000)
    found = [history.at(round(s * NS_PER_S)) is not None for s in (0.5, 1.5, 2.8, 3.4, 5)]
    assert found == [False, True, False, True, False]


def breaks(stamps_ms, chunk_ms):
    stream, samples = Continuity(), NOISE[: RATE * chunk_ms // 1000]
    follows = [stream.continues(Sound(round(ms * 1e6), RATE, samples)) for ms in stamps_ms]
    return np.flatnonzero(np.logical_not(follows))[1:].tolist()


@given(st.integers(1, 2000), st.integers(1, 48))
def test_one_lost_chunk_of_any_size_is_a_gap(chunk_ms, lost):
    assert breaks(np.delete(np.arange(50), lost) * chunk_ms, chunk_ms) == [lost]


def test_a_gap_shorter_than_a_long_chunk_is_a_gap():
    assert breaks([0, 1000, 2100, 3100], 1000) == [2]


@pytest.mark.parametrize(
    "delays_ms", [np.random.default_rng(0).uniform(0, 15, 1000), 30 - np.arange(1000) % 4 * 10]
)
def test_stamps_that_jitter_or_come_in_bursts_are_soon_no_gap_but_a_real_one_still_is(delays_ms):
    stamps_ms = np.arange(1000) * 10 + delays_ms + 100 * (np.arange(1000) >= 900)
    assert [number for number in breaks(stamps_ms, 10) if number > 20] == [900]


def test_a_rate_below_the_models_is_refused():
    with pytest.raises(Refusal, match="2000 Hz or more"):
        SoundHistory(SPEC, NS_PER_S, NS_PER_S).add(Sound(0, 1000, NOISE))
