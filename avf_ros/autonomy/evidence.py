"""What each sensor adds to an answer, and when an answer is not to be trusted."""

from collections.abc import Mapping

from avf_ros.models.bundle import Bundle, Values
from avf_ros.sensing.images import is_blank
from avf_ros.sensing.records import Array, in_sensor_order
from avf_ros.sensing.spectrogram import is_dead
from avf_ros.sensing.terrain import Patches

MIN_CONFIDENCE = 0.5


def image_evidence(bundle: Bundle, pixels: Array) -> Values | None:
    if is_blank(pixels):
        return None
    values = {"pixels": pixels[None]}
    bundle.compute("image_scores", values)
    return values


def audio_evidence(bundle: Bundle, levels: Array) -> Values | None:
    if is_dead(levels):
        return None
    values = {"spectrogram": levels[None]}
    bundle.compute("audio_scores", values)
    return values


def terrain_evidence(patch: Patches) -> Values | None:
    return {"relief": patch.relief, "depth": patch.depth} if patch.usable[0] else None


def weigh(
    bundle: Bundle, evidence: Mapping[str, Values | None]
) -> tuple[Array, tuple[str, ...], bool]:
    """The class probabilities, the sensors that gave them, and the `unknown` flag."""
    present = {sensor: values for sensor, values in evidence.items() if values is not None}
    sensors = in_sensor_order(present)
    pooled = {name: value for values in present.values() for name, value in values.items()}
    probabilities = bundle.probabilities(sensors, pooled)[0]
    return probabilities, sensors, not (sensors and probabilities.max() >= MIN_CONFIDENCE)
