"""A trained model: graphs that are joined by the names of their inputs and outputs."""

import hashlib
from collections.abc import Container, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from avf_ros.models.graph import Graph
from avf_ros.models.hardware import GPU_MEMORY_MB, Hardware
from avf_ros.models.manifest import FILE_NAME, read_manifest
from avf_ros.sensing.memory import release_memory
from avf_ros.sensing.records import NO_COMPONENT, Array
from avf_ros.sensing.refusal import Refusal

BATCH_VALUES = 384 * 256  # cells times width: a component's layers then stay in the CPU's cache
MAX_BATCH_CELLS = 1024

Values = dict[str, Array]
"""Batches by name: `pixels`, `spectrogram`, those of `Patches.inputs`, and what graphs make."""


def head_output(sensors: Sequence[str]) -> str:
    """The name of the class probabilities from these sensors."""
    return "_".join(["p", *sensors])


def component_output(sensors: Sequence[str]) -> str:
    """The name of the MixRBM's component from these sensors. It has no part for sound."""
    return "_".join(["component", *(sensor for sensor in sensors if sensor != "audio")])


class Bundle:
    """Opens a bundle's folder, checks every graph against its hash, and loads it on `device`."""

    def __init__(
        self,
        folder: Path,
        device: str = "auto",
        threads: int = 1,
        only: Container[str] | None = None,
        gpu_memory_mb: int = GPU_MEMORY_MB,
    ) -> None:
        """`only` names the graphs to load, where not all are needed."""
        self.folder = folder
        self.manifest = manifest = read_manifest(folder)
        self.hash = hashlib.sha256((folder / FILE_NAME).read_bytes()).hexdigest()[:12]
        self._graphs: dict[str, Graph] = {}
        self._makers: dict[str, Graph] = {}
        self._hardware = Hardware(device, threads, gpu_memory_mb)
        for name, sha256 in manifest.graphs.items():
            if only is None or name in only:
                self.load(name)
            else:
                _verified(folder / f"{name}.onnx", sha256)

    def load(self, name: str) -> None:
        """One more graph, if the model has it and it is not loaded yet."""
        if name in self.manifest.graphs.keys() - self._graphs.keys():
            read = partial(_verified, self.folder / f"{name}.onnx", self.manifest.graphs[name])
            # Only an encoder has enough work to share. A map gives each thread a batch instead.
            threads = self._hardware.threads if name in ("image", "audio") else 1
            hardware, half = replace(self._hardware, threads=threads), name in self.manifest.half
            self._check_shapes(graph := Graph(read, hardware, half=half))
            self._graphs[name] = graph
            self._makers.update(dict.fromkeys(graph.outputs, graph))
            release_memory()

    def _check_shapes(self, graph: Graph) -> None:
        """No hash covers the manifest, so it is checked against the graphs."""
        shapes = {name: list(shape) for name, shape in self._input_shapes().items()}
        for name, shape in (graph.inputs | graph.outputs).items():
            wanted = [len(self.manifest.classes)] if name.startswith("p_") else shapes.get(name)
            if wanted not in (None, shape):
                raise Refusal(
                    f"{self.folder / FILE_NAME}: damaged (it gives {name} the shape {wanted}, "
                    f"and the graph {shape}); copy the bundle again"
                )

    @property
    def device(self) -> str:
        return "+".join(sorted({graph.device for graph in self._in_use})) or "cpu"

    @property
    def failure(self) -> str:
        """What has gone wrong with the GPU; empty if nothing."""
        return next((graph.failure for graph in self._in_use if graph.failure), "")

    @property
    def _in_use(self) -> list[Graph]:
        return [*self._graphs.values(), *filter(None, [vars(self).get("map_graph")])]

    @cached_property
    def map_graph(self) -> Graph:
        """The terrain's graph, for many cells at a time."""
        graph = self._graphs["bathymetry"]
        mapped = (name for name in graph.outputs if name.startswith(("p_", "kinds_", "expected_")))
        return graph.with_rows(min(BATCH_VALUES // max(map(self.width, mapped)), MAX_BATCH_CELLS))

    def for_tiles(self) -> "Bundle":
        """One that only maps, and so is small enough to send."""
        graph, bundle = self.map_graph, copy(self)
        bundle._graphs, bundle._makers = {}, dict.fromkeys(graph.outputs, graph)
        return bundle

    def offers(self, name: str) -> bool:
        return name in self._makers

    def width(self, name: str) -> int:
        return int(self._makers[name].outputs[name][0])

    def compute(self, name: str, values: Values) -> Array:
        """The value `name`. Runs only the graphs whose outputs `values` lacks, and adds those."""
        if name not in values:
            graph = self._makers[name]
            for needed in graph.inputs:
                self.compute(needed, values)
            values.update(graph.run(values))
        return values[name]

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

    def _input_shapes(self) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {}
        if image := self.manifest.image:
            shapes["pixels"] = (image.size_px, image.size_px, 3)
        if audio := self.manifest.audio:
            shapes["spectrogram"] = (audio.bands, audio.columns)
        if terrain := self.manifest.bathymetry:
            cells = (terrain.patch_cells**2,)
            shapes.update(relief=cells, surroundings=cells, depth=())
        return shapes

    def blank_inputs(self) -> Values:
        """A batch of one for every sensor."""
        return {
            name: np.zeros((1, *shape), np.uint8 if name == "pixels" else np.float32)
            for name, shape in self._input_shapes().items()
        }


def _verified(path: Path, sha256: str) -> bytes:
    if not path.is_file():
        raise Refusal(f"{path}: missing; copy the bundle again")
    model = path.read_bytes()
    if hashlib.sha256(model).hexdigest() != sha256:
        raise Refusal(f"{path}: its hash is not the manifest's; copy the bundle again")
    return model
