"""The optimisation loops, and the penalty, that the models share."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import isfinite
from typing import Any

import torch
from torch import Tensor, nn

from avf_ros.sensing.records import Progress, no_progress
from avf_ros.sensing.refusal import Refusal
from avf_ros.training.checkpoints import Checkpoints

SAVE_INTERVAL_S = 15.0


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cuda", "cpu"):
        raise Refusal(f"there is no device {name!r} for training; use auto, cuda or cpu")
    if name == "cuda" and not torch.cuda.is_available():
        raise Refusal("device cuda was asked for, but PyTorch finds no GPU; use device auto")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    # Without these, the same seed gives other weights on each run.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    return torch.device("cuda")


class Run:
    """One training: where it reports, where it can resume from, and the encoders' device."""

    def __init__(
        self,
        progress: Progress = no_progress,
        checkpoints: Checkpoints | None = None,
        device: torch.device | None = None,
    ) -> None:
        self.progress = progress
        self.device = device or torch.device("cpu")
        self._checkpoints = checkpoints or Checkpoints(None)

    @contextmanager
    def on_device(self, model: nn.Module) -> Iterator[None]:
        """Only the encoders gain from a GPU, so a model is there just while they work."""
        model.to(self.device)
        try:
            yield
        finally:
            model.cpu()

    def remember(self, compute: Callable[[], Tensor]) -> Tensor:
        """A slow result, which a resumed training reads back."""
        number, saved = self._checkpoints.next()
        if saved is None:
            saved = {"result": compute()}
            self._checkpoints.save(number, saved)
        return saved["result"]

    def descend(
        self,
        task: str,
        model: nn.Module,
        loss: Callable[[], Tensor],
        steps: int,
        groups: Sequence[dict[str, Any]],
        after_step: Callable[[int], None] | None = None,
        part: tuple[int, int] = (0, 1),
    ) -> None:
        """AdamW over groups of `model`'s parameters, with a short warm-up and a linear decay.

        `loss` may set the gradients itself.
        `part` says which of how many equal descents of one task this is.
        """
        optimiser = torch.optim.AdamW(groups, weight_decay=0.0, fused=True)
        peaks = [group["lr"] for group in optimiser.param_groups]
        number, saved = self._checkpoints.next()
        if saved:
            model.load_state_dict(saved["model"])
        if saved and saved["optimiser"]:
            optimiser.load_state_dict(saved["optimiser"])
        saved_at = time.monotonic()
        for step in range(saved["done"] if saved else 0, steps):
            for group, peak in zip(optimiser.param_groups, peaks, strict=True):
                group["lr"] = peak * min((step + 1) / (0.1 * steps), 1 - 0.95 * step / steps)
            value = loss()
            if not isfinite(value.item()):
                raise Refusal(f"{task} diverged; lower its learning_rate in --config")
            if value.requires_grad:
                optimiser.zero_grad()
                value.backward()
            optimiser.step()
            if after_step:
                after_step(step)
            if step + 1 == steps or time.monotonic() - saved_at > SAVE_INTERVAL_S:
                moments = optimiser.state_dict() if step + 1 < steps else None
                state = {"done": step + 1, "model": model.state_dict(), "optimiser": moments}
                self._checkpoints.save(number, state)
                saved_at = time.monotonic()
            self.progress(task, part[0] * steps + step + 1, part[1] * steps)
        optimiser.zero_grad()


def minimise(parameters: list[Tensor], loss: Callable[[], Tensor]) -> None:
    """L-BFGS on all the data at once, for small and smooth problems."""
    optimiser = torch.optim.LBFGS(
        parameters,
        max_iter=100,
        history_size=10,
        tolerance_change=1e-6,
        line_search_fn="strong_wolfe",
    )

    def closure() -> Tensor:
        optimiser.zero_grad()
        value = loss()
        value.backward()
        return value.detach()

    optimiser.step(closure)


def crowding(activity: Tensor, target: float) -> Tensor:
    """Rao's sparsity cost: the cross entropy between units' mean activations and their target."""
    activity = activity.clamp(1e-4, 1 - 1e-4)
    return -target * activity.log() - (1 - target) * (-activity).log1p()
