"""Prepared photos and sounds, kept on disk: a large survey's do not fit in memory."""

import os
import weakref
from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from avf_ros.sensing.records import Array


class Shelf(Sequence[Array]):
    """It reads rather than maps its file, so the pages never count as this process's own."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._entries: list[tuple[int, tuple[int, ...], np.dtype[Any]]] = []

    def add(self, item: Array) -> int:
        """Returns its index."""
        self._entries.append((self._file.tell(), item.shape, item.dtype))
        self._file.write(item.tobytes())
        self._file.flush()
        return len(self._entries) - 1

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: Any) -> Any:
        offset, shape, dtype = self._entries[index]
        item = np.empty(shape, dtype)
        os.preadv(self._file.fileno(), [item.data], offset)
        return item
