"""The live view. Nothing is drawn unless someone subscribes."""

import time
from collections.abc import Callable
from math import ceil, isnan, sqrt
from typing import Any

import cv2
import numpy as np

from avf_ros.autonomy.evidence import MIN_CONFIDENCE
from avf_ros.autonomy.mapper import Mapper
from avf_ros.autonomy.queries import Query
from avf_ros.messages import views
from avf_ros.messages.grids import ELEVATION, encode_layers
from avf_ros.messages.headers import Message
from avf_ros.nodes.interfaces import make
from avf_ros.sensing.records import Array, Frame, Observation

SHOWN_WIDTH_PX = 640
STRETCH_POINTS, STRETCHES = 200, 400  # eleven hours at 2 Hz; then the oldest is drawn over
MAX_SHOWN_CELLS = 250_000

Offer = Callable[[str], Any]
"""From a view's topic to its publisher; None if its package is not installed."""


class View:
    def __init__(self, publisher: Any) -> None:
        self._publisher, self._watchers = publisher, 0

    @property
    def is_watched(self) -> bool:
        return bool(self._publisher and self._publisher.get_subscription_count())

    def has_newcomer(self) -> bool:
        """Since the last call."""
        before = self._watchers
        self._watchers = self._publisher.get_subscription_count() if self._publisher else 0
        return self._watchers > before

    def show(self, draw: Callable[[], Message]) -> None:
        if self.is_watched:
            self._publisher.publish(draw())


class AnswerViews:
    def __init__(self, offer: Offer, classes: tuple[str, ...]) -> None:
        self._image, self._track, self._classification = (
            View(offer(topic)) for topic in ("habitat_image", "habitat_track", "classification")
        )
        if labels := offer("label_info"):
            labels.publish(views.encode_label_info(make, classes, MIN_CONFIDENCE))
        self._classes = len(classes)
        self._frames: dict[int, Array] = {}
        self._points = np.zeros((STRETCHES, STRETCH_POINTS, 4))
        self._count, self._frame_id, self._next_draw = 0, "", 0.0
        self._undrawn: set[int] = set()

    def see(self, frame: Frame) -> None:
        if self._image.is_watched:
            size = (SHOWN_WIDTH_PX, ceil(SHOWN_WIDTH_PX * frame.rgb.shape[0] / frame.rgb.shape[1]))
            self._frames[frame.stamp_ns] = cv2.resize(frame.rgb, np.minimum(size, 2000).tolist())

    def add(self, answer: Observation) -> None:
        if (rgb := self._frames.pop(answer.stamp_ns, None)) is not None:
            self._image.show(lambda: views.encode_annotated(make, rgb, answer))
        self._classification.show(lambda: views.encode_classification(make, answer))
        if at := answer.position:
            if at.frame_id != self._frame_id:
                self._count, self._frame_id, self._undrawn = 0, at.frame_id, set()
            stretch, place = divmod(self._count, STRETCH_POINTS)
            index = -1 if answer.unknown else answer.probabilities.argmax()
            z_m = 0 if isnan(at.z_m) else at.z_m  # a fix may have no altitude
            self._points[stretch % STRETCHES, place] = (at.x_m, at.y_m, z_m, index)
            self._undrawn.add(stretch % STRETCHES)
            self._count += 1

    def tick(self) -> None:
        """One stretch of the track at a time, so that a newcomer delays no frame."""
        if (now := time.monotonic()) < self._next_draw:
            return
        last, place = divmod(self._count - 1, STRETCH_POINTS)
        if self._track.has_newcomer():
            self._undrawn = set(range(min(last + 1, STRETCHES)))
        if self._undrawn and self._track.is_watched:
            self._undrawn.remove(number := min(self._undrawn))
            points = self._points[number, : place + 1 if number == last % STRETCHES else None]
            self._track.show(
                lambda: views.encode_track(make, number, self._frame_id, points, self._classes)
            )
        self._next_draw = now + (0.05 if len(self._undrawn) > 1 else 0.5)


class MapViews:
    def __init__(self, offer: Offer, classes: tuple[str, ...]) -> None:
        self._cloud, self._layers = View(offer("habitat_cloud")), View(offer("habitat_layers"))
        self._classes = classes

    def has_newcomer(self) -> bool:
        return any([self._cloud.has_newcomer(), self._layers.has_newcomer()])

    def show(self, mapper: Mapper, query: Query | None, stamp_ns: int) -> None:
        if not (self._cloud.is_watched or self._layers.is_watched):
            return
        belief, count = mapper.belief, len(self._classes)
        step = ceil(sqrt(belief.index.depth.values.size / MAX_SHOWN_CELLS))
        depth, habitat = belief.index.depth.thinned(step), belief.habitat().thinned(step)
        self._cloud.show(lambda: views.encode_habitat_cloud(make, habitat, depth, count, stamp_ns))

        def layers() -> dict[str, Array]:
            odds, clusters = belief.probabilities().thinned(step).values, belief.index.clusters()
            indices = {"habitat": habitat.values, "cluster": clusters.thinned(step).values}
            return {
                ELEVATION: -depth.values,
                **{name: np.where(v < 0, np.nan, v) for name, v in indices.items()},
                "confidence": odds.max(2),
                **({"utility": mapper.utility(query).thinned(step).values} if query else {}),
                **{f"p_{name}": odds[..., n] for n, name in enumerate(self._classes)},
            }

        self._layers.show(lambda: encode_layers(make, depth, layers(), stamp_ns))
