"""One ONNX graph, on a device that it is known to be using."""

import os
from collections.abc import Mapping

from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

# ONNX Runtime reads this as it is imported, and otherwise sends telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_PROVIDERS = {
    "tensorrt": ["TensorrtExecutionProvider", "CUDAExecutionProvider"],
    "cuda": ["CUDAExecutionProvider"],
    "cpu": ["CPUExecutionProvider"],
}
DEVICES = ("auto", *_PROVIDERS)


class Graph:
    """`auto` takes CUDA or else the CPU: TensorRT spends minutes on engines at each start.

    With `threads` at 0, one is used for each core.
    """

    def __init__(self, model: bytes, device: str = "cpu", threads: int = 0) -> None:
        if device not in DEVICES:
            raise Refusal(f"there is no device {device!r}; use one of {', '.join(DEVICES)}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        wanted = _PROVIDERS["cuda" if device == "auto" else device]
        offered = [name for name in wanted if name in onnxruntime.get_available_providers()]
        self._session = onnxruntime.InferenceSession(
            model, options, providers=offered or _PROVIDERS["cpu"]
        )
        # A session falls back to another provider in silence, both when it opens and as it runs.
        self._session.disable_fallback()
        in_use = self._session.get_providers()[0]
        self.device = next(name for name, chain in _PROVIDERS.items() if chain[0] == in_use)
        if device not in ("auto", self.device):
            raise Refusal(
                f"device {device} was asked for, but ONNX Runtime is using {self.device}; "
                "install a GPU build of it (the gpu extra, or JetPack's), or use device auto"
            )
        self.inputs = [value.name for value in self._session.get_inputs()]
        self.outputs = [value.name for value in self._session.get_outputs()]

    def run(self, values: Mapping[str, Array]) -> dict[str, Array]:
        """All outputs by name. `values` may hold more than the graph's inputs."""
        results = self._session.run(None, {name: values[name] for name in self.inputs})
        return dict(zip(self.outputs, results, strict=True))
