"""The photos or the sound of a query."""

from collections.abc import Sequence
from pathlib import Path

from avf_ros.files.photos import read_photo
from avf_ros.sensing.records import Array, Sound
from avf_ros.sensing.spectrogram import SpectrogramSpec


def read_query(
    photos: Sequence[Path], sound: Path | None, spec: SpectrogramSpec | None
) -> tuple[list[Array], Sound | None]:
    heard = None
    if sound:
        from avf_ros.files.sounds import read_sound  # only this needs soundfile on a vehicle

        heard = read_sound(sound, spec.length_s if spec else 1)
    return [read_photo(path) for path in photos], heard
