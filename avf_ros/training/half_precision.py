"""Whether an encoder's graph keeps its answers in a GPU's 16-bit arithmetic."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from avf_ros.sensing.records import Array
from avf_ros.training.course import BATCH, Course
from avf_ros.training.network import INPUTS

ROWS = 128
MAX_ACCURACY_LOSS = 0.005
MIN_RANK_CORRELATION = 0.99
MAX_NOVELTY_SHIFT = 0.1


class _Halved(TorchFunctionMode):
    """Every operation takes and gives 16-bit numbers, and so rounds and overflows as there."""

    def __torch_function__(
        self, operation: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return _rounded(operation(*_rounded(args), **_rounded(kwargs or {})))


def _rounded(values: Any) -> Any:
    return tree_map_only(Tensor, lambda x: x.half().float() if x.is_floating_point() else x, values)


def check_half(course: Course) -> dict[str, dict[str, Any]]:
    """For each encoder with held-out rows: what 16 bits change on them, and whether it `passed`."""
    held_out = course.labels.folds.held_out
    chosen = {sensor: course.labelled((sensor,)) for sensor in course.streams}
    return {
        sensor: _compare(course, sensor, _spread(rows[held_out[rows]]))
        for sensor, rows in chosen.items()
        if held_out[rows].any()
    }


def _spread(rows: Array) -> Array:
    return rows[:: -(-len(rows) // ROWS)]


@torch.no_grad()
def _compare(course: Course, sensor: str, rows: Array) -> dict[str, Any]:
    network, source = course.network, next(name for name in INPUTS if INPUTS[name] == sensor)
    names = [
        n for kind in ("p", "novelty", "likeness") if (n := f"{kind}_{sensor}") in network.steps
    ]
    (inputs,) = course.gathered([source], rows)

    def outputs() -> list[Tensor]:
        batches = ({source: batch} for batch in inputs.split(BATCH))
        found = [[network.compute(name, values) for name in names] for values in batches]
        return [torch.cat(parts) for parts in zip(*found, strict=True)]

    exact = outputs()
    with _Halved():
        halved = outputs()
    right = [
        (p.argmax(1).numpy() == course.labels.of_row[rows]).mean() for p, *_ in (exact, halved)
    ]
    loss, shift, least = right[0] - right[1], float((exact[1] - halved[1]).abs().max()), 1.0
    if len(names) > 2:  # each row is a query over the surveyed terrain
        places = _spread(np.flatnonzero(course.examples.having(["bathymetry"])))
        (kinds,) = course.gathered(["kinds_bathymetry"], places)
        pairs = zip(exact[2] @ kinds.T, halved[2] @ kinds.T, strict=True)
        least = float(np.min([spearmanr(*pair)[0] for pair in pairs]))
    return {
        "rows": len(rows),
        "accuracy_loss": round(float(loss), 4),
        "least_rank_correlation": round(float(np.nan_to_num(least)), 4),
        "passed": bool(
            loss <= MAX_ACCURACY_LOSS
            and least >= MIN_RANK_CORRELATION
            and shift <= MAX_NOVELTY_SHIFT
        ),
    }
