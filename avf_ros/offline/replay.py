"""The classifier and the mapper over a bag, without ROS."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

from avf_ros.autonomy.chart import Chart
from avf_ros.autonomy.classifier import Classifier
from avf_ros.autonomy.mapper import Mapper, cost
from avf_ros.autonomy.queries import Query
from avf_ros.files.answers import write_observations
from avf_ros.files.bag_writer import write_bag
from avf_ros.files.bags import BagReader
from avf_ros.files.message_types import make
from avf_ros.files.rasters import Raster
from avf_ros.messages.grids import encode_occupancy_grid
from avf_ros.messages.habitat import encode_legend, encode_observation
from avf_ros.models.bundle import Bundle
from avf_ros.offline.intake import Intake
from avf_ros.offline.maps import write_maps
from avf_ros.reports.dive_report import Dive, write_report
from avf_ros.sensing.records import Observation, Progress, no_progress
from avf_ros.sensing.refusal import Refusal, blaming

_log = logging.getLogger(__name__)


def classify_bag(
    bundle: Bundle, bag: BagReader, chart: Chart, progress: Progress = no_progress
) -> tuple[list[Observation], list[str]]:
    """One answer for each frame; and how often each input was dropped or set aside, by cause."""
    classifier, answers = Classifier(bundle, chart), list[Observation]()
    classifier.has_camera = "image" in bag.types
    intake = Intake(chart, lambda record, *_: answers.extend(classifier.add(record)))
    intake.read(bag, bag, progress)
    answers += classifier.stop_waiting()
    if unrelated := intake.unrelated:
        raise Refusal(f"{bag.path}: {unrelated}")
    set_aside = Counter(pair for answer in answers for pair in answer.set_aside)
    without = [f"{count} answers without {name}: {why}" for (name, why), count in set_aside.items()]
    return answers, intake.problems + without


def replay(
    bundle: Bundle,
    bag: BagReader,
    chart: Chart,
    folder: Path,
    query: Query | None = None,
    raster: Raster | None = None,
    progress: Progress = no_progress,
) -> Dive:
    """Write `observations.csv`, the maps, `bag/` and `report.html` into an empty folder.

    `raster` is the file that `chart` was given, if any.
    """
    answers, problems = classify_bag(bundle, bag, chart, progress)
    if not answers:
        cause = problems[0] if problems else "it has no frames, poses or sound for this model"
        raise Refusal(f"{bag.path}: nothing could be classified ({cause}); check the bag")
    depth, system = chart.depth, chart.navigation.system
    if query and not depth:
        cause = "".join(f" ({line})" for line in problems if "bathymetry messages" in line)
        raise Refusal(f"{bag.path}: no usable bathymetry to query{cause}; add --bathymetry")
    for problem in problems:
        _log.warning("%s: %s", bag.path, problem)
    dive = Dive(bundle, answers, None, problems=problems)
    if depth:
        mapper = Mapper(bundle, system=system)
        with blaming(raster.name if raster else bag.path):
            mapper.set_depth(
                replace(depth, system=depth.system or system), progress, chart.is_growing
            )
        if problem := mapper.indexer.problem:
            problems.append(problem)
            _log.warning("%s: %s", raster.name if raster else bag.path, problem)
        for answer in answers:
            mapper.learn(answer)
        write_maps(folder, mapper, bundle.manifest, query, raster.stored if raster else None)
        mapper.show_in_system()
        belief = mapper.belief
        dive.depth, dive.habitat, dive.clusters = (
            belief.index.depth,
            belief.habitat(),
            belief.index.clusters(),
        )
        if query:
            dive.query, dive.utility = query.description, mapper.percent(query)
    write_observations(folder / "observations.csv", bundle.manifest.classes, answers, chart.degrees)
    _record(folder / "bag", dive)
    write_report(folder / "report.html", dive)
    return dive


def _record(path: Path, dive: Dive) -> None:
    """What the nodes would have published."""
    start_ns = min(observation.stamp_ns for observation in dive.observations)
    with write_bag(path) as bag:
        legend = encode_legend(make, dive.bundle.manifest.classes)
        bag.write("/habitat_legend", start_ns, legend, latched=True)
        costs = dive.utility and cost(dive.utility)
        grids = {"/habitat_grid": dive.habitat, "/utility_grid": dive.utility, "/cost_grid": costs}
        for topic, grid in grids.items():
            if grid:
                bag.write(
                    topic, start_ns, encode_occupancy_grid(make, grid, start_ns), latched=True
                )
        for observation in dive.observations:
            bag.write("/habitat", observation.stamp_ns, encode_observation(make, observation))
