"""The first stage: the encoders learn, each alone or both through a fusion, and are frozen."""

from collections.abc import Callable
from functools import partial
from typing import get_args

import numpy as np
import torch
from torch import Tensor, nn

from avf_ros.training.course import BATCH, Course
from avf_ros.training.fusions import Average, Bilinear, Concat, Early, Fusion, Middle, Product, Sum
from avf_ros.training.network import INPUTS, Sensors, named
from avf_ros.training.scspm import ScSPM
from avf_ros.training.settings import NetworkFusion, Settings
from avf_ros.training.streams import AudioStream, ImageStream

PAIR = ("image", "audio")
MIN_TUNED_SOUNDS = 2000  # a few tapes are learned by heart, and published weights do better as is
FUSION_RATE = 1e-3


def tunes_together(settings: Settings, sensors: Sensors) -> bool:
    """Early fusion has an encoder of its own, so its streams always learn alone."""
    return (
        settings.tuning in ("scratch", "one-stage")
        and settings.fusion in set(get_args(NetworkFusion)) - {"early"}
        and set(PAIR) <= set(sensors)
    )


def add_streams(course: Course) -> None:
    """Adds `planes_*` and `features_*` for the photos and the sounds."""
    examples, settings = course.examples, course.settings
    up_to_pool5 = settings.fusion == "middle"
    if examples.photos:
        course.streams["image"] = ImageStream(settings.image, up_to_pool5)
    if examples.sounds:
        course.streams["audio"] = AudioStream(settings.audio, examples.sounds, up_to_pool5)
    for source, sensor in INPUTS.items():
        if stream := course.streams.get(sensor):
            course.network.add(f"planes_{sensor}", stream.planes, source)
            course.network.add(f"features_{sensor}", stream, source)


def tune_streams(course: Course) -> None:
    for sensor, stream in course.streams.items():
        if isinstance(stream.encoder, ScSPM):
            stream.encoder.learn_atoms(partial(_some_planes, course, sensor), course.run)
    steps = {sensor: tuning_steps(course, sensor) for sensor in course.streams}
    rates = {
        f"features_{sensor}": stream.settings.learning_rate
        for sensor, stream in course.streams.items()
        if steps[sensor]
    }
    if rates and tunes_together(course.settings, tuple(steps)):
        _tune_together(course, rates, max(steps.values()))
    else:
        for name, rate in rates.items():
            (sensor,) = course.network.sensors(name)
            course.teach(f"Tuning the {sensor} stream", name, {name: rate}, steps[sensor])
    for sensor in course.streams:
        course.keep(f"features_{sensor}", f"Encoding {sensor} files")


def _some_planes(course: Course, sensor: str) -> Tensor:
    rows = np.flatnonzero(course.examples.having([sensor]))
    return course.gathered([f"planes_{sensor}"], rows[torch.randint(len(rows), (BATCH,))], 1)[0]


def tuning_steps(course: Course, sensor: str) -> int:
    """By default 20 passes over the files, within what two cores do in a few minutes."""
    settings, files = course.streams[sensor].settings, len(course.examples.media(sensor).items)
    if not course.labels.classes or settings.encoder == "scspm":
        return 0
    if settings.steps is not None:
        return settings.steps
    few_sounds = sensor == "audio" and files < MIN_TUNED_SOUNDS
    if few_sounds and settings.starts_trained and not course.settings.tuning:
        return 0
    return int(np.clip(20 * files // BATCH, 60, 300)) if settings.starts_trained else 300


def add_fusion(course: Course, sensors: Sensors) -> tuple[str, Fusion]:
    """The untrained layer that the settings ask for, and the name of its value."""
    widths = [sum(stream.blocks) for stream in course.streams.values()]
    makers: dict[str, Callable[[], Fusion]] = {
        "sum": Sum,
        "product": lambda: Product(len(sensors)),
        "average": Average,
        "concat": Concat,
        "bilinear": lambda: Bilinear(widths),
        "middle": lambda: Middle(widths),
        "early": lambda: Early(
            course.streams["image"], course.settings.tuning in (None, "two-stage")
        ),
    }
    fusion = makers[course.settings.fusion]().eval()
    inputs = [f"{fusion.reads}_{sensor}" for sensor in sensors]
    return course.network.add(named("joined", sensors), fusion, *inputs), fusion


def _tune_together(course: Course, rates: dict[str, float], steps: int) -> None:
    """Only the encoders are kept: the second stage fits what lies above them again."""
    trial, above = course.branch(course.settings), {}
    for sensor, stream in course.streams.items():
        fc8 = nn.Linear(sum(stream.blocks), len(course.labels.classes))
        nn.init.zeros_(fc8.bias)
        above[trial.network.add(f"scores_{sensor}", fc8, f"features_{sensor}")] = FUSION_RATE
    name, fusion = add_fusion(trial, PAIR)
    rates = {**rates, **above, name: FUSION_RATE}
    trial.teach("Tuning both streams", name, rates, steps, fusion.gives_scores)
    course.tuned.update(rates.keys() & course.network.steps)
