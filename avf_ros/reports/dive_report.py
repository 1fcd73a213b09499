"""A dive's report.html."""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from avf_ros.models.bundle import Bundle
from avf_ros.reports import map_pictures
from avf_ros.reports.pages import write_page
from avf_ros.reports.pictures import class_colours
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Observation


@dataclass
class Dive:
    """What was published during a dive, live or replayed."""

    bundle: Bundle
    observations: Sequence[Observation]
    depth: Grid | None
    habitat: Grid | None = None
    utility: Grid | None = None
    """0..100, and -1 where unknown."""
    query: str = ""
    problems: Sequence[str] = ()
    clusters: Grid | None = None


def write_report(path: Path, dive: Dive) -> None:
    classes = dive.bundle.manifest.classes
    pictures = {}
    if any(observation.position for observation in dive.observations):
        pictures["track"] = map_pictures.track_picture(dive.depth, dive.observations)
    if dive.habitat:
        pictures["habitat"] = map_pictures.class_picture(dive.habitat, len(classes))
    if dive.clusters:
        components = dive.bundle.manifest.components
        pictures["clusters"] = map_pictures.class_picture(dive.clusters, components, "Cluster")
    if dive.utility:
        pictures["utility"] = map_pictures.utility_picture(dive.utility)
    write_page(
        path,
        "dive_report.html",
        dive=dive,
        manifest=dive.bundle.manifest,
        pictures={name: b64encode(png).decode() for name, png in pictures.items()},
        colours=dict(zip(classes, class_colours(len(classes)), strict=True)),
        trusted=Counter(o.label for o in dive.observations if not o.unknown),
        flagged=Counter(o.label for o in dive.observations if o.unknown),
        sensors=Counter(" + ".join(o.sensors) or "none" for o in dive.observations),
    )
