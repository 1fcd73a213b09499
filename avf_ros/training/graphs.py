"""The graphs of a bundle, and the names of the values that join them."""

from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from avf_ros.models.bundle import head_output
from avf_ros.sensing.records import Progress
from avf_ros.training.export import Compute, export_graph
from avf_ros.training.fusion import ScoreSum, score_sources
from avf_ros.training.rao import RaoModel
from avf_ros.training.streams import AudioStream, ImageStream


@dataclass(frozen=True)
class Networks:
    image: ImageStream | None
    audio: AudioStream | None
    rao: RaoModel | None
    heads: dict[tuple[str, ...], ScoreSum]


def write_graphs(
    folder: Path, networks: Networks, samples: dict[str, Tensor], progress: Progress
) -> dict[str, str]:
    """Returns each graph's hash. `samples` is one batch of each sensor's prepared input."""
    graphs = _graphs(networks)
    values, hashes = dict(samples), {}
    for name, (compute, modules, inputs) in graphs.items():
        batch = {needed: values[needed] for needed in inputs}
        hashes[name], outputs = export_graph(folder / f"{name}.onnx", compute, modules, batch)
        values.update(outputs)
        progress("Exporting", len(hashes), len(graphs))
    return hashes


def _graphs(networks: Networks) -> dict[str, tuple[Compute, list[nn.Module], list[str]]]:
    image, audio, rao = networks.image, networks.audio, networks.rao
    visual = rao.visual if rao else None
    graphs: dict[str, tuple[Compute, list[nn.Module], list[str]]] = {}
    if image:

        def see(pixels: Tensor) -> dict[str, Tensor]:
            features = image.features(pixels)
            scores = {"image_scores": image.fc8(features)}
            return {**scores, "visual": visual(features)} if visual else scores

        graphs["image"] = (see, [image, visual] if visual else [image], ["pixels"])
    if audio:
        graphs["audio"] = (lambda x: {"audio_scores": audio(x)}, [audio], ["spectrogram"])
    if rao:
        graphs["terrain"] = (rao.from_terrain, [rao], ["relief", "depth"])
    if rao and visual:
        graphs["joint"] = (rao.from_both, [rao], ["relief", "depth", "visual"])
    for sensors, head in networks.heads.items():

        def fuse(
            *scores: Tensor, head: ScoreSum = head, name: str = head_output(sensors)
        ) -> dict[str, Tensor]:
            return {name: head(scores).softmax(1)}

        graphs["_".join(["head", *sensors])] = (fuse, [head], score_sources(sensors))
    return graphs
