"""Training schedules. Each is a function of progress, the completed fraction of a run from 0 to 1.

A run lasts either a number of seconds or a number of steps, so its step count may be unknown.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch.optim.lr_scheduler import LambdaLR

PIX2PIX_LOSS_NAMES = ("pixel", "adversarial", "discriminator")


@dataclass(frozen=True)
class TrainingStep:
    """The progress and the losses of one step of a generator's training."""

    progress: float
    losses: Mapping[str, float]


def iterate_by_time(seconds: float, start: float = 0.0) -> Iterator[float]:
    """Yield progress from `start`, increasing by 1 in `seconds`, while it is below 1."""
    start_time = time.monotonic()
    progress = start
    while progress < 1:
        yield progress
        progress = start + (time.monotonic() - start_time) / max(seconds, 1e-9)


def iterate_by_steps(steps: int, start: float = 0.0) -> Iterator[float]:
    """Yield the progress at each of `steps` steps, skipping those before `start`."""
    return (step / steps for step in range(round(start * steps), steps))


@dataclass(frozen=True)
class LearningRateSchedule:
    """Linear warmup, a constant phase and linear decay, as factors of the peak learning rate."""

    initial_factor: float = 0.05
    warmup_fraction: float = 0.02  # The progress over which the factor increases by 1.
    decay_fraction: float = 0.6  # The progress over which the factor decreases by 1.
    final_factor: float = 0.02

    def get_factor(self, progress: float) -> float:
        warmup_factor = self.initial_factor + progress / self.warmup_fraction
        decay_factor = self.final_factor + (1 - progress) / self.decay_fraction
        return min(warmup_factor, 1, decay_factor)


DEFAULT_SCHEDULE = LearningRateSchedule()


class ProgressScheduler:
    """Scales learning rates by `LambdaLR`, following a run's progress instead of a step count.

    The rates that the optimizers were created with are the peaks. The scheduler depends on nothing
    but the progress, so a checkpoint needs only the optimizers' state.
    """

    def __init__(
        self,
        optimizers: Sequence[torch.optim.Optimizer],
        schedule: LearningRateSchedule = DEFAULT_SCHEDULE,
    ) -> None:
        self._optimizers = optimizers
        self._schedule = schedule
        self._factor = 1.0
        self._schedulers: list[LambdaLR] = []

    def set_progress(self, progress: float) -> None:
        """Set the learning rates for the next step."""
        self._factor = self._schedule.get_factor(progress)
        for scheduler in self._schedulers:
            scheduler.step()
        if not self._schedulers:
            # The constructor sets the first rate, and a resumed run does not start at progress 0.
            self._schedulers = [
                LambdaLR(optimizer, lambda _: self._factor) for optimizer in self._optimizers
            ]


class ScheduledOptimizer:
    """An optimizer with gradient clipping and a `ProgressScheduler`."""

    def __init__(
        self,
        optimizer: torch.optim.Optimizer,
        schedule: LearningRateSchedule = DEFAULT_SCHEDULE,
        max_gradient_norm: float = 1.0,
    ) -> None:
        self.optimizer = optimizer
        self._scheduler = ProgressScheduler([optimizer], schedule)
        self._max_gradient_norm = max_gradient_norm

    def minimize_loss(self, loss: torch.Tensor, progress: float) -> None:
        """Backpropagate `loss` and take one step at the learning rate for `progress`."""
        self._scheduler.set_progress(progress)
        self.optimizer.zero_grad()
        loss.backward()
        parameters = [
            parameter for group in self.optimizer.param_groups for parameter in group["params"]
        ]
        torch.nn.utils.clip_grad_norm_(parameters, self._max_gradient_norm)
        self.optimizer.step()
