"""Usage: python -m benchmarks [live] [decoders] [indexing] [commands]; by default all."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import commands, decoders, indexing, live
from benchmarks.subject import build_subject

PARTS = {
    "live": live.run,
    "decoders": decoders.run,
    "indexing": indexing.run,
    "commands": commands.run,
}

parts = [PARTS[name] for name in sys.argv[1:] or PARTS]
with TemporaryDirectory() as scratch:
    subject = build_subject(Path(scratch))
    print(f"{os.cpu_count()} cores; terrain: {subject.terrain_name}", flush=True)
    for part in parts:
        part(subject)
