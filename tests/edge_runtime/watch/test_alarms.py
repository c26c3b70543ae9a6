import re

import numpy as np
import pytest

from alarm_rig import HOUSE, play, scheduler_of, steps_with
from edgesched import InputError, ModelError, Scheduler
from edgesched_models import make_choices, parse_model, restrict_sensors
from support import quick_bundle

VAGUE = '[sensors.haze]\nwatches = ["air"]\nlikelihood = [[0.52, 0.48], [0.48, 0.52]]\ncost = 0.01\n'
WEAR = """
[variables.state]
values = ["ok", "worn"]
initial = "ok"
transition = [[0.99, 0.01], [0, 1]]
[sensors.noise]
watches = ["state"]
likelihood = [[0.9, 0.1], [0.2, 0.8]]
[alarms.wear]
variable = "state"
value = "worn"
"""


@pytest.mark.parametrize(("budget", "delay"), [(None, 5), (0.1, 25)])
@pytest.mark.parametrize("more", ["", "[schedule]\nmax_silence = 30\n", VAGUE])
def test_lasting_smoke_raises_a_rare_alarm_and_clean_air_clears_it(budget, delay, more):
    trace = play(
        scheduler_of(HOUSE + more, budget), 700, smoke=lambda step: int(403 < step < 550), haze=lambda s: s % 2
    )
    (raised,), (cleared,) = steps_with(trace, "alarm_raised:fire"), steps_with(trace, "alarm_cleared:fire")
    assert 403 < raised <= 403 + delay
    assert 550 <= cleared <= 550 + delay
    assert [posterior.step for _, posterior in trace if posterior.alarms == ("fire",)] == list(range(raised, cleared))
    assert not steps_with(trace, "blind:fire")


def test_new_run_checks_its_alarm_as_soon_as_the_budget_can_pay():
    trace = play(scheduler_of(budget=0.1), 10, smoke=0)
    assert [chosen for chosen, _ in trace] == [[]] * 9 + [["smoke"]]


def test_reading_of_a_passive_sensor_does_not_put_off_another_alarms_first_check():
    text = HOUSE + '[schedule]\npassive = ["contact"]\n[alarms.ajar]\nvariable = "door"\nvalue = "open"'
    scheduler = scheduler_of(text, budget=0.1)
    scheduler.observe({"contact": 0})
    assert play(scheduler, 10, smoke=0)[-1][0] == ["smoke"]


def test_sensor_shows_an_alarm_though_each_value_has_a_rare_regime_that_looks_like_the_other():
    text = """
    [variables.air]
    regimes = 2
    initial = [1, 0, 0, 0]
    transition = [[0.99, 0.0001, 0.0098, 0.0001], [0.1, 0.9, 0, 0], [0.02, 0, 0.98, 0], [0, 0, 0.1, 0.9]]
    [sensors.smoke]
    watches = ["air"]
    likelihood = [[0.9, 0.1], [0.1, 0.9], [0.1, 0.9], [0.9, 0.1]]
    [alarms.fire]
    variable = "air"
    value = 1
    """
    assert parse_model(text).sight.item() == pytest.approx(-np.log(2 * np.sqrt(0.9 * 0.1)), abs=0.01)
    assert play(scheduler_of(text), 6, smoke=1)[-1][1].alarms == ("fire",)


def test_follow_ups_end_once_readings_tell_nothing_new():
    """Steam looks just like smoke, and comes as often. So no number of readings can settle it."""
    text = HOUSE.replace('initial = "clean"', "regimes = 2\ninitial = [1, 0, 0, 0]").replace(
        "[[0.99999, 0.00001], [0.01, 0.99]]",
        "[[0.9998, 0.0001, 0.0001, 0], [0.01, 0.99, 0, 0], [0.01, 0, 0.99, 0], [1, 0, 0, 0]]",
    )
    scheduler = scheduler_of(text.replace("[0.02, 0.98]]", "[0.02, 0.98], [0.02, 0.98], [0.02, 0.98]]"))
    play(scheduler, 50, smoke=0)
    trace = play(scheduler, 30, smoke=1)
    assert trace[-1][1].marginals["air"]["smoke"] == pytest.approx(0.5, abs=0.01)
    assert ["contact"] in [chosen for chosen, _ in trace[10:15]]


def test_new_budget_neither_makes_an_alarm_blind_nor_ends_its_blindness():
    scheduler = scheduler_of(budget=0.01)
    play(scheduler, 99, smoke=0)
    scheduler.budget = 1
    assert not scheduler.observe({}).flags
    scheduler.skip(50)
    scheduler.budget = 0.01
    assert scheduler.observe({}).flags == ("blind:fire",)


def test_suspicious_reading_is_followed_up_in_the_next_step():
    scheduler = scheduler_of(budget=0.1)
    play(scheduler, 300, smoke=0)
    while "smoke" not in play(scheduler, 1, smoke=1)[0][0]:
        pass
    assert scheduler.choose() == ["smoke"]


def test_station_holds_its_alarm_through_a_link_outage_and_a_reboot():
    scheduler, smoke = Scheduler.load("station"), {"gas": "high", "light_scatter": 70}
    noise = np.random.default_rng(0).normal
    play(scheduler, 200, hygrometer=lambda _: noise(55, 14), particulates=lambda _: noise(80, 18), **smoke)
    for _ in range(300):
        scheduler.choose()
        posterior = scheduler.unanswered()
        assert posterior.alarms == ("smoke",)
    assert "blind:smoke" in posterior.flags
    assert posterior.marginals["air"]["smoke"] < 0.3
    scheduler.lose_track()
    for readings in ({"hygrometer": 50}, {"particulates": 65535}, {"light_scatter": 10}, {"gas": "high"}):
        scheduler.choose()
        assert scheduler.observe(readings).alarms == ("smoke",)
    scheduler.choose()
    assert scheduler.observe({"particulates": 9.0}).alarms == ()


