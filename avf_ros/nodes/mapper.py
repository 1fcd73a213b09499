"""The mapper node: bathymetry, answers and a query in; habitat, utility and cost grids out."""

import os
import time
from functools import partial
from pathlib import Path

from avf_ros.autonomy.mapper import Mapper, cost
from avf_ros.autonomy.queries import Query, make_query
from avf_ros.files.queries import read_query
from avf_ros.messages.clouds import POINT_CLOUD
from avf_ros.messages.grids import OCCUPANCY_GRID, encode_occupancy_grid
from avf_ros.messages.habitat import (
    HABITAT_CLASSIFICATION,
    HABITAT_LEGEND,
    decode_observation,
    encode_legend,
)
from avf_ros.messages.headers import Message
from avf_ros.messages.images import decode_compressed_image
from avf_ros.messages.inputs import NAVIGATION
from avf_ros.messages.sounds import decode_hydrophone
from avf_ros.models.bundle import Bundle
from avf_ros.nodes.interfaces import ANSWERS, LATCHED, SET_QUERY, make
from avf_ros.nodes.model_node import ModelNode
from avf_ros.nodes.parameters import MapperParameters
from avf_ros.nodes.spinning import run_node
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Observation, Record
from avf_ros.sensing.refusal import Refusal

UPDATE_PAUSE_S = 1.0  # many pings and frames come in this, and each update publishes whole grids
STALE_VIEW_S = 30.0


class MapperNode(ModelNode[MapperParameters]):
    def __init__(self) -> None:
        super().__init__("mapper", MapperParameters)

    def configure(self, bundle: Bundle, parameters: MapperParameters) -> None:
        self._mapper = Mapper(bundle, parameters.swath_m, self.chart.navigation.system)
        self.forget_at_cleanup("_mapper")
        self._indexed, self._version, self._next_update = "", 0, 0.0
        self._learned = self._learned_shown = 0
        self._problem = "not indexed yet"
        self._view: tuple[Observation, float] | None = None
        self._shown: Query | None = None
        self._query: Query | None = None
        photos = [Path(name) for name in parameters.query_image.split("\n") if name]
        sound = Path(parameters.query_sound) if parameters.query_sound else None
        if photos or sound or parameters.query_class or parameters.explore:
            given = read_query(photos, sound, bundle.manifest.audio)
            self._query = make_query(
                bundle, *given, parameters.query_class, explore=parameters.explore
            )
        self._publish_legend = self.output(HABITAT_LEGEND, "habitat_legend", LATCHED)
        self._outputs = {
            name: self.output(OCCUPANCY_GRID, f"{name}_grid", LATCHED)
            for name in ("habitat", "utility", "cost")
        }
        self.listen(HABITAT_CLASSIFICATION, "habitat", ANSWERS, self._hear_answer)
        self.serve(SET_QUERY, "set_query", self._set_query)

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
        self._learned += self._mapper.learn(answer)

    def tick(self) -> None:
        mapper, started = self._mapper, time.monotonic()
        stale = self._version != self.chart.version or self._learned != self._learned_shown
        if stale and started >= self._next_update and (depth := self.chart.depth):
            if self._version != self.chart.version:
                self._index(depth)
            self._learned_shown, self._shown = self._learned, None
            if mapper.index:
                self._publish("habitat", mapper.belief.habitat())
            self._next_update = time.monotonic() + UPDATE_PAUSE_S
        if mapper.index and (query := self._query) and query is not self._shown:
            self._shown = query
            self._publish("utility", percent := mapper.percent(query))
            self._publish("cost", cost(percent))

    def _index(self, depth: Grid) -> None:
        self._version = self.chart.version
        try:
            self._mapper.set_depth(depth, self._note_progress, self.chart.is_growing)
            self._mapper.show_in_system()
            self._problem = self._mapper.indexer.problem
        except Refusal as refusal:
            self._problem = str(refusal)

    def _note_progress(self, task: str, done: int, total: int) -> None:
        if self.worker and self.worker.stopping:
            self._version = 0
            raise Refusal("deactivated while indexing")
        self._indexed = f"{done} of {total}"

    def _publish(self, name: str, grid: Grid) -> None:
        self._outputs[name](encode_occupancy_grid(make, grid, self.now_ns))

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
        self._query = make_query(
            self.bundle, photos, sound, request.class_name, view, request.explore
        )
        response.message = f"looking for {self._query.description}"
        if self.worker:
            self.worker.post("query", self.tick, newest_wins=True)
        if not (self.worker and self._version):
            response.message += " once the mapper is active and has indexed a map"

    def describe(self) -> tuple[dict[str, str], dict[str, object]]:
        return {"map": self._problem} if self._problem else {}, {
            "cells indexed": self._indexed,
            "cells computed": self._mapper.indexer.cells_computed,
            "answers learned": self._learned,
            "query": self._query.description if self._query else "none",
        }


def main() -> int:
    os.nice(10)  # indexing takes every core that the classifier leaves
    return run_node(MapperNode)


if __name__ == "__main__":
    raise SystemExit(main())
