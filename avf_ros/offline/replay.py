"""The classifier and the mapper over a bag, without ROS."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from rasterio.crs import CRS

from avf_ros.autonomy.classifier import Classifier
from avf_ros.autonomy.mapper import Mapper, Query, utility_percent
from avf_ros.files.answers import write_observations
from avf_ros.files.bags import BagReader, make, write_bag
from avf_ros.files.rasters import Raster
from avf_ros.messages.grids import encode_occupancy_grid
from avf_ros.messages.habitat import encode_legend, encode_observation
from avf_ros.messages.inputs import DECODERS
from avf_ros.models.bundle import Bundle
from avf_ros.offline.maps import write_maps
from avf_ros.reports.dive_report import Dive, write_report
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Observation, Progress, no_progress
from avf_ros.sensing.refusal import Refusal, blaming

_log = logging.getLogger(__name__)


@dataclass
class Classified:
    observations: list[Observation] = field(default_factory=list)
    depth: Grid | None = None
    """The last grid."""
    problems: Counter[str] = field(default_factory=Counter)
    """How often each input was dropped or set aside, by cause."""


def classify_bag(
    bundle: Bundle, bag: BagReader, raster: Raster | None = None, progress: Progress = no_progress
) -> Classified:
    """One answer for each frame. With `raster`, the bag's own bathymetry is not used."""
    classifier = Classifier(bundle)
    classifier.has_camera = "image" in bag.types
    result = Classified(depth=raster.depth if raster else None)
    wanted = {"image", "pose", *bundle.manifest.sensors} - ({"bathymetry"} if raster else set())
    if raster:
        with blaming(raster.name):
            classifier.add(raster.depth)
    dropped: Counter[str] = Counter()
    first_cause: dict[str, str] = {}
    for done, recorded in enumerate(bag, start=1):
        if recorded.input in wanted:
            try:
                record = DECODERS[recorded.input][recorded.type_name](bag.deserialize(recorded))
                result.observations += classifier.add(record)
                result.depth = record if isinstance(record, Grid) else result.depth
            except Refusal as refusal:
                dropped[recorded.input] += 1
                first_cause.setdefault(recorded.input, str(refusal))
        progress("Replaying", done, bag.message_count)
    result.observations += classifier.stop_waiting()
    for name, count in dropped.items():
        result.problems[f"{name} messages dropped: {first_cause[name]}"] = count
    for observation in result.observations:
        result.problems.update(f"answers without {n}: {why}" for n, why in observation.set_aside)
    return result


def replay(
    bundle: Bundle,
    bag: BagReader,
    folder: Path,
    query: Query | None = None,
    raster: Raster | None = None,
    crs: CRS | None = None,
    progress: Progress = no_progress,
) -> Dive:
    """Write `observations.csv`, the maps, `bag/` and `report.html` into an empty folder."""
    classified = classify_bag(bundle, bag, raster, progress)
    problems = [f"{count} {problem}" for problem, count in classified.problems.items()]
    if not classified.observations:
        cause = problems[0] if problems else "it has no frames, poses or sound for this model"
        raise Refusal(f"{bag.path}: nothing could be classified ({cause}); check the bag")
    if query and not classified.depth:
        raise Refusal(f"{bag.path}: no usable GridMap to query; add --bathymetry")
    for problem in problems:
        _log.warning("%s: %s", bag.path, problem)
    classes = bundle.manifest.classes
    dive = Dive(bundle, classified.observations, classified.depth, problems=problems)
    if classified.depth and bundle.manifest.bathymetry:
        with blaming(raster.name if raster else bag.path):
            index = Mapper(bundle).index(classified.depth, progress)
        utility = index.utility(query) if query else None
        write_maps(folder, index, bundle.manifest, utility, crs or (raster.crs if raster else None))
        dive.habitat, dive.clusters = index.habitat(), index.clusters()
        if query and utility:
            dive.query, dive.utility = query.description, utility_percent(utility)
    write_observations(folder / "observations.csv", classes, dive.observations)
    _record(folder / "bag", dive)
    write_report(folder / "report.html", dive)
    return dive


def _record(path: Path, dive: Dive) -> None:
    """What the nodes would have published."""
    start_ns = min(observation.stamp_ns for observation in dive.observations)
    with write_bag(path) as bag:
        legend = encode_legend(make, dive.bundle.manifest.classes)
        bag.write("/habitat_legend", start_ns, legend, latched=True)
        for topic, grid in (("/habitat_grid", dive.habitat), ("/utility_grid", dive.utility)):
            if grid:
                bag.write(
                    topic, start_ns, encode_occupancy_grid(make, grid, start_ns), latched=True
                )
        for observation in dive.observations:
            bag.write("/habitat", observation.stamp_ns, encode_observation(make, observation))
