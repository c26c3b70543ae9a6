import re

import numpy as np

from edgesched_train.evaluation.intervals import Measurement
from edgesched_train.replay.standings import Standings
from edgesched_train.replay.verdict import recommend

POLICIES = ["round_robin", "best_fixed", "timer", "greedy"]
OTHERS = ["no_reads", "all_sensors", "decision_tree", "logistic"]


def table_of(accuracies, events=50, margin=0.002, **others):
    """`others` gives any other figure by policy."""
    figures = {}
    for name, accuracy in accuracies.items():
        own = {"accuracy": accuracy, "confidence": accuracy, "log_loss": 1 - accuracy, "events_caught": 1}
        own["cost"] = {"no_reads": 0, "all_sensors": 4}.get(name, 0.2)
        own |= {figure: values[name] for figure, values in others.items() if name in values}
        figures[name] = {figure: Measurement(value, margin) for figure, value in own.items()}
    return Standings(
        figures, lambda *_: margin, events, 0.2, "network", lambda name: name if name in POLICIES else None
    )


def random_table(rng):
    share = rng.choice([0.2, 0.7, 1])
    names = ["bundle", *(name for name in POLICIES + OTHERS if rng.random() < share)]
    spread = rng.choice([0.003, 0.02, 0.2])

    def draw(low, high):
        return {name: round(rng.uniform(low, high), 3) for name in names}

    others = {"confidence": draw(0.7, 1), "log_loss": draw(0.3, 0.3 + spread), "events_caught": draw(1 - spread, 1)}
    if rng.random() < 0.3:
        others["alarms_missed:fire"] = {name: rng.choice([0, 0, 0.2]) for name in names}
        others["false_alarm_time:fire"] = draw(0, rng.choice([0.01, 0.7]))
    if rng.random() < 0.3:
        others["cost"] = draw(0.05, 0.3) | {"no_reads": 0}
    return table_of(
        draw(0.75 - spread, 0.75 + spread), rng.choice([0, 3, 50]), rng.choice([0, 0.01, 0.3, np.nan]), **others
    )


def test_the_verdict_never_contradicts_its_table():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(3000):
        table = random_table(rng)
        found, figures = recommend(table), {n: {k: e.mean for k, e in own.items()} for n, own in table.figures.items()}
        own, limit = figures[found.policy], 1.1 * max(0.2, figures["bundle"]["cost"]) + 1e-9
        rivals = {name: each for name, each in figures.items() if each["cost"] <= limit}
        ours = [each["accuracy"] for name, each in rivals.items() if name not in ("no_reads", *OTHERS[2:])]
        top = max(each["accuracy"] for each in rivals.values())
        seen.add(found.verdict)
        assert found.policy in rivals
        if "is the most accurate" in found.reason:
            assert own["accuracy"] == top
        if found.verdict in ("keep", "switch"):
            assert (found.verdict == "keep") == (found.policy == "bundle")
            assert table.events >= 5
            assert own.get("false_alarm_time:fire", 0) <= 0.5
            assert "alarms_missed:fire" in own or own["accuracy"] >= max(ours) - 0.01 - 1e-9
            if own["accuracy"] < top:  # it says who is ahead, and by how much
                name, points = re.search(r"(\w+),? (?:which )?is ([\d.]+) points more", found.reason).groups()
                assert (rivals[name]["accuracy"], float(points)) == (top, round(100 * (top - own["accuracy"]), 1))
        if "none of its policies" in found.reason:
            assert max(ours) <= figures["no_reads"]["accuracy"]
        if "by only" in found.reason:
            assert max(ours) <= figures["no_reads"]["accuracy"] + 0.01 + 1e-9
        if "plain classifier" in found.reason:
            assert own["accuracy"] > max(ours) + 0.01 - 1e-9
        deployable = found.verdict != "do_not_deploy" and found.policy in POLICIES
        assert found.command == (found.policy if deployable else None)
        is_overconfident = figures["bundle"]["confidence"] - figures["bundle"]["accuracy"] > 0.05
        assert is_overconfident == any(line.startswith("Overconfident: bundle") for line in found.findings)
    assert seen == {"keep", "switch", "too_few_events", "do_not_deploy", "not_compared"}


def test_round_robin_is_named_when_it_is_five_points_better():
    found = recommend(table_of({"bundle": 0.74, "round_robin": 0.79, "greedy": 0.73, "no_reads": 0.6}))
    assert (found.verdict, found.policy, found.command) == ("switch", "round_robin", "round_robin")


def test_a_wide_lead_that_the_interval_covers_is_too_few_events_to_tell():
    found = recommend(table_of({"bundle": 0.76, "no_reads": 0.6}, events=7, margin=0.2))
    assert (found.verdict, "76.0% right, against 60.0%" in found.reason) == ("too_few_events", True)


def test_grave_overconfidence_is_a_reason_not_to_deploy():
    found = recommend(table_of({"bundle": 0.6, "no_reads": 0.4}, confidence={"bundle": 0.99}))
    assert (found.verdict, "99% sure" in found.reason) == ("do_not_deploy", True)


def test_a_policy_that_misses_alarms_does_not_win_on_accuracy():
    missed = {"alarms_missed:fire": {"bundle": 0, "round_robin": 0.5}}
    assert recommend(table_of({"bundle": 0.9, "round_robin": 0.95}, **missed)).verdict == "keep"
