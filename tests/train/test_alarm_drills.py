import json
from dataclasses import replace

import numpy as np
import pytest

from edgesched import InputError, Scheduler
from edgesched.policies import Timer
from edgesched_models import parse_model
from edgesched_train import Settings, evaluate, train
from edgesched_train.simulation.conditions import conditions_of
from few_episodes import few_episodes
from support import quick_bundle

HOUSE = """
step = "1min"
variables.door.transition = [[0.95, 0.05], [0.05, 0.95]]
variables.window.transition = [[0.95, 0.05], [0.05, 0.95]]
variables.air = { initial = 0, transition = [[0.999999, 0.000001], [0.05, 0.95]] }
sensors.door = { watches = ["door"], likelihood = [[0.9, 0.1], [0.1, 0.9]] }
sensors.window = { watches = ["window"], likelihood = [[0.9, 0.1], [0.1, 0.9]] }
sensors.smoke = { watches = ["air"], likelihood = [[1, 0], [0, 1]] }
alarms.fire = { variable = "air", value = 1 }
"""


def test_round_robins_delay_and_misses_are_those_worked_out_on_paper():
    # A perfect sensor is read every 12 steps, so the delay is 0 to 11, and an event outlasts d steps with 0.95^d.
    results = evaluate(quick_bundle(HOUSE, budget=0.25), episodes=5, policies=["round_robin", "no_reads"]).results
    figures = results["round_robin"].figures
    assert figures["alarm_delay:fire"].mean == pytest.approx(5.5, abs=0.1)
    assert figures["alarm_delay_95:fire"].mean == 11
    assert figures["alarms_missed:fire"].mean == pytest.approx(1 - np.mean(0.95 ** np.arange(12)), abs=0.05)
    assert figures["false_alarm_time:fire"].mean == 0
    assert results["no_reads"].figures["alarms_missed:fire"].mean == 1


def test_training_halves_round_robins_delay_even_where_one_reading_settles_it():
    bundle = train(parse_model(HOUSE), Settings(policy="greedy", budget=0.1, effort=0.02))
    scores = bundle.contents.training["scores"]
    assert scores["bundle"]["alarm_delay:fire"]["mean"] <= scores["round_robin"]["alarm_delay:fire"]["mean"] / 2
    assert scores["bundle"]["reward"]["mean"] < scores["round_robin"]["reward"]["mean"]
    assert bundle.contents.training["conclusions"]["winner"] == "bundle"


def test_bundle_that_is_later_than_round_robin_is_told_what_to_do():
    bundle = quick_bundle(HOUSE.replace("value = 1", "value = 1, within = 60"), Timer((0,)), budget=0.25)
    facts = evaluate(bundle, episodes=5, policies=["round_robin"]).as_json()
    assert facts["winner"] == "round_robin"
    assert "raises the alarm fire later than round robin. Give it a shorter `within`" in facts["verdict"]
    assert "raise_at" not in facts["verdict"]


def test_alarm_that_no_policy_can_raise_in_time_is_named():
    bundle = quick_bundle(
        "variables.air.transition = [[0.99, 0.01], [0.1, 0.9]]\n"
        'sensors.s = { watches = ["air"], likelihood = [[0.6, 0.4], [0.4, 0.6]] }\n'
        'alarms.smog = { variable = "air", value = 1 }'
    )
    verdict = evaluate(bundle, episodes=5, policies=["round_robin"]).as_json()["verdict"]
    assert "both miss most events of the alarm smog" in verdict


def test_episodes_in_which_nothing_happens_give_no_score_but_the_alarms_are_drilled():
    bundle = train(parse_model(HOUSE), Settings(focus=["air"], effort=0.02))
    facts = json.loads(json.dumps(evaluate(bundle, episodes=5, policies=["round_robin"]).as_json(), allow_nan=False))
    assert bundle.contents.training["policy"] == "greedy"
    assert "nothing happens" in facts["unscored"]
    assert facts["policies"]["bundle"]["accuracy"]["mean"] is None
    assert facts["policies"]["bundle"]["alarm_delay:fire"]["mean"] == 0


