"""Usage: python -m benchmarks [PART...] [--keep FOLDER]; by default every part."""

import os
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import commands, decoders, live, mapping, replay, training
from benchmarks.subject import build_subject

PARTS = {
    "live": live.run,
    "mapping": mapping.run,
    "replay": replay.run,
    "training": training.run,
    "decoders": decoders.run,
    "commands": commands.run,
}

parser = ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
parser.add_argument("--keep", type=Path, help="A folder in which the models outlast the run")
arguments = parser.parse_args()
parts = [PARTS[name] for name in arguments.parts or PARTS]
with TemporaryDirectory() as scratch:
    subject = build_subject((arguments.keep or Path(scratch)).resolve())
    print(f"{os.cpu_count()} cores", flush=True)
    for part in parts:
        part(subject)
