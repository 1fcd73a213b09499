"""A network cut into the graphs of a bundle: one for each subset of sensors."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from avf_ros.models.bundle import component_output, head_output
from avf_ros.models.manifest import sensor_subsets
from avf_ros.sensing.records import Progress
from avf_ros.training.export import export_graph
from avf_ros.training.network import INPUTS, Network

PASSED_ON = ("features_", "scores_", "fused_", "visual")
"""What is costly enough to pass between graphs. Each graph works out the rest for itself."""


def write_graphs(
    folder: Path, network: Network, samples: dict[str, Tensor], published: bool, progress: Progress
) -> dict[str, str]:
    """Returns each graph's hash. `samples` is one batch of each sensor's prepared input.

    `published` adds the two sides of Rao's equation 8.
    """
    graphs = _cut(network, published)
    values = dict(samples)
    hashes: dict[str, str] = {}
    for name, (inputs, outputs) in graphs.items():

        def compute(
            *batch: Tensor, inputs: Sequence[str] = inputs, outputs: Sequence[str] = outputs
        ) -> dict[str, Tensor]:
            known = dict(zip(inputs, batch, strict=True))
            return {output: network.compute(output, known) for output in outputs}

        progress("Exporting", len(hashes), len(graphs))
        used = [network.owners[n] for n in network.upstream(outputs, inputs) if n in network.owners]
        batch = {needed: values[needed] for needed in inputs}
        hashes[name], found = export_graph(folder / f"{name}.onnx", compute, used, batch)
        values.update(found)
    return hashes


def _cut(network: Network, published: bool) -> dict[str, tuple[list[str], list[str]]]:
    """Each graph's inputs and outputs, in an order that they can run in."""
    subsets = list(sensor_subsets(network.sensors(*network.steps)))
    wanted = [name(sensors) for sensors in subsets for name in (head_output, component_output)]
    wanted += [
        name for name in network.steps if name.startswith(("kinds_", "likeness_", "novelty_"))
    ]
    wanted += ["expected_visual", "visual"] * (published and "expected_visual" in network.steps)
    graphs = {}
    for sensors in reversed(subsets):
        own = {name for name in network.steps if network.sensors(name) == sensors}
        given = {*INPUTS, *(n for n in network.steps if n.startswith(PASSED_ON) and n not in own)}
        outputs = [name for name in dict.fromkeys(wanted) if name in own]
        inputs = [name for name in network.upstream(outputs, given) if name in given]
        graphs["_".join(sensors)] = (inputs, outputs)
        wanted += inputs
    return dict(reversed(graphs.items()))
