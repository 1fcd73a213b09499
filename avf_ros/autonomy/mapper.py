"""Habitat and utility maps that learn from the classifier's answers."""

import cv2
import numpy as np

from avf_ros.autonomy.belief import Belief
from avf_ros.autonomy.indexer import Indexer
from avf_ros.autonomy.map_index import MapIndex
from avf_ros.autonomy.queries import KINDS, PUBLISHED, Query
from avf_ros.autonomy.sightings import Sightings
from avf_ros.models.bundle import Bundle
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Array, Observation, Progress, no_progress
from avf_ros.sensing.refusal import Refusal

KNEE = 90  # the points above this are kept for ground that proves better than any in the prior
TOP_WEIGHT = 9
SCALE_CELLS = 100_000
MAX_COST = 90  # Nav2 reads 99 and 100 as obstacles


class Mapper:
    """Give it a depth grid, and answers in any order; then ask for maps."""

    def __init__(
        self, bundle: Bundle, swath_m: float = 0.0, system: str = "", threads: int = 0
    ) -> None:
        """`system` is that of the answers' positions, where a raster's may be another."""
        self.indexer = Indexer(bundle, threads)
        self.index: MapIndex | None = None
        """As of the last `refresh`."""
        self._manifest = bundle.manifest
        self._swath_m = swath_m
        self._system = system
        self._kinds = bundle.width(KINDS) if bundle.offers(KINDS) else 0
        self._sightings: dict[str, Sightings] = {}
        self._belief: Belief | None = None
        self._growing = self.is_partial = False
        self._scale: tuple[Query, float, float, float] | None = None

    def set_depth(
        self, depth: Grid, progress: Progress = no_progress, growing: bool = False
    ) -> None:
        """Metres, positive down, NaN where unknown. `growing` says that more is to come."""
        self.start(depth, growing)
        self.finish(progress)

    def start(self, depth: Grid, growing: bool = False, shown: Grid | None = None) -> None:
        """Then either `finish`, or let the indexer step and `refresh` now and then."""
        self.index, self._belief, self._growing = None, None, growing
        self.indexer.start(depth, shown)

    def finish(self, progress: Progress = no_progress) -> None:
        while self.indexer.pending:
            self.indexer.step(None, progress)
        self.refresh()

    def refresh(self) -> None:
        """Show what has been indexed so far."""
        if self.is_partial and not self._growing:
            self._scale = None
        self.index, self._belief, self.is_partial = (
            self.indexer.index,
            None,
            self.indexer.pending > 0,
        )

    def learn(self, answer: Observation) -> bool:
        """Whether it counted: it has to be trusted, placed, and from a look at the seabed."""
        looked = ("image" if self._manifest.image else "audio") in answer.sensors
        if answer.unknown or not (looked and (at := answer.position)):
            return False
        values, classes = np.r_[answer.direct, answer.kinds], self._manifest.classes
        if answer.classes != classes or len(values) != len(classes) + self._kinds:
            raise Refusal("the answer is from another model; give both nodes the same one")
        if not np.isfinite(values.sum() + at.x_m + at.y_m):
            raise Refusal("the answer is not finite")
        self.sightings(at.frame_id).add(at.x_m, at.y_m, values)
        self._belief = None
        return True

    def remember(self, frame_id: str, saved: Array) -> None:
        """Sightings from before a restart."""
        self.sightings(frame_id).restore(saved)
        self._belief = None

    def sightings(self, frame_id: str) -> Sightings:
        if frame_id not in self._sightings:
            width = len(self._manifest.classes) + self._kinds
            self._sightings[frame_id] = Sightings(width, self.indexer.spec.resolution_m)
            if self.index:
                self._sightings[frame_id].on(self.index.cells)
        return self._sightings[frame_id]

    @property
    def belief(self) -> Belief:
        """Once there is a depth grid."""
        assert self.index
        if self._belief is None:
            cells = self.index.cells
            x_m, y_m, seen = self.sightings(cells.frame_id).on(cells)
            self._belief = Belief(self.index, *cells.own_coordinates(self._system, x_m, y_m), seen)
        return self._belief

    def show_in_system(self) -> None:
        """From now on, maps of this depth grid are in the answers' system."""
        assert self.index
        if (shown := self.index.in_system(self._system)) is not self.index:
            self.index, self._belief = shown, None

    def utility(self, query: Query) -> Grid:
        """Float32, higher is better, NaN for none. Seen ground has the bottom of the scale."""
        return self.belief.index.spread(self._unseen(query))

    def percent(self, query: Query) -> Grid:
        """The same as int8 0..100 on the query's scale, and -1 for none."""
        (low, knee, top), values = self._scale_of(query), self._unseen(query)
        values -= knee
        # The scale is never steeper above the knee than below it.
        values = np.minimum(values * (KNEE / (knee - low)), values * ((100 - KNEE) / (top - knee)))
        values += KNEE + 0.5
        percent = np.fmax(values.clip(0, 100, out=values), -1, out=values).astype(np.int8)
        return self.belief.index.spread(percent, -1)

    def _unseen(self, query: Query) -> Array:
        values, seen = self.belief.expected(query), self.belief.seen_rows(self._swath_m)
        if len(seen):
            values[seen] = np.minimum(values[seen], self._scale_of(query)[0])
        return values

    def _scale_of(self, query: Query) -> tuple[float, float, float]:
        """The utilities of 0, `KNEE` and 100: set by the prior when a query is first shown."""
        if not (self._scale and self._scale[0] is query):
            index, vector = self.belief.index.sample(SCALE_CELLS), query.vector
            low, top = (0.0, 1.0) if query.table == PUBLISHED else (vector.min(), vector.max())
            best = np.inf
            if index.usable.any() and not (self._growing or self.is_partial):
                unseen = np.empty((0, len(self._manifest.classes) + self._kinds), np.float32)
                prior = Belief(index, unseen[:, 0], unseen[:, 0], unseen).expected(query)
                least, most = np.percentile(prior[np.isfinite(prior)], [1, 99.9])
                # A flat map has no range to use, and its noise must not be stretched into one.
                if most - least > 0.01 * (top - low):
                    low, best = least, most
            top = max(top, low + 1e-6)
            self._scale = (
                query,
                float(low),
                float(min(best, low + (top - low) * KNEE / 100)),
                float(top),
            )
        return self._scale[1:]


def cost(percent: Grid) -> Grid:
    """Int8 0..MAX_COST, lowest where the utility is highest; -1 for none."""
    costs = np.maximum((100 - np.arange(256)) * MAX_COST // 100, -1).astype(np.int8)
    return percent.with_values(cv2.LUT(percent.values.view(np.uint8), costs))


def reward(percent: Grid) -> Grid:
    """Float32 for the planner, with the scale's crowded top spread out again."""
    points = np.maximum(percent.values, 0).astype(np.float32)
    return percent.with_values((points + TOP_WEIGHT * np.maximum(points - KNEE, 0)) / 100)
