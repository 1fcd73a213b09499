"""The second stage, on frozen encoders: how each `--fusion` gets class scores from its sensors."""

from collections.abc import Callable
from typing import Any, get_args

import torch
from torch import Tensor

from avf_ros.models.bundle import head_output
from avf_ros.models.manifest import sensor_subsets
from avf_ros.training.course import Course
from avf_ros.training.heads import ScoreSum
from avf_ros.training.kernel_machine import KernelMachine
from avf_ros.training.logistic import Logistic
from avf_ros.training.network import Sensors, named
from avf_ros.training.rao import MultimodalAutoencoder, mid_layers, seen_by_rao
from avf_ros.training.settings import KernelFusion, RaoFusion
from avf_ros.training.terrain_statistics import TerrainStatistics
from avf_ros.training.tuning import FUSION_RATE, PAIR, add_fusion, tuning_steps

FUSION_STEPS = 600

Method = Callable[[Course, Sensors], list[str]]
"""Fits what these sensors need, and names the scores to be summed. Each sensor counts once.

It is called for each subset in turn, smaller ones first.
"""


def add_heads(course: Course) -> dict[str, dict[str, Any]]:
    """Adds `p_*` for each subset of the sensors. Returns how each did on held-out rows."""
    method, results = METHODS[course.settings.fusion], {}
    for sensors in sensor_subsets(course.examples.sensors):
        sources = method(course, sensors)
        head = ScoreSum(len(sources), len(course.labels.classes))
        lesson, rows = course.lesson(*sources)
        scores = course.gathered(sources, rows[lesson.fair]) if lesson.fair.any() else []
        result = head.fit(scores, torch.from_numpy(lesson.labels[lesson.fair]))
        course.network.add(head_output(sensors), head.probabilities, *sources)
        results[lesson.title] = {**result, **course.findings.get(lesson.title, {})}
    return results


def _summed(course: Course, sensors: Sensors) -> list[str]:
    """The photo and the terrain are classified together, and the sound's scores are added."""
    parts = (seen_by_rao(sensors), ("audio",) * ("audio" in sensors))
    return [_scores(course, part) for part in parts if part]


def _scores(course: Course, sensors: Sensors) -> str:
    name = named("scores", sensors)
    if name in course.network.steps:
        return name
    if course.settings.fusion in get_args(RaoFusion) and sensors != ("audio",):
        return course.classify(name, Logistic(), *_as_rao_reads(course, sensors))
    if "bathymetry" not in sensors:
        blocks = course.streams[sensors[0]].blocks
        return course.classify(name, Logistic(blocks), named("features", sensors))
    seen = [named("hidden", sensors), "features_image"] * ("image" in sensors)
    return course.classify(name, Logistic(), terrain_statistics(course), *seen)


def terrain_statistics(course: Course) -> str:
    if "statistics" not in course.network.steps:
        inputs = ("relief", "surroundings", "depth")
        statistics = TerrainStatistics(*course.gathered(inputs, course.labelled(("bathymetry",))))
        course.network.add("statistics", statistics, *inputs)
    return "statistics"


def _as_rao_reads(course: Course, sensors: Sensors) -> list[str]:
    """The features of one row of the paper's Tables I and II."""
    network, fusion = course.network, course.settings.fusion
    if fusion == "midlayer":
        return mid_layers(sensors)
    if fusion == "dae":
        if named("dae", sensors) not in network.steps:
            autoencoder = MultimodalAutoencoder(course)
            for subset in sensor_subsets(seen_by_rao(course.examples.sensors)):
                code = autoencoder.from_start if "bathymetry" in subset else autoencoder.from_end
                network.add(named("dae", subset), code, *mid_layers(subset))
        return [named("dae", sensors)]
    if (readout := course.settings.mixrbm.readout) == "component":
        return [
            network.add(named("one_hot", sensors), _one_hot, named("responsibilities", sensors))
        ]
    return [named(readout, sensors)]


def _one_hot(shares: Tensor) -> Tensor:
    return (shares.argmax(1, keepdim=True) == torch.arange(shares.shape[1])).float()


def _through_layer(course: Course, sensors: Sensors) -> list[str]:
    if len(sensors) == 1:
        return _summed(course, sensors)
    name, fusion = add_fusion(course, sensors)
    task = f"Tuning the {course.settings.fusion} fusion"
    if fusion.reads == "planes":
        rate = course.streams["image"].settings.learning_rate
        course.teach(task, name, {name: rate}, tuning_steps(course, "image"))
        course.keep(name, "Encoding pairs", views=1)
    elif list(fusion.parameters()):
        course.teach(task, name, {name: FUSION_RATE}, FUSION_STEPS, fusion.gives_scores)
    return [
        name if fusion.gives_scores else course.classify(named("fused", sensors), Logistic(), name)
    ]


def _through_pair_layer(course: Course, sensors: Sensors) -> list[str]:
    """These layers take a photo and a sound. The terrain's scores are added to theirs."""
    if sensors == PAIR:
        return _through_layer(course, sensors)
    if set(PAIR) < set(sensors):
        return [named("fused", PAIR), "scores_bathymetry"]
    return _summed(course, sensors)


def _through_kernels(course: Course, sensors: Sensors) -> list[str]:
    """A map has too many cells to compare each with the support vectors."""
    scores = [_scores(course, (sensor,)) for sensor in sensors]
    if sensors == ("bathymetry",):
        return scores
    machine = KernelMachine(course.settings.kernel, multiple=course.settings.fusion == "mkl")
    return [course.classify(named("fused", sensors), machine, *scores)]


PAIR_FUSIONS = ("early", "middle", "bilinear")
SCORE_FUSIONS = ("product", "concat", "average")
METHODS: dict[str, Method] = {
    **dict.fromkeys(("sum", *get_args(RaoFusion)), _summed),
    **dict.fromkeys(SCORE_FUSIONS, _through_layer),
    **dict.fromkeys(PAIR_FUSIONS, _through_pair_layer),
    **dict.fromkeys(get_args(KernelFusion), _through_kernels),
}
