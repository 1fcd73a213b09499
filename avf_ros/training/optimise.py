"""The optimisation loops, and the penalty, that the models share."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

from avf_ros.sensing.records import Progress
from avf_ros.sensing.refusal import Refusal


def descend(
    task: str,
    groups: Iterable[dict[str, Any]],
    loss: Callable[[], Tensor],
    steps: int,
    progress: Progress,
    after_step: Callable[[], None] | None = None,
) -> None:
    """AdamW over parameter groups, with a short warm-up and a linear decay."""
    optimiser = torch.optim.AdamW(groups, weight_decay=0.0, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.1 * steps), 1 - 0.95 * step / steps)
    )
    for done in range(1, steps + 1):
        optimiser.zero_grad()
        value = loss()
        if not value.isfinite():
            raise Refusal(f"{task} diverged; lower its learning_rate in --config")
        value.backward()
        optimiser.step()
        schedule.step()
        progress(task, done, steps)
        if after_step:
            after_step()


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
