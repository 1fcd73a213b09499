"""Sound files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from avf_ros.sensing.records import Sound
from avf_ros.sensing.refusal import Refusal, blaming
from avf_ros.sensing.spectrogram import make_sound


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    with blaming(path):
        try:
            with soundfile.SoundFile(path) as recording:
                yield recording
        except soundfile.SoundFileError as error:
            raise Refusal("missing, or not a whole sound file; use WAV or FLAC") from error


def rate_and_duration(path: Path) -> tuple[int, float]:
    """In hertz and seconds, without reading the samples."""
    with _opened(path) as recording:
        return recording.samplerate, recording.frames / recording.samplerate


def read_sound(path: Path, max_length_s: float) -> Sound:
    """The first channel; of a longer recording, the middle `max_length_s`."""
    with _opened(path) as recording:
        count = min(recording.frames, int(np.ceil(max_length_s * recording.samplerate)))
        recording.seek((recording.frames - count) // 2)
        samples = recording.read(count, dtype="float32", always_2d=True)[:, 0]
        return make_sound(0, recording.samplerate, samples)
