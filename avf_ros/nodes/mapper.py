"""The mapper node: bathymetry and a query in, `habitat_grid` and `utility_grid` out."""

import os
import time
from pathlib import Path

from avf_ros.autonomy.map_index import MapIndex, Query, utility_percent
from avf_ros.autonomy.mapper import Mapper
from avf_ros.files.photos import read_photo
from avf_ros.messages.clouds import POINT_CLOUD
from avf_ros.messages.grids import OCCUPANCY_GRID, encode_occupancy_grid
from avf_ros.messages.habitat import HABITAT_LEGEND, encode_legend
from avf_ros.messages.headers import Message
from avf_ros.messages.images import decode_compressed_image
from avf_ros.messages.inputs import NAVIGATION
from avf_ros.models.bundle import Bundle
from avf_ros.nodes.interfaces import LATCHED, SET_QUERY, make, ros_type
from avf_ros.nodes.model_node import ModelNode
from avf_ros.nodes.parameters import MapperParameters
from avf_ros.nodes.spinning import run_node
from avf_ros.sensing.grid import Grid
from avf_ros.sensing.records import Record
from avf_ros.sensing.refusal import Refusal

UPDATE_PAUSE_S = 1.0  # a sonar pings many times in this, and each update publishes whole grids


class MapperNode(ModelNode[MapperParameters]):
    def __init__(self) -> None:
        super().__init__("mapper", MapperParameters)

    def configure(self, bundle: Bundle, parameters: MapperParameters) -> None:
        self._mapper = Mapper(bundle)
        self._index: MapIndex | None = None
        self.forget_at_cleanup("_mapper", "_index")
        self._indexed, self._why_no_map = "", "not indexed yet"
        self._version, self._next_update = 0, 0.0
        self._shown: Query | None = None
        self._query: Query | None = None
        if parameters.query_image or parameters.query_class:
            photo = read_photo(Path(parameters.query_image)) if parameters.query_image else None
            self._query = self._mapper.query(photo, parameters.query_class)
        self._publish_legend = self.output(HABITAT_LEGEND, "habitat_legend", LATCHED)
        self._publish_habitat = self.output(OCCUPANCY_GRID, "habitat_grid", LATCHED)
        self._publish_utility = self.output(OCCUPANCY_GRID, "utility_grid", LATCHED)
        service = self.create_service(ros_type(SET_QUERY), "set_query", self._set_query)
        self.until_cleanup.callback(self.destroy_service, service)

    def begin(self, bundle: Bundle) -> set[str]:
        self._publish_legend(encode_legend(make, bundle.manifest.classes))
        return set() if self.has_raster else {"bathymetry", *NAVIGATION}

    def needs(self, name: str) -> bool:
        """Only soundings have to be placed."""
        return name == "bathymetry" or self.inputs["bathymetry"].offer.type_name == POINT_CLOUD

    def take(self, record: Record) -> None:
        self.chart.add(record)

    def _update(self, depth: Grid) -> None:
        self._index = self._shown = None
        self._version = self.chart.version
        try:
            index = self._mapper.index(depth, self._note_progress)
            self._index = index.in_system(self.chart.navigation.system)
            self._publish_habitat(self._stamped(self._index.habitat()))
            self._why_no_map = ""
        except Refusal as refusal:
            self._why_no_map = str(refusal)
        self._next_update = time.monotonic() + UPDATE_PAUSE_S

    def _note_progress(self, task: str, done: int, total: int) -> None:
        if self.worker and self.worker.stopping:
            self._version = 0
            raise Refusal("deactivated while indexing")
        self._indexed = f"{done} of {total}"

    def tick(self) -> None:
        due = self._version != self.chart.version and time.monotonic() >= self._next_update
        if due and (depth := self.chart.depth):
            self._update(depth)
        query = self._query
        if self._index and query and query is not self._shown:
            self._shown = query
            self._publish_utility(self._stamped(utility_percent(self._index.utility(query))))

    def _stamped(self, grid: Grid) -> Message:
        return encode_occupancy_grid(make, grid, self.get_clock().now().nanoseconds)

    def _set_query(self, request: Message, response: Message) -> Message:
        try:
            photo = decode_compressed_image(request.photo).rgb if request.photo.data else None
            self._query = self._mapper.query(photo, request.class_name)
        except Refusal as refusal:
            response.message = str(refusal)
            return response
        if self.worker:
            self.worker.post("query", self.tick, newest_wins=True)
        response.accepted = True
        response.message = f"looking for {self._query.description}"
        if self._why_no_map or not self.worker:
            response.message += " once the mapper is active and has indexed a map"
        return response

    def describe(self) -> tuple[dict[str, str], dict[str, object]]:
        query = self._query.description if self._query else "none"
        problems = {"map": self._why_no_map} if self._why_no_map else {}
        computed = self._mapper.cells_computed
        return problems, {
            "cells indexed": self._indexed,
            "cells computed": computed,
            "query": query,
        }


def main() -> int:
    os.nice(10)  # indexing takes every core that the classifier leaves
    return run_node(MapperNode)


if __name__ == "__main__":
    raise SystemExit(main())
