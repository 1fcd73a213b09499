"""Usage: python -m benchmarks.devices MODEL. It needs only what the vehicle has."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from avf_ros.models.bundle import Bundle
from avf_ros.models.hardware import PROVIDERS
from avf_ros.sensing.refusal import Refusal


def milliseconds(work: Callable[[], object]) -> list[float]:
    """The median and the 99th percentile."""
    work()
    times = [time.perf_counter()]
    for _ in range(200):
        work()
        times.append(time.perf_counter())
    return (np.percentile(np.diff(times), [50, 99]) * 1e3).tolist()


def measure(model: Path, device: str) -> str:
    start = time.perf_counter()
    (bundle := Bundle(model, device, threads=1)).warm_up()
    line, blank = f"ready in {time.perf_counter() - start:.1f} s", bundle.blank_inputs()
    answer_ms = milliseconds(lambda: bundle.probabilities(bundle.manifest.sensors, dict(blank)))
    line += "; an answer in {:.2f} ms, p99 {:.2f} ms".format(*answer_ms)
    if bundle.manifest.bathymetry:
        graph = bundle.map_graph
        batch = {name: blank[name].repeat(graph.rows, 0) for name in graph.inputs}
        line += f"; {graph.rows / milliseconds(lambda: graph.run(batch))[0] * 1e3:,.0f} cells/s"
    return line


if __name__ == "__main__":
    for name in reversed(PROVIDERS):
        try:
            print(f"{name}: {measure(Path(sys.argv[1]), name)}", flush=True)
        except Refusal as refusal:
            print(f"{name}: {refusal}")
