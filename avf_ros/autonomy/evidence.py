"""What each sensor adds to an answer, and when an answer is not to be trusted."""

from collections.abc import Mapping

from avf_ros.models.bundle import Bundle, Values
from avf_ros.sensing.images import frame_fault
from avf_ros.sensing.records import Array, Observation, in_sensor_order
from avf_ros.sensing.spectrogram import is_dead
from avf_ros.sensing.terrain import Patches

MIN_CONFIDENCE = 0.5

Evidence = Values | str
"""What a sensor adds, or why it is set aside."""


def image_evidence(bundle: Bundle, pixels: Array) -> Evidence:
    assert bundle.manifest.image
    if fault := frame_fault(pixels, bundle.manifest.image):
        return fault
    values = {"pixels": pixels[None]}
    bundle.compute("p_image", values)
    return values


def audio_evidence(bundle: Bundle, levels: Array) -> Evidence:
    if is_dead(levels):
        return "the signal is constant or clipped"
    values = {"spectrogram": levels[None]}
    bundle.compute("p_audio", values)
    return values


def terrain_evidence(patches: Patches, number: int = 0) -> Evidence:
    if not patches.usable[number]:
        return "off the surveyed ground, or far from the training depths"
    return patches.inputs(slice(number, number + 1))


def usable(found: Mapping[str, Evidence]) -> dict[str, Values]:
    return {sensor: values for sensor, values in found.items() if isinstance(values, dict)}


def pooled(evidence: Mapping[str, Values]) -> Values:
    return {name: value for values in evidence.values() for name, value in values.items()}


def weigh(bundle: Bundle, evidence: Mapping[str, Values]) -> Observation:
    """The answer, with no stamp or place yet."""
    sensors, values = in_sensor_order(evidence), pooled(evidence)
    probabilities = bundle.probabilities(sensors, values)[0]
    # The photo speaks for the seabed where there is one: a passing ship must not flag it.
    witnesses = [sensor for sensor in sensors if sensor != "bathymetry"]
    witness = next(iter(witnesses), "")
    novelty = float(values[f"novelty_{witness}"][0]) if witness else 0.0
    kinds, likeness = (
        tuple(values[name][0].tolist()) if witness and name in values else ()
        for name in (f"kinds_{witness}", f"likeness_{witness}")
    )
    return Observation(
        0,
        "",
        None,
        bundle.manifest.classes,
        probabilities,
        sensors,
        not (sensors and probabilities.max() >= MIN_CONFIDENCE and novelty <= 1),
        bundle.component(sensors, values),
        novelty=novelty,
        direct=tuple(bundle.probabilities(witnesses, values)[0].tolist()) if witness else (),
        kinds=kinds,
        likeness=likeness,
    )
