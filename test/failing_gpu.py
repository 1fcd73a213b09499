"""Simulates a GPU: sessions claim CUDA, run on the CPU, and fail once a file exists."""

from pathlib import Path

from avf_ros.models import graph


def install(trigger, patch=setattr):
    runtime = graph.onnxruntime
    session, bound = runtime.InferenceSession, graph.Bound

    class Session(session):
        def __init__(self, model, options, providers):
            self.claimed = [name for name, _ in providers]
            super().__init__(model, options, providers=["CPUExecutionProvider"])

        def get_providers(self):
            return self.claimed

        def run_with_iobinding(self, binding):
            if Path(trigger).exists():
                raise RuntimeError("CUDA failure 719: unspecified launch failure")
            super().run_with_iobinding(binding)

    offered = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    patch(runtime, "InferenceSession", Session)
    patch(runtime, "get_available_providers", lambda: offered)
    patch(graph, "Bound", lambda opened, device: bound(opened, "cpu"))
