"""The mapper node: bathymetry, answers and a query in; habitat, utility and cost grids out."""

import time
from functools import partial
from pathlib import Path

import numpy as np

from avf_ros.autonomy.mapper import Mapper, cost
from avf_ros.autonomy.queries import Query, make_query
from avf_ros.files.queries import read_query
from avf_ros.files.state import State
from avf_ros.messages.clouds import POINT_CLOUD
from avf_ros.messages.grids import coarsening_note, encode_occupancy_grid
from avf_ros.messages.habitat import (
    decode_observation,
    encode_legend,
)
from avf_ros.messages.headers import Message
from avf_ros.messages.images import decode_compressed_image
from avf_ros.messages.inputs import NAVIGATION
from avf_ros.messages.sounds import decode_hydrophone
from avf_ros.models.bundle import Bundle
from avf_ros.nodes.interfaces import make
from avf_ros.nodes.keeper import Keeper
from avf_ros.nodes.model_node import ModelNode
from avf_ros.nodes.parameters import MapperParameters
from avf_ros.nodes.spinning import give_way, run_node
from avf_ros.nodes.views import MapViews
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.memory import release_memory
from avf_ros.sensing.records import Observation, Record
from avf_ros.sensing.refusal import Refusal

UPDATE_PAUSE_S = 1.0  # many pings and frames come in this, and each update publishes whole grids
HEARTBEAT_S = 10.0
STALE_VIEW_S = 30.0
CACHED_CELLS = 50_000  # fewer are computed again sooner than they are read
CACHE_PAUSE_S = 60.0