@pytest.mark.parametrize("outage", [500, 20_000])
def test_alarm_does_not_rise_by_prediction_nor_on_the_healthy_reading_that_follows(outage):
    scheduler = scheduler_of(WEAR)
    scheduler.skip(outage)
    assert scheduler.observe({}).marginals["state"]["worn"] > 0.99
    assert play(scheduler, 1, noise=0)[0][1].alarms == ()
    assert play(scheduler, 1, noise=1)[0][1].alarms == ("wear",)


def test_sensor_pegged_in_a_fire_keeps_the_alarm_though_it_is_called_stuck():
    pegged = HOUSE.replace(
        "likelihood = [[0.99, 0.01], [0.02, 0.98]]", "mean = [10, 80]\nsd = 8\nstuck = { steps = 20 }"
    )
    rng = np.random.default_rng(0)
    smoke = lambda step: rng.normal(10, 8) if step < 50 else 1000  # noqa: E731
    trace = play(scheduler_of(pegged + VAGUE), 1500, smoke=smoke, haze=lambda _: int(rng.random() < 0.52))
    assert steps_with(trace, "alarm_raised:fire")[0] < 56
    assert {"stuck:smoke", "blind:fire"} <= set(trace[-1][1].flags)
    assert not steps_with(trace, "alarm_cleared:fire")


@pytest.mark.parametrize("seed", range(25))
def test_within_holds_on_the_least_budget_that_is_accepted(seed):
    rng = np.random.default_rng(seed)
    count, lines = int(rng.integers(1, 4)), [HOUSE.partition("[variables.air]")[0]]
    waits = rng.integers(15, 60, count)
    for each, wait in enumerate(waits):
        lines += [
            f"[variables.v{each}]\ninitial = 0\ntransition = [[0.999999, 0.000001], [0.01, 0.99]]",
            f'[sensors.s{each}]\nwatches = ["v{each}"]\nlikelihood = [[0.99, 0.01], [0.02, 0.98]]',
            f"cost = {rng.choice([0.3, 1, 4])}\nwarmup = {rng.integers(4)}\nswitch_on_cost = {rng.choice([0, 2])}",
            f'[alarms.a{each}]\nvariable = "v{each}"\nvalue = 1\nwithin = "{wait}min"',
        ]
    text = "\n".join([*lines, '[sensors.contact]\nwatches = ["door"]\nlikelihood = [[0.9, 0.1], [0.1, 0.9]]'])
    with pytest.raises(InputError, match="cannot pay for the checks") as refusal:
        make_choices(parse_model(text), 1e-4)
    budget = float(re.search(r"at least ([\d.e-]+),", str(refusal.value))[1]) * rng.choice([1, 1.5, 4])
    scheduler, spent, read = scheduler_of(text, budget), 0.0, [[0] for _ in waits]
    for step in range(1, 401):
        ((_, posterior),) = play(scheduler, 1, s0=0, s1=0, s2=0)
        spent += scheduler.cost
        assert spent <= budget * step * (1 + 1e-9)
        for each, steps in enumerate(read):
            steps += [step] * (f"s{each}" in posterior.accepted)
    assert all(np.diff([*steps, 400]).max() <= wait for steps, wait in zip(read, waits, strict=True))


def test_cheap_sensor_that_cannot_show_the_alarm_is_no_check():
    trace = play(scheduler_of(HOUSE + "within = 10\n" + VAGUE, 0.2), 60, haze=lambda step: step % 2)
    assert steps_with(trace, "blind:fire") == list(range(10, 61))


def test_alarm_on_a_variable_that_no_sensor_watches_follows_its_effects():
    chain = WEAR.replace('watches = ["state"]', 'watches = ["shaking"]')
    chain += '[variables.shaking]\nparents = ["state"]\ninitial = 0\ntransition = [[0.99, 0.01], [0.01, 0.99]]'
    assert play(scheduler_of(chain), 10, noise=1)[-1][1].alarms == ("wear",)


def test_alarm_that_no_readable_sensor_can_show_is_refused():
    with pytest.raises(ModelError, match="can show the alarm fire"):
        make_choices(restrict_sensors(parse_model(HOUSE), ["contact"]))


def test_wait_shorter_than_the_warm_up_is_refused():
    slow = HOUSE.replace("[0.02, 0.98]]", "[0.02, 0.98]]\nwarmup = 5") + "within = 3"
    with pytest.raises(ModelError, match="cannot be warmed up and read in time"):
        quick_bundle(slow)


def test_sensor_that_is_always_read_is_paid_for_first_and_a_passive_one_is_never_asked():
    text = HOUSE + VAGUE + '[schedule]\nalways = ["haze"]\npassive = ["smoke"]'
    scheduler = scheduler_of(text, 0.11)
    trace = play(scheduler, 200, haze=lambda step: step % 2)
    assert {tuple(chosen) for chosen, _ in trace} == {("haze",), ("contact", "haze")}
    assert 19 <= sum("contact" in chosen for chosen, _ in trace) <= 20
    assert not any(posterior.flags for _, posterior in trace)
    assert [scheduler.observe({"smoke": 1}).alarms for _ in range(3)][-1] == ("fire",)
    with pytest.raises(InputError, match=r"schedule\.always"):
        scheduler.budget = 0.005


def test_alarm_is_blind_for_no_longer_than_its_wait_after_its_sensor_is_mended():
    trace = play(scheduler_of(HOUSE + "within = 25"), 1100, smoke=lambda step: 0 if step > 1000 else None)
    assert 1000 <= steps_with(trace, "blind:fire")[-1] <= 1025
