"""A trained model: graphs that are joined by the names of their inputs and outputs."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import numpy as np

from avf_ros.models.graph import Graph
from avf_ros.models.manifest import FILE_NAME, read_manifest
from avf_ros.sensing.records import NO_COMPONENT, Array
from avf_ros.sensing.refusal import Refusal

Values = dict[str, Array]
"""Batches by name: `pixels`, `spectrogram`, those of `Patches.inputs`, and what graphs make."""


def sensor_subsets(sensors: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for count in range(1, len(sensors) + 1):
        yield from combinations(sensors, count)


def head_output(sensors: Sequence[str]) -> str:
    """The name of the class probabilities from these sensors."""
    return "_".join(["p", *sensors])


def component_output(sensors: Sequence[str]) -> str:
    """The name of the MixRBM's component from these sensors. It has no part for sound."""
    return "_".join(["component", *(sensor for sensor in sensors if sensor != "audio")])


class Bundle:
    """Opens a bundle's folder, checks every graph against its hash, and loads it on `device`."""

    def __init__(
        self, folder: Path, device: str = "auto", threads: int = 0, load: bool = True
    ) -> None:
        """Without `load`, only the manifest is read."""
        self.folder = folder
        self._threads = threads or os.cpu_count() or 1
        self.manifest = read_manifest(folder)
        self.hash = hashlib.sha256((folder / FILE_NAME).read_bytes()).hexdigest()[:12]
        graphs = [
            # A map is faster with a batch for each thread than with threads sharing a batch.
            Graph(
                _verified(folder / f"{name}.onnx", sha256),
                device,
                1 if name == "bathymetry" else threads,
            )
            for name, sha256 in self.manifest.graphs.items()
            if load
        ]
        self.device = "+".join(sorted({graph.device for graph in graphs})) or "cpu"
        self._makers = {output: graph for graph in graphs for output in graph.outputs}

    def offers(self, name: str) -> bool:
        return name in self._makers

    def width(self, name: str) -> int:
        return int(self.compute(name, self.blank_inputs()).shape[1])

    def compute(self, name: str, values: Values) -> Array:
        """The value `name`. Runs only the graphs whose outputs `values` lacks, and adds those."""
        if name not in values:
            graph = self._makers[name]
            for needed in graph.inputs:
                self.compute(needed, values)
            values.update(graph.run(values))
        return values[name]

    def in_parallel(self, work: Callable[[int], int], batches: Iterable[int]) -> Iterator[int]:
        """`map(work, batches)` on this bundle's threads. It starts only a few batches ahead."""
        started: deque[Future[int]] = deque()
        with ThreadPoolExecutor(self._threads) as pool:
            for batch in batches:
                started.append(pool.submit(work, batch))
                if len(started) > 2 * self._threads:
                    yield started.popleft().result()
            yield from (future.result() for future in started)

    def probabilities(self, sensors: Sequence[str], values: Values) -> Array:
        """[n, classes] from these sensors; with none, one row of the training shares."""
        if not sensors:
            return np.array([self.manifest.class_shares], np.float32)
        return self.compute(head_output(sensors), values)

    def component(self, sensors: Sequence[str], values: Values) -> int:
        """The first row's cluster."""
        name = component_output(sensors)
        return int(self.compute(name, values)[0]) if self.offers(name) else NO_COMPONENT

    def warm_up(self) -> None:
        """Run every graph once: the first run on a GPU can take ten seconds."""
        values = self.blank_inputs()
        for name in self._makers:
            self.compute(name, values)

    def blank_inputs(self) -> Values:
        """A batch of one for every sensor."""
        manifest = self.manifest
        values: Values = {}
        if image := manifest.image:
            values["pixels"] = np.zeros((1, image.size_px, image.size_px, 3), np.uint8)
        if audio := manifest.audio:
            values["spectrogram"] = np.zeros((1, audio.bands, audio.columns), np.float32)
        if terrain := manifest.bathymetry:
            for name in ("relief", "surroundings"):
                values[name] = np.zeros((1, terrain.patch_cells**2), np.float32)
            values["depth"] = np.full(1, terrain.depth_min_m, np.float32)
        return values


def _verified(path: Path, sha256: str) -> bytes:
    if not path.is_file():
        raise Refusal(f"{path}: missing; copy the bundle again")
    model = path.read_bytes()
    if hashlib.sha256(model).hexdigest() != sha256:
        raise Refusal(f"{path}: its hash is not the manifest's; copy the bundle again")
    return model
