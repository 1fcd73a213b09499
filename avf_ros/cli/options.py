"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from avf_ros.sensing.conventions import Conventions, GridConventions, setting
from avf_ros.sensing.refusal import Refusal, blaming

if TYPE_CHECKING:
    from avf_ros.autonomy.chart import Chart
    from avf_ros.autonomy.queries import Query
    from avf_ros.files.rasters import Raster
    from avf_ros.models.bundle import Bundle

Model = Annotated[Path, Argument(help="A model bundle, from `avf train`.")]
Table = Annotated[Path, Argument(help="A survey table (CSV), or a folder for each class.")]
Bag = Annotated[Path, Argument(help="A ROS 2 bag's folder, or a ROS 1 .bag file.")]
OutFolder = Annotated[Path, Option(help="The folder for the results.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the results of an earlier run.")]
RASTER = "The seabed: GeoTIFF, BAG, ESRI ASCII, NetCDF or XYZ."
Bathymetry = Annotated[Path | None, Option(help=RASTER)]
Start = Annotated[float, Option(min=0, metavar="SECONDS", help="Begin this far into the bag.")]
Device = Annotated[str, Option(help="auto, tensorrt, cuda or cpu.")]
Namespace = Annotated[str, Option(help="The ROS namespace of the nodes.")]
Topics = Annotated[
    list[str] | None,
    Option(
        "--topic", metavar="INPUT=TOPIC", help="The topic of image, audio, bathymetry, pose or tf."
    ),
]

_MAPS = ("habitat", "probabilities", "clusters", "utility")
MAP_FILES = tuple(f"{name}.tif{beside}" for name in _MAPS for beside in ("", ".aux.xml"))
REPLAY_FILES = (*MAP_FILES, "observations.csv", "bag", "report.html")


PANELS = {
    "asked": "The query",
    "limits": "Limits, in metres",
    "conventions": "What the inputs leave unsaid",
}


@dataclass(frozen=True)
class QueryOptions:
    query_image: list[Path] | None = setting(
        None, "Where does the seabed look like this? Repeatable"
    )
    query_sound: Path | None = setting(None, "Where does it sound like this?")
    query_class: str | None = setting(None, "Where is this class likely?")
    explore: bool = setting(False, "Where would a look teach the most?")


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Offers each field of the command's keyword-only dataclasses as an option of its own."""
    parameters = dict(inspect.signature(command).parameters)
    kinds = {name: parameters.pop(name).annotation for name in PANELS if name in parameters}
    for name, kind in kinds.items():
        for each in fields(kind):
            flag = "--" + each.name.removesuffix("_m").replace("_", "-")
            option = Option(flag, help=each.metadata["help"], rich_help_panel=PANELS[name])
            parameters[each.name] = inspect.Parameter(
                each.name,
                inspect.Parameter.KEYWORD_ONLY,
                default=each.default,
                annotation=Annotated[each.type, option],
            )

    @wraps(command)
    def offered(**given: Any) -> None:
        for name, kind in kinds.items():
            given[name] = kind(**{each.name: given.pop(each.name) for each in fields(kind)})
        command(**given)

    vars(offered)["__signature__"] = inspect.Signature(list(parameters.values()))
    offered.__annotations__ = {name: each.annotation for name, each in parameters.items()}
    return offered


def open_raster(path: Path | None, conventions: GridConventions) -> "Raster | None":
    if path is None:
        return None
    from avf_ros.files.rasters import read_bathymetry

    return read_bathymetry(path, conventions)


def open_chart(bundle: "Bundle", conventions: Conventions, raster: "Raster | None") -> "Chart":
    from avf_ros.autonomy.chart import Chart

    if not (raster and (spec := bundle.manifest.bathymetry)):
        return Chart(bundle.manifest.bathymetry, conventions)
    with blaming(raster.name):
        return Chart(spec, conventions, raster=raster.depth)


def parse_topics(pairs: list[str] | None) -> dict[str, str]:
    from avf_ros.messages.inputs import INPUTS

    topics = {name: topic for name, _, topic in (pair.partition("=") for pair in pairs or ())}
    for name, topic in topics.items():
        if name not in INPUTS or not topic:
            raise Refusal(f"--topic {name}: write INPUT=TOPIC, with one of {', '.join(INPUTS)}")
    return topics


def open_bundle(model: Path, device: str, only: Sequence[str] | None = None) -> "Bundle":
    """The commands spread frames, rows and tiles over the cores, so each call gets one thread."""
    import cv2

    from avf_ros.cli.terminal import say
    from avf_ros.models.bundle import Bundle

    cv2.setNumThreads(1)
    bundle = Bundle(model, device, only=only)
    say(f"Model {bundle.hash} on {bundle.device}. {bundle.manifest.note}".strip())
    return bundle


def parse_query(bundle: "Bundle", asked: QueryOptions) -> "Query | None":
    from avf_ros.autonomy.queries import make_query
    from avf_ros.files.queries import read_query

    if not any(vars(asked).values()):
        return None
    photos, sound = read_query(asked.query_image or (), asked.query_sound, bundle.manifest.audio)
    with blaming(", ".join(map(str, asked.query_image or [asked.query_sound or bundle.folder]))):
        return make_query(bundle, photos, sound, asked.query_class or "", explore=asked.explore)
