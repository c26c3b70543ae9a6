import json
import math

import numpy as np
import pytest

from edgesched import Scheduler
from edgesched.model.objectives import Objective
from edgesched.policies.rules import Rules
from edgesched_models import load_model, make_choices, parse_model, restrict_sensors
from edgesched_train import evaluate
from edgesched_train.baselines import Baselines, make_baselines
from edgesched_train.baselines.heuristics import Monitor
from edgesched_train.baselines.timer_plans import TimerPlan, TimerWriter, round_robin
from edgesched_train.evaluation.comparison import compare
from edgesched_train.spaces import space_of
from few_episodes import few_episodes
from support import quick_bundle, shared

SENSOR_SETS = {"all": None, "or": (1, 3, 5, 6, 7, 9, 10), "three_or": (1, 6, 7), "and": (2, 4, 8)}


@pytest.mark.parametrize("case", ["bag10/all", "bag10/or", "bag10/three_or", "bag10/and", "cellcycle10/all"])
def test_baselines_agree_with_the_reference(case):
    expected = json.loads(shared("reference/baselines.json").read_text())[case]
    name, sensors = case.split("/")
    model = load_model(name)
    if SENSOR_SETS[sensors]:
        model = restrict_sensors(model, [f"node_{node}" for node in SENSOR_SETS[sensors]])
    results = evaluate(quick_bundle(model), episodes=256, policies=list(expected)).results
    for policy, figures in expected.items():
        for figure, theirs in figures.items():
            ours = results[policy].figures[figure]
            # 60 comparisons are made, so each gets 3.5 standard errors.
            assert abs(ours.mean - theirs["mean"]) < 1.8 * math.hypot(ours.ci95, theirs["ci95"]), (policy, figure)


CHAIN = """
[variables]
door = { attack = "or", initial = 1 }
slow = { attack = "or", initial = [0.6, 0.4], external = 0.1 }
hall = { attack = "or", initial = 0, exploits = { door = 0.9 } }
safe = { attack = "or", initial = 0, exploits = { hall = 0.8 } }
[sensors]
""" + "".join(
    f'{name} = {{ watches = ["{name}"], likelihood = [[1, 0], [0.3, 0.7]] }}\n'
    for name in ("door", "slow", "safe", "hall")
)


@pytest.mark.parametrize(("kind", "expected"), [("mmse", "slow"), ("vulnerability", "hall"), ("tree", "hall")])
def test_monitors_of_figure_5_pick_the_node_that_their_rule_names(kind, expected):
    # Predicted: door 1, slow 0.46 (up 0.06), hall 0.9 (up 0.9), safe 0.
    assert Scheduler(quick_bundle(CHAIN), policy=Monitor(kind, seed=0)).choose() == [expected]


def test_tree_monitor_looks_past_nodes_that_have_no_sensor():
    model = restrict_sensors(parse_model(CHAIN), ["door", "slow", "safe"])
    assert Scheduler(quick_bundle(model), policy=Monitor("tree", seed=0)).choose() == ["safe"]


@few_episodes()
def test_best_rota_alternates_between_the_two_sensors_that_inform():
    sharp, blind = "[[0.99, 0.01], [0.01, 0.99]]", "[[0.5, 0.5], [0.5, 0.5]]"
    text = '[variables]\na = { rule = "a", flip = 0.05 }\nb = { rule = "b", flip = 0.05 }\n[sensors]\n' + "".join(
        f'{name} = {{ watches = ["{name[0]}"], likelihood = {table} }}\n'
        for name, table in (("a_blind", blind), ("a", sharp), ("b_blind", blind), ("b", sharp))
    )
    made = make_baselines(quick_bundle(text).contents, names=["best_fixed", "best_rota"])
    assert made["best_fixed"].spec.cycle in ((1,), (3,))
    assert made["best_rota"].spec.cycle in ((1, 3), (3, 1), (1, 3, 1, 3), (3, 1, 3, 1))


@pytest.mark.parametrize("budget", [90, 133.3, 170, 333.3])
def test_timer_needs_no_help_from_the_rules_and_spends_nearly_all_its_budget(budget):
    model = load_model("station")
    rules = Rules(model, make_choices(model, budget))
    visits = tuple(rules.choices.subsets.index(subset) for subset in ((0, 2), (3,), (1,)))
    cycle = TimerWriter(rules)(TimerPlan(visits))
    on, spent = (), 0.0
    for step, index in enumerate(cycle * 2, start=1):
        subset = rules.choices.subsets[index]
        spent += sum(model.sensors[s].cost + model.sensors[s].switch_on_cost * (s not in on) for s in subset)
        on = subset
        assert spent <= step * budget + 1e-6
    if budget < 313:  # these visits cost no more than that a step, even with no pause
        assert spent >= 0.98 * step * budget


def test_round_robin_gives_every_sensor_equal_turns_in_full_subsets():
    model = parse_model(CHAIN + "[schedule]\nat_least = 0\nat_most = 3\n")
    rules = Rules(model, make_choices(model))
    assert rules.members[list(round_robin(rules).visits)].sum(axis=0).tolist() == [3, 3, 3, 3]


@few_episodes()
def test_on_the_gearbox_only_the_committing_greedy_and_the_timer_use_the_probe():
    contents = quick_bundle(shared("reference/gearbox.toml"), price=1).contents
    baselines = Baselines(space_of(contents.model, contents.engine), contents.choices, Objective("map"))
    entries = baselines.make(["greedy_map", "timer", "greedy"])
    results = compare(space_of(contents.model, contents.engine, 1), entries, Objective("map"), episodes=200, steps=1000)
    rewards = {name: result.figures["reward"].mean for name, result in results.items()}
    assert rewards["greedy_map"] == pytest.approx(0.504, abs=0.003)
    assert rewards["timer"] >= 0.755
    assert rewards["greedy"] >= 0.775
    assert not np.any(results["greedy_map"].powered[:, 1])


@few_episodes()
def test_timer_fills_its_pauses_with_cheap_sensors_and_keeps_its_budget():
    sharp, costs = "[[0.95, 0.05], [0.05, 0.95]]", {"a": 0.05, "b": 0.15, "c": 1}
    lines = ["[variables]", *(f'{name} = {{ rule = "{name}", flip = 0.05 }}' for name in costs), "[sensors]"]
    lines += [
        f'{name} = {{ watches = ["{name}"], likelihood = {sharp}, cost = {cost} }}' for name, cost in costs.items()
    ]
    contents = quick_bundle("\n".join(lines), budget=0.3).contents
    cycle = make_baselines(contents, names=["timer"])["timer"].spec.cycle
    names = ["abc"[sensor] for index in cycle for sensor in contents.choices.subsets[index]]
    assert (len(names), set(names)) == (len(cycle), set(costs))
    assert (np.cumsum([costs[name] - 0.3 for name in names]) < 1e-9).all()
