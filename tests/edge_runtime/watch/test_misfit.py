import numpy as np
import pytest

from alarm_rig import bundle_of, play, scheduler_of, steps_with
from edgesched import Site
from edgesched.watch.misfit import flagged_share, least_slack
from edgesched_sim.world import ModelWorld
from random_models import random_model
from support import quick_bundle

PUMP = """
[variables.state]
values = ["ok", "worn"]
initial = "ok"
transition = [[0.98, 0.02], [0.04, 0.96]]
[sensors.flow]
watches = ["state"]
mean = [30, 22]
sd = 2.5
[sensors.heat]
watches = ["state"]
mean = [34, 40]
sd = [2, 4]
[sensors.level]
watches = ["state"]
edges = [2, 4]
likelihood = [[0.7, 0.25, 0.05], [0.1, 0.3, 0.6]]
usual = [-5, 12]
[schedule]
always = ["flow", "heat", "level"]
[alarms.wear]
variable = "state"
value = "worn"
"""
FAULTS = {
    "wrong units": ("heat", lambda true, rng: {"heat": true["heat"] * 1.8 + 32}),
    "wrong units in bins": ("level", lambda true, rng: {"level": true["level"] * 100}),
    "an offset of one sd": ("flow", lambda true, rng: {"flow": true["flow"] + 2.5}),
    "swapped": ("flow", lambda true, rng: {"flow": true["heat"], "heat": true["flow"]}),
    "stuck with a little noise": ("flow", lambda true, rng: {"flow": rng.normal(30, 0.5)}),
    # It outweighs the others, so they are the ones that seem not to fit.
    "stuck with its usual noise": ("heat", lambda true, rng: {"flow": rng.normal(22, 2.5)}),
    "stuck in one bin": ("level", lambda true, rng: {"level": rng.normal(1, 0.1)}),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("fault", FAULTS)
def test_misfit_is_flagged_within_200_reads_and_clears_once_mended(fault, seed):
    scheduler, (sensor, spoil), rng = scheduler_of(PUMP), FAULTS[fault], np.random.default_rng(seed)
    world, flagged = ModelWorld(scheduler.model, seed), []
    for step in range(700):
        world.advance()
        true = {name: world.read(name) for name in scheduler.choose()}
        posterior = scheduler.observe(true | (spoil(true, rng) if 100 <= step < 300 else {}))
        flagged.append(f"misfit:{sensor}" in posterior.flags and posterior.degraded)
    assert (any(flagged[:100]), any(flagged[100:300]), flagged[-1]) == (False, True, False)


def test_true_models_are_flagged_in_under_a_thousandth_of_steps():
    flagged = steps = 0
    for bundle in [bundle_of(PUMP), *(quick_bundle(random_model(seed)[1]) for seed in range(6))]:
        worlds = {str(seed): ModelWorld(bundle.model, seed) for seed in range(8)}
        site = Site(dict.fromkeys(worlds, bundle))
        for _ in range(400):
            wanted = site.choose({name: world.control for name, world in worlds.items()})
            for world in worlds.values():
                world.advance()
            posteriors = site.observe(
                {name: {each: worlds[name].read(each) for each in wanted[name]} for name in wanted}
            )
            flagged, steps = (
                flagged + sum(posteriors[name].degraded for name in posteriors.of_note),
                steps + len(worlds),
            )
    assert flagged <= steps / 1000


def test_lone_outlier_moves_nothing_and_is_checked_again_at_once():
    text = PUMP.replace('always = ["flow", "heat", "level"]', "").partition("[alarms")[0]
    glitched, plain = scheduler_of(text), scheduler_of(text)
    glitched.choose(), plain.choose()
    posterior = glitched.observe({"level": 65535, "flow": 30.0})
    assert (posterior.flags, posterior.accepted) == (("outlier:level",), ["flow"])
    assert posterior.marginals == plain.observe({"flow": 30.0}).marginals
    assert (glitched.choose(), plain.choose() != ["level"]) == (["level"], True)


@pytest.mark.parametrize(("heat", "state"), [(500, "worn"), (-127, "ok")])
def test_outlier_that_repeats_counts_as_the_nearest_state_and_not_the_widest(heat, state):
    scheduler = scheduler_of(PUMP.replace('initial = "ok"', ""))
    trace = play(scheduler, 4, heat=heat)
    assert steps_with(trace, "outlier:heat") == [1, 2, 3, 4]
    assert [posterior.accepted for _, posterior in trace] == [[], ["heat"], ["heat"], ["heat"]]
    assert trace[-1][1].marginals["state"][state] > 0.9


def test_glitches_to_either_side_do_not_confirm_each_other():
    trace = play(scheduler_of(PUMP), 4, heat=lambda step: 65535 if step % 2 else -127)
    assert not any(posterior.accepted for _, posterior in trace)


def test_least_slack_quiets_a_sensor_whose_readings_come_in_runs():
    runs = [[(int(cell), 0.25) for cell in np.random.default_rng(0).integers(4, size=20).repeat(80)]]
    slack = least_slack(runs)
    assert flagged_share(runs, slack) == 0 < flagged_share(runs, slack / 1.2)
