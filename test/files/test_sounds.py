import numpy as np
import pytest
import soundfile

from avf_ros.files.sounds import read_loud_frames, read_sound, read_spectrogram
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.spectrogram import is_dead

NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 8000)


@pytest.mark.parametrize(
    ("container", "subtype"),
    [
        *(("WAV", kind) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        *((container, "PCM_24") for container in ("WAVEX", "RF64", "W64", "FLAC")),
    ],
)
def test_each_recorders_format_gives_the_first_channel(tmp_path, container, subtype):
    soundfile.write(
        tmp_path / "A.WAV", np.outer(NOISE, (1, -1, 0)), 8000, subtype, format=container
    )
    np.testing.assert_allclose(read_sound(tmp_path / "A.WAV", 4).samples, NOISE, atol=0.01)


@pytest.mark.parametrize("size", [2**32 - 1, 10**6])
def test_a_wav_that_is_shorter_than_its_header_says_is_read_whole(tmp_path, size):
    soundfile.write(path := tmp_path / "cut.wav", NOISE, 8000, "PCM_16")
    data = bytearray(path.read_bytes())
    data[4:8] = data[40:44] = size.to_bytes(4, "little")
    path.write_bytes(data)
    np.testing.assert_allclose(read_sound(path, 4).samples, NOISE, atol=0.01)


@pytest.mark.parametrize(("name", "length_at"), [("cut.flac", 22), ("cut.wav", 40)])
def test_a_header_with_no_length_is_refused_with_its_cause(tmp_path, name, length_at):
    soundfile.write(path := tmp_path / name, NOISE, 8000)
    data = bytearray(path.read_bytes())
    data[length_at : length_at + 4] = bytes(4)
    path.write_bytes(data)
    with pytest.raises(Refusal, match="never closed"):
        read_sound(path, 4)


def test_of_hours_of_sound_only_the_middle_is_read(tmp_path):
    with soundfile.SoundFile(tmp_path / "long.flac", "w", 1000, 1) as file:
        for hour in range(3):
            file.write(np.full(3_600_000, hour / 4))
    assert read_sound(tmp_path / "long.flac", 2).samples.tolist() == [0.25] * 2000


@pytest.mark.parametrize("name", ["amar_32k_24bit", "click_384k", "sablefish_96k_24bit"])
def test_files_as_hydrophones_write_them(data, bundle, name):
    spec = bundle.manifest.audio
    levels = read_spectrogram(data / "hydrophone_files" / f"{name}.wav", spec, 1)
    assert levels.shape[1] >= spec.columns and np.isfinite(levels).all() and not is_dead(levels)


def test_the_quiet_frame_filter_keeps_the_loud_frames_in_order(tmp_path):
    loudness = np.repeat([0.01, 0.4, 0.1, 0.8, 0.19], 1000)
    soundfile.write(tmp_path / "call.wav", loudness * (-1) ** np.arange(5000), 1000)
    for most, kept in ((3, [0.4, 0.8]), (1, [0.8])):
        sound = read_loud_frames(tmp_path / "call.wav", 1.0, 0.25, most)
        np.testing.assert_allclose(sound.samples[::1000], kept, atol=1e-3)
