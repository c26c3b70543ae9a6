import numpy as np
import pytest

from edgesched import Scheduler
from support import quick_bundle

ROOM = """
[variables.lit]
initial = [0.5, 0.5]
transition = [[0.9, 0.1], [0.1, 0.9]]

[sensors.light]
watches = ["lit"]
edges = [100]
likelihood = [[0.99, 0.01], [0.01, 0.99]]
valid = [0, 1000]
stuck = { steps = 30, reads = 3 }
stuck_at = [{ value = 0, steps = 200 }]

[sensors.spare]
watches = ["lit"]
likelihood = [[0.6, 0.4], [0.4, 0.6]]
"""


@pytest.fixture
def scheduler():
    return Scheduler(quick_bundle(ROOM))


def run(scheduler, light, steps):
    """The steps that asked for the light, and every posterior. `light` gives its reading in a step."""
    asked, posteriors = [], {}
    for _ in range(steps):
        names = scheduler.choose()
        step = scheduler.step
        asked += [step] if "light" in names else []
        posteriors[step] = scheduler.observe({name: light(step) if name == "light" else step % 2 for name in names})
    return asked, posteriors


def first_degraded(posteriors):
    return next((step for step, posterior in posteriors.items() if posterior.degraded), None)


def test_a_dead_sensor_is_avoided_and_probed_ever_more_seldom(scheduler):
    asked, posteriors = run(scheduler, lambda step: None, 1700)
    assert asked[:5] == [1, 2, 3, 4, 5]
    assert np.diff(asked[4:]).tolist() == [10, 20, 40, 80, 160, 320, 500, 500]
    assert (posteriors[4].flags, posteriors[5].flags) == ((), ("dead:light", "degraded"))


def test_a_sensor_is_believed_again_at_its_first_good_probe(scheduler):
    asked, posteriors = run(scheduler, lambda step: 300 + step if step > 20 else None, 40)
    assert posteriors[34].degraded
    assert posteriors[35].flags == ()
    assert posteriors[35].marginals["lit"][1] > 0.95
    assert asked[-6:] == list(range(35, 41))


def test_a_reading_out_of_range_is_no_evidence_and_three_make_a_fault(scheduler):
    _, posteriors = run(scheduler, lambda step: 65535, 3)
    assert posteriors[1].flags == ("out_of_range:light",)
    assert posteriors[3].flags == ("out_of_range:light", "degraded")
    assert posteriors[3].marginals["lit"][1] == pytest.approx(0.5)


def test_a_stuck_sensor_takes_its_false_certainty_with_it(scheduler):
    _, posteriors = run(scheduler, lambda step: 433, 200)
    assert first_degraded(posteriors) == 31
    assert posteriors[30].map_probability > 0.99
    assert posteriors[31].map_probability == pytest.approx(0.5)
    assert all(posteriors[step].degraded and posteriors[step].map_probability < 0.7 for step in range(31, 201))


def test_a_value_with_its_own_limit_may_last_longer(scheduler):
    assert first_degraded(run(scheduler, lambda step: 0, 250)[1]) == 201


def test_two_bursts_of_readings_far_apart_are_not_a_stuck_sensor(scheduler):
    run(scheduler, lambda step: 433, 5)
    scheduler.skip(1000)
    assert first_degraded(run(scheduler, lambda step: 433, 5)[1]) is None


def test_a_silent_link_blames_no_sensor(scheduler):
    for _ in range(20):
        scheduler.choose()
        assert scheduler.unanswered().flags == ()


def test_a_fault_survives_a_restart(scheduler):
    run(scheduler, lambda step: None, 6)
    restarted = Scheduler(scheduler.bundle)
    restarted.restore(scheduler.snapshot())
    asked, posteriors = run(restarted, lambda step: None, 10)
    assert asked == [15]
    assert posteriors[7].degraded


def test_probes_stay_within_the_budget():
    scheduler, spent = Scheduler(quick_bundle(ROOM, budget=0.1)), 0.0
    for step in range(1, 501):
        posterior = scheduler.observe({"spare": step % 2} if "spare" in scheduler.choose() else {})
        spent += scheduler.cost
        assert spent <= 0.1 * step + 1e-9
    assert "dead:light" in posterior.flags


def test_dead_sensor_that_is_then_taken_out_of_the_schedule_is_not_saved_up_for():
    before = Scheduler(quick_bundle(ROOM, budget=0.5))
    run(before, lambda step: None, 30)
    after = Scheduler(quick_bundle(ROOM + '[schedule]\nsubsets = [["spare"]]', budget=0.5))
    after.restore(before.snapshot())
    assert sum(bool(after.observe(dict.fromkeys(after.choose(), step % 2)).accepted) for step in range(400)) >= 199


@pytest.mark.parametrize("level", [400, 1])
def test_a_sensor_that_is_stuck_with_noise_is_a_misfit_until_it_moves(level):
    """It may rest at 0, but not near it. The slack is so wide that the misfit test alone would see nothing."""
    limits = "misfit_slack = 5\nsteady = { steps = 40, reads = 5, within = 2 }\nvalid"
    bundle = quick_bundle(ROOM.replace("valid", limits))
    scheduler, flagged = Scheduler(bundle), []
    for step in range(300):
        scheduler.choose()
        light = level + step % 3 / 2 if step < 250 else 300 + 10 * (step % 2)
        flagged.append("misfit:light" in scheduler.observe({"light": light}).flags)
        scheduler.restore(scheduler.snapshot())
    assert 40 < flagged.index(True) < 50
    assert (flagged[249], flagged[-1]) == (True, False)
