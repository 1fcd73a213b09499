"""What a node counts, and the diagnostics that it makes of that."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from avf_ros.autonomy.navigation import Unrelated
from avf_ros.nodes.parameters import in_parameters
from avf_ros.sensing.refusal import Refusal

GRAVE = {"frames", "device", "disk"}
WARNING_S = 5.0  # how long a dropped message stays in the summary, and between its log lines


class Health:
    def __init__(self) -> None:
        self.dropped: Counter[str] = Counter()
        self._drops: dict[str, tuple[float, str, bool]] = {}
        self._logged_at: dict[str, float] = {}
        self._counts: dict[str, deque[tuple[float, int]]] = defaultdict(lambda: deque(maxlen=6))

    def rate(self, name: str, received: int) -> float:
        """In hertz, over the last few reports."""
        (counts := self._counts[name]).append((now := time.monotonic(), received))
        return (received - counts[0][1]) / max(now - counts[0][0], 1e-3)

    def drop(self, name: str, error: Exception) -> str | None:
        """Count a message that could not be used. Returns a log line when one is due."""
        now, refused = time.monotonic(), isinstance(error, Refusal)
        cause = in_parameters(str(error)) if refused else repr(error)
        refused = refused and not isinstance(error, Unrelated)
        self.dropped[name] += 1
        # A map comes once, so its loss stays in the summary until another is taken.
        self._drops[name] = (float("inf") if name == "bathymetry" else now, cause, refused)
        if now - self._logged_at.get(name, -WARNING_S) < WARNING_S:
            return None
        self._logged_at[name] = now
        return f"{name}: dropped ({self.dropped[name]} so far): {cause}"

    def forget_drop(self, name: str) -> None:
        self._drops.pop(name, None)

    def status(
        self, name: str, problems: Mapping[str, str], values: Mapping[str, object]
    ) -> DiagnosticStatus:
        """WARN for a problem or a refused message; ERROR for one of `GRAVE` or a failure."""
        problems = {key: problem for key, problem in problems.items() if problem}
        since = time.monotonic() - WARNING_S
        drops = {key: drop for key, drop in dict(self._drops).items() if drop[0] > since}
        problems = {**problems, **{key: f"dropped: {drop[1]}" for key, drop in drops.items()}}
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        if GRAVE & problems.keys() or not all(refused for _, _, refused in drops.values()):
            level = DiagnosticStatus.ERROR
        return DiagnosticStatus(
            level=level,
            name=name,
            hardware_id="avf_ros",
            message=in_parameters("; ".join(f"{k}: {v}" for k, v in problems.items()) or "OK"),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
