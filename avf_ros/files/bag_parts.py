"""Opens a bag's files: as their metadata lists them, or one by one, mending those cut short."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard
from rosbags.highlevel import AnyReader

from avf_ros.files.bag_writer import write_bag
from avf_ros.files.message_types import typestore
from avf_ros.files.salvage import salvage
from avf_ros.messages.inputs import INPUTS
from avf_ros.sensing.refusal import Refusal

_STORAGE = re.compile(r".*\.(mcap|db3)(\.zstd)?")


@contextmanager
def open_parts(path: Path) -> Iterator[tuple[AnyReader, list[str]]]:
    """The reader, and a line for each loss."""
    path = path.parent if path.name == "metadata.yaml" else path
    with ExitStack() as stack:
        try:
            reader, losses = _open(_listed(path)), list[str]()
        except Refusal:
            raise
        except Exception as error:  # each storage format and codec has exceptions of its own
            scratch = Path(stack.enter_context(TemporaryDirectory()))
            if not (mended := _mended(path, scratch)):
                raise Refusal(
                    f"{path}: not a whole bag ({error}); "
                    "give a ROS 2 bag's folder, or a ROS 1 .bag file"
                ) from error
            reader, losses = mended
        with closing(reader):
            yield reader, losses


def _open(parts: list[Path]) -> AnyReader:
    if any(Path(f"{part}-wal").is_file() and Path(f"{part}-wal").stat().st_size for part in parts):
        raise OSError("it was never closed")  # and rosbags would miss what SQLite's log holds
    (reader := AnyReader(parts, default_typestore=typestore())).open()
    return reader


def _listed(path: Path) -> list[Path]:
    """A folder of .bag files is one split ROS 1 recording."""
    if path.is_dir() and not (path / "metadata.yaml").exists():
        return sorted(path.glob("*.bag")) or [path]
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) == b"\x89HDF":
                raise Refusal(f"{path}: a sonar grid, not a recording; give it as --bathymetry")
    return [path]


def _mended(path: Path, scratch: Path) -> tuple[AnyReader, list[str]] | None:
    files = [
        f for f in sorted(path.glob("*")) or [path] if _STORAGE.fullmatch(f.name) and f.is_file()
    ]
    parts, losses, count = [], [], 0
    for number, file in enumerate(files):
        if file.suffix == ".zstd":
            if (file := file.with_suffix("")) in files:  # the recorder was still compressing it
                continue
            with (
                files[number].open("rb") as packed,
                (file := scratch / file.name).open("wb") as out,
            ):
                zstandard.ZstdDecompressor().copy_stream(packed, out)
        try:
            with closing(_open([file])) as whole:
                count += whole.message_count
            parts.append(file)
        except Exception:
            saved, span_s = _copy(file, copied := scratch / f"part_{number}")
            parts, count = parts + [copied] * bool(saved), count + saved
            losses.append(
                f"{file.name} is cut short: {saved:,} messages of {span_s:.1f} s are left of it, "
                "and all after them are lost"
            )
    if not parts:
        return None
    if path.is_dir():
        losses.append(_against_metadata(path / "metadata.yaml", count))
    return _open(parts), losses


def _against_metadata(path: Path, count: int) -> str:
    listed = path.is_file() and re.search(rb"(?m)^  message_count: (\d+)", path.read_bytes())
    if not listed:
        return (
            f"it has no usable metadata.yaml, so it may have had more than these {count:,} messages"
        )
    return f"{count:,} of the {int(listed[1]):,} messages that metadata.yaml lists could be read"


def _copy(file: Path, to: Path) -> tuple[int, float]:
    """Of the types that the nodes take. Returns how many messages were left, and over how long."""
    wanted, count, first_ns, last_ns = (
        {name for names in INPUTS.values() for name in names},
        0,
        0,
        0,
    )
    with write_bag(to) as bag:
        for topic, type_name, last_ns, data in salvage(file):
            count, first_ns = count + 1, first_ns or last_ns
            if type_name in wanted:
                bag.write_serialized(topic, type_name, last_ns, data)
    return count, (last_ns - first_ns) / 1e9