class MapperNode(ModelNode[MapperParameters]):
    graphs = ("image", "bathymetry")  # a query by sound is rare, and loads its own

    def __init__(self) -> None:
        super().__init__("mapper", MapperParameters)

    def configure(self, bundle: Bundle, parameters: MapperParameters) -> None:
        self._mapper = Mapper(
            bundle, parameters.swath_m, self.chart.navigation.system, parameters.threads
        )
        self._keeper = Keeper(self.get_fully_qualified_name(), bundle.hash, self.chart, parameters)
        self._views = MapViews(self.view, bundle.manifest.classes)
        self.forget_at_cleanup("_mapper", "_keeper", "_views", "_outputs")
        if cached := self._keeper.read("index"):
            self._mapper.indexer.restore(cached)
        self._version = self._learned = self._cached = 0
        self._is_started = self._is_outdated = False
        self._next_update = self._next_heartbeat = self._next_cache = 0.0
        self._problem = "not indexed yet"
        self._answer: Observation | None = None
        self._shown_answer: Observation | None = None
        self._view: tuple[Observation, float] | None = None
        self._shown: Query | None = None
        self._asked: Query | None = None
        photos = [Path(name) for name in parameters.query_image.split("\n") if name]
        sound = Path(parameters.query_sound) if parameters.query_sound else None
        self._first: Query | None = None
        if photos or sound or parameters.query_class or parameters.explore:
            given = read_query(photos, sound, bundle.manifest.audio)
            self._first = make_query(
                bundle, *given, parameters.query_class, None, parameters.explore
            )
        self._launched_with = repr((photos, sound, parameters.query_class, parameters.explore))
        self._publish_legend = self.output("habitat_legend").publish
        self._outputs = {
            name: self.output(f"{name}_grid") for name in ("habitat", "utility", "cost")
        }
        self.listen("habitat", self._hear_answer)
        self.serve("set_query", self._set_query)

    @property
    def _query(self) -> Query | None:
        return self._asked or self._first

    def begin(self, bundle: Bundle) -> set[str]:
        self._publish_legend(encode_legend(make, bundle.manifest.classes))
        return set() if self.has_raster else {"bathymetry", *NAVIGATION}

    def needs(self, name: str) -> bool:
        """Only soundings have to be placed."""
        return name == "bathymetry" or self.inputs["bathymetry"].offer.type_name == POINT_CLOUD

    def take(self, record: Record) -> None:
        self.chart.add(record)

    def _hear_answer(self, message: Message) -> None:
        answer = decode_observation(message)
        if "image" in answer.sensors and answer.likeness:
            self._view = (answer, time.monotonic())
        if self.worker:
            self.worker.post("habitat", partial(self._learn, answer))

    def _learn(self, answer: Observation) -> None:
        self._learned += (counted := self._mapper.learn(answer))
        self._answer, self._is_outdated = answer, self._is_outdated or counted

    def tick(self) -> None:
        self.is_busy = False
        for state in self._keeper.recall():
            self._resume(state)
        self._keep()
        self._index()
        mapper, started = self._mapper, time.monotonic()
        unconfirmed = self._answer is not self._shown_answer and started >= self._next_heartbeat
        if self._is_started and (self._is_outdated or unconfirmed) and started >= self._next_update:
            if self._is_outdated and (not mapper.index or mapper.is_partial):
                mapper.refresh()
                mapper.show_in_system()
            self._is_outdated, self._shown, self._shown_answer = False, None, self._answer
            self._publish("habitat", mapper.belief.habitat())
            self._show_query()
            # On a large map, updates still leave most of the time to indexing and to rest.
            self._next_update = started + max(UPDATE_PAUSE_S, 4 * (time.monotonic() - started))
            self._next_heartbeat = started + HEARTBEAT_S
        elif mapper.index and (self._query is not self._shown or self._views.has_newcomer()):
            self._show_query()
        self._cache()

    def _index(self) -> None:
        """A step at a time, from the vehicle outwards, so that queries are answered meanwhile."""
        indexer, chart = self._mapper.indexer, self.chart
        changed = self._version != chart.version and time.monotonic() >= self._next_update
        if changed and (depth := chart.depth):
            self._version, self._is_started = chart.version, False
            try:
                self._mapper.start(depth, chart.is_growing)
            except Refusal as refusal:
                self._problem = str(refusal)
                return
            self._is_started = True
        elif not (self._is_started and indexer.pending):
            return
        if indexer.pending:
            at, depth = self._answer and self._answer.position, chart.depth
            near = at and depth and depth.own_coordinates(chart.navigation.system, at.x_m, at.y_m)
            indexer.step(near or None, self._check_active)
            release_memory()
        self._problem, self._is_outdated, self.is_busy = indexer.problem, True, indexer.pending > 0

    def _check_active(self, task: str, done: int, total: int) -> None:
        if self.worker and self.worker.stopping:
            raise Refusal("deactivated while indexing")

    def _show_query(self) -> None:
        if (query := self._query) and query is not self._shown:
            self._shown = query
            self._publish("utility", percent := self._mapper.percent(query))
            self._publish("cost", cost(percent))
        self._views.show(self._mapper, query, self._stamp_ns)

    @property
    def _stamp_ns(self) -> int:
        """The last answer's that the map has weighed, so that its age shows when it is stale."""
        return self._shown_answer.stamp_ns if self._shown_answer else self.now_ns

    def _publish(self, name: str, grid: Grid) -> None:
        self._outputs[name].publish(encode_occupancy_grid(make, grid, self._stamp_ns))

    def _cache(self) -> None:
        indexer, index = self._mapper.indexer, self._mapper.index
        if not index or indexer.pending or time.monotonic() < self._next_cache:
            return
        if indexer.cells_computed - self._cached >= max(CACHED_CELLS, len(index.usable) // 4):
            self._next_cache = time.monotonic() + CACHE_PAUSE_S
            if self._keeper.write("index", indexer.saved(), compress=False):
                self._cached = indexer.cells_computed

    def _keep(self, at_once: bool = False) -> None:
        def state() -> State:
            query = self._asked.packed() if self._asked else {}
            seen = self._mapper.sightings(self.chart.navigation.map_frame).saved()
            return {**query, "launched_with": np.array(self._launched_with), "sightings": seen}

        self._keeper.keep((self._learned, self._asked), state, at_once)

    def _resume(self, state: State) -> None:
        """A query that this launch was newly given wins over the saved one."""
        if "query" in state and state["launched_with"] == self._launched_with:
            self._asked = self._asked or Query.unpacked(state)
        if "grid" in state:  # only then is it known where they were made
            self._mapper.remember(self.chart.navigation.map_frame, state["sightings"])
            self._is_outdated = True

    def end(self) -> None:
        self._keep(at_once=True)

    def _set_query(self, request: Message, response: Message) -> None:
        assert self.bundle
        view = None
        if request.current_view:
            if not self._view or time.monotonic() - self._view[1] > STALE_VIEW_S:
                raise Refusal(
                    f"no frame was classified in the last {STALE_VIEW_S:g} s; send a photo"
                )
            view = self._view[0]
        photos = [decode_compressed_image(photo).rgb for photo in request.photos]
        sound = decode_hydrophone(request.sound) if len(request.sound.samples) else None
        self._asked = query = make_query(
            self.bundle, photos, sound, request.class_name, view, request.explore
        )
        response.message = f"looking for {query.description}"
        if self.worker:
            self.worker.post("query", self._answer_query, urgent=True)
        if not (self.worker and self._version):
            response.message += " once the mapper is active and has indexed a map"

    def _answer_query(self) -> None:
        if self._mapper.index:
            self._show_query()
        self._keep(at_once=True)

    def describe(self) -> tuple[dict[str, str], dict[str, object]]:
        indexer, index = self._mapper.indexer, self._mapper.index
        problems = {"map": self._problem, "disk": self._keeper.problem}
        return {**problems, "size": coarsening_note(index.depth) if index else ""}, {
            "cells left to index": indexer.pending,
            "cells computed": indexer.cells_computed,
            "answers learned": self._learned,
            "query": self._query.description if self._query else "none",
            "saved state": self._keeper.outcome,
        }


def main() -> int:
    give_way()  # indexing takes every core that the classifier leaves
    return run_node(MapperNode)


if __name__ == "__main__":
    raise SystemExit(main())
