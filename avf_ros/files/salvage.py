"""The messages that are left in a ROS 2 bag's file that a power cut or a bad copy cut short."""

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame
import zstandard

_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = 3, 4, 5, 6  # MCAP's record types
UNPACKERS: dict[str, Any] = {
    "zstd": lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
    "lz4": lambda data: lz4.frame.LZ4FrameDecompressor().decompress(data),
    "": bytes,
}

Saved = tuple[str, str, int, bytes]
"""A topic, its type, the time of recording, and the message."""


def salvage(path: Path) -> Iterator[Saved]:
    """All that is whole, up to the damage."""
    errors = (sqlite3.Error, struct.error, zstandard.ZstdError, RuntimeError, KeyError, ValueError)
    with suppress(*errors):
        yield from (_from_mcap if path.suffix == ".mcap" else _from_sqlite)(path)


def _from_mcap(path: Path) -> Iterator[Saved]:
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    with path.open("rb") as file:
        file.seek(8)
        for kind, body in _records(file, path.stat().st_size):
            if kind == _SCHEMA:
                types[struct.unpack_from("<H", body)[0]] = _text(body, 2)
            elif kind == _CHANNEL:
                number, schema = struct.unpack_from("<HH", body)
                channels[number] = (_text(body, 4), types.get(schema, ""))
            elif kind == _MESSAGE:
                number, _, time_ns = struct.unpack_from("<HIQ", body)
                yield (*channels[number], time_ns, body[22:])


def _records(file: BinaryIO, end: int) -> Iterator[tuple[int, bytes]]:
    """Whole records, and those within chunks, even a cut one. Zeros, as a disk leaves, end them."""
    while len(head := file.read(9)) == 9 and head[0]:
        kind, length = struct.unpack("<BQ", head)
        body = file.read(min(length, end - file.tell()))
        if kind == _CHUNK:
            codec = _text(body, 28)
            inner = UNPACKERS[codec](body[40 + len(codec) :])
            yield from _records(BytesIO(inner), len(inner))
        elif len(body) == length:
            yield kind, body


def _text(body: bytes, at: int) -> str:
    return body[at + 4 :][: struct.unpack_from("<I", body, at)[0]].decode()


def _from_sqlite(path: Path) -> Iterator[Saved]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # it then overlooks the missing pages
        topics = {n: rest for n, *rest in database.execute("SELECT id, name, type FROM topics")}
        # SQLite fills half a page with zeros, so each row waits until the next proves it whole.
        held = None
        for number, time_ns, data in database.execute(
            "SELECT topic_id, timestamp, data FROM messages"
        ):
            if held:
                yield held
            held = (topics[number][0], topics[number][1], time_ns, data)
        if held and path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0] == 0:
            yield held
