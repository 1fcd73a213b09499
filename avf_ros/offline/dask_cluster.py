"""Tiles on a Dask cluster. Its workers need avf_ros, but none of the files."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client, KilledWorker

from avf_ros.offline.maps import Mapped, Runner, Tile, TileMapper
from avf_ros.sensing.refusal import Refusal
from avf_ros.sensing.threads import in_order

TIMEOUT_S = 20


@contextmanager
def on_cluster(address: str) -> Iterator[Runner]:
    try:
        client = Client(address, timeout=TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Refusal(f"no Dask scheduler answers at {address}; check --scheduler") from error

    def run(mapper: TileMapper, tiles: Iterable[Tile]) -> Iterator[Mapped]:
        # As a task's result, the model is made again if the workers that hold it die.
        shared = client.submit(pickle.loads, pickle.dumps(mapper))
        started: Any = (
            client.submit(TileMapper.__call__, shared, tile, pure=False) for tile in tiles
        )
        try:
            yield from in_order(started, 2 * sum(client.nthreads().values()))
        except KilledWorker as error:
            raise Refusal("a tile killed several Dask workers; give each more memory") from error

    with client:
        try:
            client.wait_for_workers(1, TIMEOUT_S)
        except (TimeoutError, OSError) as error:
            raise Refusal(f"the Dask scheduler at {address} has no workers; start some") from error
        yield run
