"""Photo files."""

from pathlib import Path

import numpy as np

from avf_ros.sensing.images import decode_photo
from avf_ros.sensing.records import Array
from avf_ros.sensing.refusal import Refusal, blaming


def read_photo(path: Path) -> Array:
    """Uint8 RGB [height, width, 3]."""
    with blaming(path):
        if not path.is_file():
            raise Refusal("no such file; check the path")
        return decode_photo(np.fromfile(path, np.uint8))
