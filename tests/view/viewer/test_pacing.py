import math

import pytest

from mjkin.view.viewer.pacing import Pacer


def run(pacer, now, steps, cost):
    """The clock after some steps of 1 ms, each of which takes `cost` to compute."""
    for _ in range(steps):
        now += max(pacer.wait(now), 0) + cost
        pacer.stepped(0.001, now)
    return now


@pytest.mark.parametrize(
    ("factor", "cost", "achieved"),
    [(1, 2e-4, 1), (0.25, 2e-4, 0.25), (4, 1e-4, 4), (1, 2e-3, 0.5), (math.inf, 2e-4, 5)],
)
def test_it_keeps_the_factor_where_it_can_and_reports_the_truth(factor, cost, achieved):
    pacer = Pacer(factor, 100.0)
    assert run(pacer, 100.0, 5000, cost) - 100 == pytest.approx(5 / achieved, rel=1e-3)
    assert pacer.achieved == pytest.approx(achieved, rel=1e-2)


def test_a_short_delay_is_made_up_for_and_a_long_one_causes_no_rush():
    assert run(Pacer(1, 0), 0.05, 1000, 0) == pytest.approx(1, abs=0.002)
    assert run(Pacer(1, 0), 10.0, 1000, 0) == pytest.approx(10.9, abs=0.003)


def test_the_keys_go_along_round_factors_and_stop_at_the_ends():
    pacer = Pacer(0.7, 0)
    pacer.slower()
    assert pacer.factor == 0.5
    for change, end in ((pacer.faster, math.inf), (pacer.slower, 0.01)):
        for _ in range(20):
            change()
        assert pacer.factor == end
