"""The classifier, the mapper and the planner over a bag, without ROS."""

import logging
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from avf_ros.autonomy.chart import Chart
from avf_ros.autonomy.classifier import Classifier
from avf_ros.autonomy.mapper import Mapper, cost, reward
from avf_ros.autonomy.queries import Query
from avf_ros.autonomy.survey_request import Limits, SurveyRequest
from avf_ros.files.answers import write_observations
from avf_ros.files.bag_writer import write_bag
from avf_ros.files.bags import BagReader
from avf_ros.files.message_types import make
from avf_ros.files.rasters import Raster
from avf_ros.messages.grids import coarsening_note, encode_occupancy_grid
from avf_ros.messages.habitat import encode_legend, encode_observation
from avf_ros.messages.headers import Message
from avf_ros.messages.paths import encode_path
from avf_ros.models.bundle import Bundle
from avf_ros.offline.intake import Intake
from avf_ros.offline.maps import write_maps
from avf_ros.reports.dive_report import Dive, write_report
from avf_ros.sensing.records import Progress, Record, no_progress
from avf_ros.sensing.refusal import Refusal, blaming

_log = logging.getLogger(__name__)


def classify_bag(
    bundle: Bundle, bag: BagReader, chart: Chart, progress: Progress = no_progress
) -> Dive:
    """One answer for each frame; and how often each input was dropped or set aside, by cause."""
    classifier, dive, now_ns = Classifier(bundle, chart), Dive(bundle), 0
    classifier.has_camera = "image" in bag.types

    def take(record: Record, message: Message, arrival_ns: int) -> None:
        nonlocal now_ns
        now_ns = arrival_ns
        for answer in classifier.add(record):
            dive.add(answer, now_ns)

    (intake := Intake(chart, take)).read(bag, bag, progress, classifier.look)
    for answer in classifier.stop_waiting():
        dive.add(answer, now_ns)
    if unrelated := intake.unrelated:
        raise Refusal(f"{bag.path}: {unrelated}")
    set_aside = Counter(pair for answer in dive.observations for pair in answer.set_aside)
    without = [f"{count} answers without {name}: {why}" for (name, why), count in set_aside.items()]
    dive.problems = intake.problems + without
    return dive


def replay(
    bundle: Bundle,
    bag: BagReader,
    chart: Chart,
    folder: Path,
    query: Query | None = None,
    raster: Raster | None = None,
    progress: Progress = no_progress,
    budget_m: float = 0.0,
) -> Dive:
    """Write `observations.csv`, the maps, `bag/` and `report.html` into an empty folder.

    `raster` is the file that `chart` was given, if any. With a query, a path of `budget_m` is
    planned from where the dive ended.
    """
    dive = classify_bag(bundle, bag, chart, progress)
    answers, problems = dive.observations, dive.problems
    if not answers:
        cause = problems[0] if problems else "it has no frames, poses or sound for this model"
        raise Refusal(f"{bag.path}: nothing could be classified ({cause}); check the bag")
    if query and not chart.depth:
        cause = "".join(f" ({line})" for line in problems if "bathymetry messages" in line)
        raise Refusal(f"{bag.path}: no usable bathymetry to query{cause}; add --bathymetry")
    if chart.depth:
        with blaming(raster.name if raster else bag.path):
            _map(dive, chart, folder, query, raster, progress)
    if query and budget_m:
        _plan(dive, budget_m)
    for problem in problems:
        _log.warning("%s: %s", bag.path, problem)
    dive.settings = {
        "bag": bag.path.resolve().name,
        **{f"{name} topic": topic for name, topic in bag.topics.items()},
        **({"bathymetry": Path(raster.name).name} if raster else {}),
        **{name: value for name, value in asdict(chart.conventions).items() if value},
        **asdict(chart.pairing),
    }
    write_observations(folder / "observations.csv", bundle.manifest.classes, answers, chart.degrees)
    _record(folder / "bag", dive)
    write_report(folder / "report.html", dive)
    return dive


def _map(
    dive: Dive,
    chart: Chart,
    folder: Path,
    query: Query | None,
    raster: Raster | None,
    progress: Progress,
) -> None:
    depth, system = chart.depth, chart.navigation.system
    assert depth
    mapper = Mapper(dive.bundle, system=system)
    mapper.set_depth(replace(depth, system=depth.system or system), progress, chart.is_growing)
    for answer in dive.observations:
        mapper.learn(answer)
    write_maps(folder, mapper, dive.bundle.manifest, query, raster.stored if raster else None)
    mapper.show_in_system()
    belief = mapper.belief
    confidence = (odds := belief.probabilities()).values.max(2)
    dive.depth, dive.grids = (
        belief.index.depth,
        {
            "habitat": belief.habitat(),
            "clusters": belief.index.clusters(),
            "confidence": odds.with_values(np.fmax(np.rint(100 * confidence), -1).astype(np.int8)),
        },
    )
    if query:
        dive.query, dive.grids["utility"] = query.description, mapper.percent(query)
    dive.problems += filter(None, (mapper.indexer.problem, coarsening_note(dive.depth)))


def _plan(dive: Dive, budget_m: float) -> None:
    from avf_ros.autonomy.planner import plan_survey  # SciPy takes a while to load

    depth = dive.depth
    assert depth
    places = (answer.position for answer in reversed(dive.observations))
    on_map = (at for at in places if at and at.frame_id == depth.frame_id)
    try:
        if not (end := next((at for at in on_map if np.isfinite(depth.at(at.x_m, at.y_m))), None)):
            raise Refusal("the vehicle was never over the map")
        request = SurveyRequest((end.x_m, end.y_m), budget_m, Limits())
        dive.path = plan_survey(reward(dive.grids["utility"]), depth, request).points
    except Refusal as refusal:
        dive.problems.append(f"no path is planned: {refusal}")


def _record(path: Path, dive: Dive) -> None:
    """What the nodes would have published."""
    start_ns = max(min(observation.stamp_ns for observation in dive.observations), 0)
    last_ns, grids = dive.observations[-1].stamp_ns, dive.grids
    grids = {**grids, "cost": cost(grids["utility"])} if "utility" in grids else grids
    latched = {
        "/habitat_legend": encode_legend(make, dive.bundle.manifest.classes),
        **{
            f"/{name}_grid": encode_occupancy_grid(make, grids[name], last_ns)
            for name in ("habitat", "utility", "cost")
            if name in grids
        },
    }
    if dive.depth and dive.path is not None:
        latched["/survey_path"] = encode_path(make, dive.path, dive.depth.frame_id, last_ns)
    with write_bag(path) as bag:
        for topic, message in latched.items():
            bag.write(topic, start_ns, message, latched=True)
        for answer in dive.observations:
            bag.write("/habitat", max(answer.stamp_ns, 0), encode_observation(make, answer))
