"""The classifier's answers for the rows of a survey table."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from avf_ros.autonomy.evidence import audio_evidence, image_evidence, terrain_evidence, weigh
from avf_ros.files.photos import read_photo
from avf_ros.files.rasters import Raster
from avf_ros.files.sounds import read_sound
from avf_ros.files.survey_positions import row_patches
from avf_ros.files.survey_table import SurveyTable
from avf_ros.models.bundle import Bundle, Values
from avf_ros.sensing.images import prepare_image
from avf_ros.sensing.records import Observation, Progress, no_progress
from avf_ros.sensing.refusal import Refusal, blaming
from avf_ros.sensing.spectrogram import clip_spectrogram, middle_window
from avf_ros.sensing.terrain import Patches


def predict(
    bundle: Bundle,
    table: SurveyTable,
    raster: Raster | None = None,
    sensors: Sequence[str] | None = None,
    progress: Progress = no_progress,
) -> list[Observation]:
    """One answer for each row, from those of `sensors` that it has; by default, from all."""
    manifest = bundle.manifest
    sensors = _chosen_sensors(bundle, table, raster, sensors)
    patches = None
    if raster and manifest.bathymetry and "bathymetry" in sensors:
        patches = row_patches(table, raster, manifest.bathymetry)

    @lru_cache(maxsize=256)
    def see(path: Path) -> Values | None:
        assert manifest.image
        return image_evidence(bundle, prepare_image(read_photo(path), manifest.image))

    @lru_cache(maxsize=256)
    def hear(path: Path) -> Values | None:
        spec = manifest.audio
        assert spec
        sound = read_sound(path, spec.length_s)
        with blaming(path):
            spec.check_rate(sound.rate_hz)
        return audio_evidence(bundle, middle_window(clip_spectrogram(sound, spec), spec))

    answers = []
    for number, row in enumerate(table.rows):
        with blaming(table.place_of(row)):
            evidence = {
                "image": see(row.image) if row.image and "image" in sensors else None,
                "audio": hear(row.audio) if row.audio and "audio" in sensors else None,
            }
        if patches:
            patch = Patches(*(column[number : number + 1] for column in patches))
            evidence["bathymetry"] = terrain_evidence(patch)
        answers.append(Observation(0, "", None, manifest.classes, *weigh(bundle, evidence)))
        progress("Classifying rows", number + 1, len(table.rows))
    return answers


def _chosen_sensors(
    bundle: Bundle, table: SurveyTable, raster: Raster | None, asked: Sequence[str] | None
) -> Sequence[str]:
    trained = bundle.manifest.sensors
    present = {
        "image": any(row.image for row in table.rows),
        "audio": any(row.audio for row in table.rows),
        "bathymetry": raster is not None,
    }
    chosen = asked or [sensor for sensor in trained if present[sensor]] or trained
    for sensor in chosen:
        if sensor not in trained:
            raise Refusal(
                f"{bundle.folder}: the model has no sensor {sensor!r}; "
                f"choose from {', '.join(trained)}"
            )
        if not present[sensor]:
            cure = "--bathymetry" if sensor == "bathymetry" else f"the column {sensor}"
            raise Refusal(f"{table.path}: no row has {sensor}; add {cure}")
    return chosen
