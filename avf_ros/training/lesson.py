"""What every classifier is given, and what it gives back."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from avf_ros.sensing.records import Array, Progress


@dataclass(frozen=True)
class Lesson:
    """The labelled rows that have some inputs. Each array has one entry for each row."""

    title: str
    classes: int
    labels: Array
    folds: Array
    testable: Array
    """The rows whose class is also in another fold."""
    fair: Array
    """Those of them whose labels the inputs were not tuned on."""
    balanced: bool
    plain: Callable[[], list[Tensor]]
    """The inputs as the vehicle would see them."""
    varied: Callable[[], tuple[list[Tensor], Array]]
    """The inputs in several views, and the row of each."""


class Classifier(nn.Module):
    """Class scores from one or more inputs, each [n, width]."""

    @abstractmethod
    def fit(self, lesson: Lesson, progress: Progress) -> Tensor:
        """Fit to all rows. Returns their scores; a testable row's are from the other folds."""

    def findings(self) -> dict[str, Any]:
        """What the fit chose, for the manifest."""
        return {}