def test_episodes_outlast_the_warm_up_or_are_refused():
    bundle = quick_bundle(
        "variables.x.transition = [[0.9, 0.1], [0.1, 0.9]]\n"
        'sensors.s = { watches = ["x"], likelihood = [[1, 0], [0, 1]], warmup = 120 }'
    )
    assert evaluate(bundle, episodes=3, policies=[]).results["bundle"].figures["accuracy"].mean > 0.9
    with pytest.raises(InputError, match="121 steps"):
        evaluate(bundle, steps=100)


def test_forced_onset_takes_only_moves_that_the_model_allows():
    model = parse_model(
        'variables.door = { attack = "or", initial = 0, external = 1e-7 }\n'
        'variables.safe = { attack = "or", initial = 0, exploits = { door = 0.001 } }\n'
        'sensors.s = { watches = ["safe"], likelihood = [[0.9, 0.1], [0.1, 0.9]] }\n'
        'alarms.theft = { variable = "safe", value = 1 }'
    )
    conditions, rng, states = conditions_of(model), np.random.default_rng(0), np.zeros((50, 2), int)
    for _ in range(80):
        before, states = states, conditions.bring_on(np.zeros(50, int), states, states.copy(), rng)
        assert (states[:, 1] <= before[:, 0]).all()
    assert conditions.all_hold(states).all()


@few_episodes()
def test_alarm_on_a_number_is_drilled():
    bundle = train("tank", Settings(policy="round_robin", effort=0.02))
    figures = evaluate(bundle, episodes=5, policies=[]).results["bundle"].figures
    assert figures["alarm_delay:low"].mean < 5
    assert figures["alarms_missed:low"].mean == 0


def test_checks_take_turns_among_sensors_that_each_show_one_cause():
    model = parse_model(
        "variables.door.transition = [[0.9, 0.1], [0.1, 0.9]]\n"
        "variables.fault = { regimes = 2, initial = [0.5, 0.5, 0, 0], transition = "
        "[[0.499999, 0.499999, 1e-6, 1e-6], [0.499999, 0.499999, 1e-6, 1e-6], [0, 0, 1, 0], [0, 0, 0, 1]] }\n"
        'sensors.door = { watches = ["door"], likelihood = [[0.9, 0.1], [0.1, 0.9]] }\n'
        'sensors.a = { watches = ["fault"], likelihood = [[1, 0], [1, 0], [0, 1], [1, 0]] }\n'
        'sensors.b = { watches = ["fault"], likelihood = [[1, 0], [1, 0], [1, 0], [0, 1]] }\n'
        'alarms.fault = { variable = "fault", value = 1, within = 5 }'
    )
    scheduler, read = Scheduler(quick_bundle(model)), []
    for _ in range(20):
        read += (chosen := scheduler.choose())
        scheduler.observe(dict.fromkeys(chosen, 0))
    assert [name for name in read if name != "door"] in (["a", "b"] * 2, ["b", "a"] * 2)


def test_default_checks_leave_a_stated_wait_what_it_needs():
    model = parse_model(HOUSE + 'alarms.open = { variable = "door", value = 1, within = 14, raise_at = 1.0 }')
    bundle = quick_bundle(model, budget=0.1)
    scheduler = Scheduler(bundle, choices=replace(bundle.contents.choices, checks=0.8))
    reads = [step for step in range(400) if "door" in scheduler.observe(dict.fromkeys(scheduler.choose(), 0)).accepted]
    assert np.diff([-1, *reads, 400]).max() <= 14


def test_raised_alarm_is_checked_twice_as_often():
    bundle, counts = quick_bundle(HOUSE.replace("[0.05, 0.95]] }", "[1e-6, 0.999999]] }")), []
    for smoke in (0, 1):
        scheduler, read = Scheduler(bundle, choices=replace(bundle.contents.choices, checks=0.1)), []
        for step in range(200):
            read += (chosen := scheduler.choose())
            scheduler.observe({name: smoke if name == "smoke" else step // 7 % 2 for name in chosen})
        counts.append(read.count("smoke"))
    assert counts == [20, 39]
