"""One ONNX graph of a fixed shape, on a device that it is known to be using."""

import hashlib
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from avf_ros.models.hardware import PROVIDERS, Hardware
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal

# ONNX Runtime reads this as it is imported, and otherwise sends telemetry.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

Feed = dict[str, Array]


class Graph:
    """It runs `rows` at a time. `half` allows TensorRT 16-bit arithmetic."""

    def __init__(
        self, read: Callable[[], bytes], hardware: Hardware, rows: int = 1, half: bool = False
    ) -> None:
        self.rows = rows
        self.failure = ""
        """Why it left the GPU, or cannot run there."""
        self._read, self._hardware, self._half = read, hardware, half
        self._lock = threading.Lock()
        self._open(hardware)
        self.inputs = {value.name: value.shape[1:] for value in self._session.get_inputs()}
        self.outputs = {value.name: value.shape[1:] for value in self._session.get_outputs()}
        """The shape of a row of each."""

    def with_rows(self, rows: int) -> "Graph":
        return Graph(self._read, self._hardware, rows, self._half)

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker gets the weights, as it may not see our files."""
        return Graph, (partial(bytes, self._read()), self._hardware, self.rows, self._half)

    def _open(self, hardware: Hardware) -> None:
        options, model = onnxruntime.SessionOptions(), self._read()
        options.intra_op_num_threads = hardware.threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_free_dimension_override_by_name("batch", self.rows)
        engine = f"{hashlib.sha256(model).hexdigest()[:16]}-{self.rows}"
        providers = hardware.providers(onnxruntime.get_available_providers(), engine, self._half)
        try:
            session = onnxruntime.InferenceSession(model, options, providers=providers)
        except Exception as error:  # ONNX Runtime's have no base class of their own
            raise Refusal(
                f"ONNX Runtime cannot load a graph ({_brief(error)}); upgrade it"
            ) from error
        # A session falls back to another provider in silence, both when it opens and as it runs.
        session.disable_fallback()
        session._model_bytes = None  # it keeps them only for that
        in_use = session.get_providers()[0]
        device = next(name for name, chain in PROVIDERS.items() if chain[0] == in_use)
        if hardware.device not in ("auto", device):
            raise Refusal(
                f"device {hardware.device} was asked for, but ONNX Runtime is using {device}; "
                "install a GPU build of it (the gpu extra, or JetPack's), or use device auto"
            )
        self._session, self.device = session, device
        self._bound = None if device == "cpu" else Bound(session, "cuda")

    def run(self, values: Mapping[str, Array]) -> Feed:
        """All outputs by name, for any number of rows. `values` may hold more than the inputs."""
        feed = {name: values[name] for name in self.inputs}
        if (count := len(next(iter(feed.values())))) == self.rows:
            return dict(zip(self.outputs, self._run(feed), strict=True))
        batches = np.resize(np.arange(count), (-(-count // self.rows), self.rows))
        found = [self._run({name: rows[batch] for name, rows in feed.items()}) for batch in batches]
        joined = (np.concatenate(parts)[:count] for parts in zip(*found, strict=True))
        return dict(zip(self.outputs, joined, strict=True))

    def _run(self, feed: Feed) -> list[Array]:
        with self._lock:  # a GPU's buffers hold one batch
            try:
                if self._bound:
                    results, self.failure = self._bound.run(feed), ""
                    return results
            except Exception as error:
                self.failure = f"{self.device} failed ({_brief(error)})"
                if self._hardware.device != "auto":
                    raise Refusal(
                        f"{self.failure}; device auto would go on with the CPU"
                    ) from error
                self.failure += ", so the CPU has taken over"
                self._open(replace(self._hardware, device="cpu"))
        return self._session.run(None, feed)


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:200]


class Bound:
    """I/O binding: the inputs keep their buffers on the device, and no run allocates any."""

    def __init__(self, session: Any, device: str) -> None:
        self._session, self._device = session, device
        self._binding = session.io_binding()
        self._buffers: dict[str, Any] = {}
        for output in session.get_outputs():
            self._binding.bind_output(output.name, device)

    def run(self, feed: Feed) -> list[Array]:
        for name, value in feed.items():
            if name not in self._buffers:
                buffer = onnxruntime.OrtValue.ortvalue_from_shape_and_type(
                    value.shape, value.dtype.type, self._device
                )
                self._binding.bind_ortvalue_input(name, self._buffers.setdefault(name, buffer))
            self._buffers[name].update_inplace(np.ascontiguousarray(value))
        self._session.run_with_iobinding(self._binding)
        return [result.copy() for result in self._binding.copy_outputs_to_cpu()]
