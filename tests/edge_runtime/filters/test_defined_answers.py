"""What the filter does with missing, surprising and impossible readings, and at the edge of underflow."""

import numpy as np
import pytest

from edgesched import Scheduler
from edgesched.filters.discrete import exact
from edgesched.policies import Timer
from support import quick_bundle

LOCKED = """
[variables]
door = { values = ["shut", "ajar", "open"], initial = "shut", transition = [[1, 0, 0], [0, 1, 0], [0, 0, 1]] }
lamp = { initial = [0.3, 0.7], rule = "lamp" }
[sensors]
gap = { watches = ["door"], readings = ["no", "yes", "never"], likelihood = [[1, 0, 0], [0.8, 0.2, 0], [0.4, 0.6, 0]] }
lux = { watches = ["lamp"], mean = [0, 10], sd = 1 }
eye = { watches = ["lamp"], likelihood = [[0.999, 0.001], [0.001, 0.999]] }
"""


def started(text, **options):
    scheduler = Scheduler(quick_bundle(text, Timer((0,)), **options))
    scheduler.choose()
    return scheduler


@pytest.fixture(params=["exact", "particles"])
def locked(request):
    """A scheduler at step 1, and how near its probabilities must come."""
    return started(LOCKED, method=request.param, particles=6000), 1e-12 if request.param == "exact" else 0.03


@pytest.mark.parametrize("readings", [{}, {"eye": None}, {"lux": float("nan")}])
def test_missing_reading_is_no_evidence(locked, readings):
    scheduler, tolerance = locked
    assert scheduler.observe(readings).marginal_vector == pytest.approx([1, 0, 0, 0.3, 0.7], abs=tolerance)


def test_ruled_out_reading_resets_only_what_it_watches_and_is_applied(locked):
    scheduler, tolerance = locked
    posterior = scheduler.observe({"gap": "yes"})
    assert "unexpected:gap" in posterior.flags
    assert posterior.marginal_vector == pytest.approx([0, 0.25, 0.75, 0.3, 0.7], abs=tolerance)


@pytest.mark.parametrize("readings", [{"gap": "never"}, {"gap": "what"}, {"gap": [1]}, {"lux": float("inf")}])
def test_reading_that_no_state_could_give_is_flagged_and_ignored(locked, readings):
    scheduler, tolerance = locked
    posterior = scheduler.observe(readings)
    assert any(flag.endswith(f":{next(iter(readings))}") for flag in posterior.flags)
    assert posterior.marginal_vector == pytest.approx([1, 0, 0, 0.3, 0.7], abs=tolerance)


def test_only_the_rows_that_rule_a_reading_out_are_reset(locked):
    scheduler, tolerance = locked
    table = scheduler.model.sensors[0].response.table
    beliefs, chances = scheduler.filter.condition(scheduler.filter.start(3), (0,), table.T)
    assert (chances == 0).tolist() == [False, True, True]
    expected = np.array([[1, 0, 0], [0, 0.25, 0.75], [1, 0, 0]])
    assert scheduler.filter.marginals(beliefs)[:, :3] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("outlier", [1e6, -1e6, 1e149])
def test_gaussian_outlier_leaves_every_state_possible(outlier):
    lamp = started(LOCKED).observe({"lux": outlier}).marginals["lamp"]
    assert min(lamp.values()) > 0
    assert sum(lamp.values()) == pytest.approx(1)


@pytest.mark.parametrize("through_choose", [True, False])
def test_long_run_of_one_reading_does_not_make_the_other_state_impossible(through_choose):
    scheduler = started(LOCKED)
    for reading in (1, 0):
        for _ in range(300):  # 0.001 ** 300 is far below the least float
            if through_choose:
                scheduler.choose()
            posterior = scheduler.observe({"eye": reading})
        assert min(posterior.marginals["lamp"].values()) > 0
        assert posterior.map_state == {"door": "shut", "lamp": reading}
        assert posterior.marginals["door"]["open"] == 0


def test_many_sharp_readings_in_one_step_leave_every_state_possible():
    sensors = "".join(f's{n} = {{ watches = ["x"], mean = [0, 100], sd = 1 }}\n' for n in range(20))
    scheduler = started(f'[variables]\nx = {{ rule = "x" }}\n[sensors]\n{sensors}')
    assert scheduler.observe({f"s{n}": 100.0 for n in range(20)}).marginals["x"][0] > 0


@pytest.mark.parametrize("gap", [3000, 10**9])
def test_attack_graph_with_no_repairs_keeps_every_state_it_allows(gap):
    nodes = "".join(f'n{n} = {{ initial = 0, attack = "or", external = 0.9 }}\n' for n in range(6))
    scheduler = started(f'[variables]\n{nodes}[sensors.s]\nwatches = ["n0"]\nlikelihood = [[1, 0], [0, 1]]')
    scheduler.skip(gap)
    scheduler.choose()
    posterior = scheduler.observe({"s": 0})
    assert posterior.flags == ()
    assert np.count_nonzero(posterior.joint) == 32


def test_control_governs_the_move_into_its_own_step_and_unknown_is_the_mixture():
    text = LOCKED + '[controls]\nwait = {}\npush = { probability = 0.2, set = { door = "open" }, success = 0.5 }'
    for control, opened in (("push", 0.5), ("wait", 0), (None, 0.1)):
        scheduler = Scheduler(quick_bundle(text))
        scheduler.choose(control)
        assert scheduler.observe({}).marginals["door"]["open"] == pytest.approx(opened)


@pytest.mark.parametrize("gap", [10**9, 10**9 + 1])
def test_skip_keeps_the_phase_of_a_cycle_across_a_huge_gap(gap):
    scheduler = started(LOCKED.replace('rule = "lamp"', 'rule = "!lamp"'))
    scheduler.skip(gap)
    assert scheduler.observe({}).marginals["lamp"][1] == pytest.approx(0.7 if gap % 2 else 0.3)


def test_model_too_large_to_square_stops_skipping_once_it_has_settled(monkeypatch):
    monkeypatch.setattr(exact, "_SQUARING_STATES", 0)
    scheduler = started(LOCKED.replace('rule = "lamp"', "transition = [[0.9, 0.1], [0.3, 0.7]]"))
    scheduler.skip(10**12)
    assert scheduler.observe({}).marginals["lamp"][1] == pytest.approx(0.25, abs=1e-9)


def test_vanishingly_small_likelihood_does_not_make_a_state_impossible():
    scheduler = started(LOCKED.replace("[[0.999, 0.001], [0.001, 0.999]]", "[[1, 1e-250], [1e-250, 1]]"))
    for _ in range(3):
        scheduler.choose()
        assert scheduler.observe({"eye": 1}).marginals["lamp"][0] > 0
