"""Sound files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from avf_ros.sensing.records import Array, Sound
from avf_ros.sensing.refusal import Refusal, blaming
from avf_ros.sensing.spectrogram import SpectrogramSpec, make_sound, sound_levels


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    with blaming(path):
        try:
            with soundfile.SoundFile(path) as recording:
                if not 0 < recording.frames < 2**62:
                    raise Refusal(
                        "its header gives no length, as when a recording is never closed; "
                        "mend it (sox --ignore-length)"
                    )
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


def read_loud_frames(path: Path, length_s: float, quiet_share: float, most: int) -> Sound:
    """Bold's quiet-frame filter: the `most` loudest frames that reach a share of the peak."""
    with _opened(path) as recording:
        size = int(np.ceil(length_s * recording.samplerate))
        blocks = recording.blocks(size, dtype="float32", always_2d=True)
        peaks = np.array([np.abs(block[:, 0] - block[:, 0].mean()).max() for block in blocks])
        loudest = np.argsort(-peaks)[:most]
        frames = [np.empty(0, np.float32)]
        for frame in np.sort(loudest[peaks[loudest] >= quiet_share * peaks.max(initial=0)]):
            # The last frame reaches back, so that it is as long as the others.
            recording.seek(max(0, min(int(frame) * size, recording.frames - size)))
            frames.append(recording.read(size, dtype="float32", always_2d=True)[:, 0])
        return make_sound(0, recording.samplerate, np.concatenate(frames))


def read_spectrogram(path: Path, spec: SpectrogramSpec, lengths: int) -> Array:
    """[bands, at least spec.columns] of up to `lengths` times the spec's length."""
    if spec.quiet_share:
        sound = read_loud_frames(path, spec.length_s, spec.quiet_share, lengths)
    else:
        sound = read_sound(path, lengths * spec.length_s)
    with blaming(path):
        return sound_levels(sound, spec)
