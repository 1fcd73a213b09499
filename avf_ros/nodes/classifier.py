"""The classifier node: camera, hydrophone, pose and bathymetry in, `habitat` out."""

import time
from collections import deque
from collections.abc import Iterable
from math import nan

import cv2

from avf_ros.autonomy.classifier import Classifier
from avf_ros.messages.habitat import encode_observation
from avf_ros.messages.inputs import inputs_for
from avf_ros.models.bundle import Bundle
from avf_ros.nodes.interfaces import make
from avf_ros.nodes.model_node import ModelNode
from avf_ros.nodes.parameters import ClassifierParameters
from avf_ros.nodes.spinning import run_node
from avf_ros.nodes.views import AnswerViews
from avf_ros.sensing.records import Frame, Observation, Record


class ClassifierNode(ModelNode[ClassifierParameters]):
    def __init__(self) -> None:
        super().__init__("classifier", ClassifierParameters)

    def configure(self, bundle: Bundle, parameters: ClassifierParameters) -> None:
        cv2.setNumThreads(parameters.threads or -1)
        self._settings = parameters
        self._publish = self.output("habitat").publish
        self._views = AnswerViews(self.view, bundle.manifest.classes)
        self.forget_at_cleanup("_views", "_classifier")

    def begin(self, bundle: Bundle) -> set[str]:
        self._classifier = Classifier(bundle, self.chart)
        self._camera_seen_at: float | None = None
        self._oldest: tuple[int | None, float] = (None, 0.0)
        self._answers, self._frames = 0, ""
        self._set_aside: dict[str, str] = {}
        self._arrivals: dict[int, int] = {}
        self._latencies_ms: deque[float] = deque(maxlen=100)
        return inputs_for(bundle.manifest.sensors, self.has_raster)

    def take(self, record: Record) -> None:
        now = time.monotonic()
        if self.inputs.get("image") is None or self.inputs["image"].offer.problem:
            self._camera_seen_at = None
        elif isinstance(record, Frame) or self._camera_seen_at is None:
            self._camera_seen_at = now
        self._classifier.has_camera = (
            self._camera_seen_at is not None
            and now - self._camera_seen_at < self._settings.camera_timeout_s
        )
        answers = self._classifier.add(record)
        if isinstance(record, Frame):
            self._arrivals[record.stamp_ns] = self.arrived_ns
            self._views.see(record)
        self._send(answers)

    def awaited(self) -> Iterable[str]:
        return ("image", "bathymetry") if self._classifier.waiting_since_ns is None else self.inputs

    def tick(self) -> None:
        """When all inputs fall silent no stamp can end a frame's wait, so the clock does."""
        now, waiting = time.monotonic(), self._classifier.waiting_since_ns
        if waiting != self._oldest[0]:
            self._oldest = (waiting, now)
        elif waiting is not None and now - self._oldest[1] > self._settings.max_wait_s:
            self._send(self._classifier.stop_waiting())
        self._frames = str(self.chart.unrelated or "")
        self._views.tick()

    def _send(self, observations: list[Observation]) -> None:
        for observation in observations:
            self._publish(encode_observation(make, observation))
            if arrived_ns := self._arrivals.pop(observation.stamp_ns, None):
                self._latencies_ms.append((time.time_ns() - arrived_ns) / 1e6)
            self._views.add(observation)
            self._answers += 1
            self._set_aside = dict(observation.set_aside)

    def describe(self) -> tuple[dict[str, str], dict[str, object]]:
        problems = dict(self._set_aside)
        if self._frames:
            problems.pop("bathymetry", None)
            problems["frames"] = self._frames
        camera = self.chart.navigation.camera_note or "from tf"
        latencies_ms = sorted(self._latencies_ms.copy()) or [nan]
        return problems, {
            "answers": self._answers,
            "answer rate (Hz)": f"{self.health.rate('answers', self._answers):.1f}",
            "latency, median (ms)": f"{latencies_ms[len(latencies_ms) // 2]:.1f}",
            "latency, longest (ms)": f"{latencies_ms[-1]:.1f}",
            "camera position": camera,
        }


def main() -> int:
    return run_node(ClassifierNode)


if __name__ == "__main__":
    raise SystemExit(main())
