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
    bundle.compute("p_image", values)
    return values


def audio_evidence(bundle: Bundle, levels: Array) -> Values | None:
    if is_dead(levels):
        return None
    values = {"spectrogram": levels[None]}
    bundle.compute("p_audio", values)
    return values


def terrain_evidence(patches: Patches, number: int = 0) -> Values | None:
    return patches.inputs(slice(number, number + 1)) if patches.usable[number] else None


def pooled(evidence: Mapping[str, Values]) -> Values:
    return {name: value for values in evidence.values() for name, value in values.items()}


def weigh(
    bundle: Bundle, evidence: Mapping[str, Values]
) -> tuple[Array, tuple[str, ...], bool, int]:
    """The class probabilities, the sensors that gave them, the `unknown` flag and the cluster."""
    sensors, values = in_sensor_order(evidence), pooled(evidence)
    probabilities = bundle.probabilities(sensors, values)[0]
    unknown = not (sensors and probabilities.max() >= MIN_CONFIDENCE)
    return probabilities, sensors, unknown, bundle.component(sensors, values)
