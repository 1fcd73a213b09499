"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from avf_ros.sensing.refusal import Refusal, blaming

if TYPE_CHECKING:
    from avf_ros.autonomy.mapper import Query
    from avf_ros.models.bundle import Bundle

Model = Annotated[Path, Argument(help="A model bundle, from `avf train`.")]
Table = Annotated[Path, Argument(help="A survey table (CSV).")]
Bag = Annotated[Path, Argument(help="A ROS 2 bag's folder.")]
OutFolder = Annotated[Path, Option(help="The folder for the results.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the results of an earlier run.")]
Bathymetry = Annotated[Path | None, Option(help="A GeoTIFF of the seabed, in metres.")]
Device = Annotated[str, Option(help="auto, tensorrt, cuda or cpu.")]
QueryImage = Annotated[Path | None, Option(help="Where does the seabed look like this photo?")]
QueryClass = Annotated[str | None, Option(help="Where is this class likely?")]
Namespace = Annotated[str, Option(help="The ROS namespace of the nodes.")]
Topics = Annotated[
    list[str] | None,
    Option("--topic", metavar="INPUT=TOPIC", help="The topic of image, audio, bathymetry or pose."),
]

MAP_FILES = ("habitat.tif", "probabilities.tif", "clusters.tif", "utility.tif")
REPLAY_FILES = (*MAP_FILES, "observations.csv", "bag", "report.html")


def parse_topics(pairs: list[str] | None) -> dict[str, str]:
    from avf_ros.messages.inputs import DECODERS

    topics = {name: topic for name, _, topic in (pair.partition("=") for pair in pairs or ())}
    for name, topic in topics.items():
        if name not in DECODERS or not topic:
            raise Refusal(f"--topic {name}: write INPUT=TOPIC, with one of {', '.join(DECODERS)}")
    return topics


def open_bundle(model: Path, device: str, threads: int = 0) -> "Bundle":
    from avf_ros.cli.terminal import say
    from avf_ros.models.bundle import Bundle

    bundle = Bundle(model, device, threads)
    say(f"Model {bundle.hash} on {bundle.device}. {bundle.manifest.note}".strip())
    return bundle


def parse_query(bundle: "Bundle", image: Path | None, class_name: str | None) -> "Query | None":
    from avf_ros.autonomy.mapper import Mapper
    from avf_ros.files.photos import read_photo

    if not (image or class_name):
        return None
    mapper, photo = Mapper(bundle), read_photo(image) if image else None
    with blaming(image or bundle.folder):
        return mapper.query(photo, class_name or "")
