import pytest
import torch

from fontforge_pipeline.training import schedules
from fontforge_pipeline.training.schedules import (
    ScheduledOptimizer,
    iterate_by_steps,
    iterate_by_time,
)

pytestmark = pytest.mark.filterwarnings("error")  # torch warns if a scheduler steps out of order.
FACTORS_BY_PROGRESS = {0.0: 0.05, 0.01: 0.55, 0.3: 1.0, 0.7: 0.52, 1.0: 0.02}


@pytest.fixture
def parameter():
    return torch.zeros((), requires_grad=True)


@pytest.mark.parametrize("as_tensor", [False, True])
def test_scheduled_optimizer_warms_up_holds_and_decays(parameter, as_tensor):
    peak = torch.tensor(2.0) if as_tensor else 2.0
    optimizer = ScheduledOptimizer(torch.optim.SGD([parameter], peak))
    for progress, factor in FACTORS_BY_PROGRESS.items():
        previous = parameter.item()
        optimizer.minimize_loss(parameter, progress)
        assert previous - parameter.item() == pytest.approx(2 * factor, rel=1e-4)


def test_resumed_optimizer_skips_the_warmup_and_clips_the_gradient(parameter):
    ScheduledOptimizer(torch.optim.SGD([parameter], 1.0)).minimize_loss(100 * parameter, 0.3)
    assert parameter.item() == pytest.approx(-1)


def test_iterate_by_steps_skips_the_steps_before_start():
    assert list(iterate_by_steps(4)) == [0, 0.25, 0.5, 0.75]
    assert list(iterate_by_steps(4, start=0.5)) == [0.5, 0.75]


def test_iterate_by_time_runs_for_the_remaining_fraction(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(schedules.time, "monotonic", iter(range(100)).__next__)
        actual = list(iterate_by_time(8, start=0.5))
    assert actual == [0.5, 0.625, 0.75, 0.875]
