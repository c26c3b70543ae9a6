"""The rules, checked by a ledger that is kept apart from them."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pytest

from edgesched import InputError, ModelError, Scheduler
from edgesched_models import make_choices, parse_model
from edgesched_train.baselines.heuristics import Random
from support import quick_bundle


def model_text(sensors, schedule):
    lines = ["[variables.x]", "transition = [[0.9, 0.1], [0.2, 0.8]]"]
    for name, keys in sensors.items():
        lines += [f"[sensors.{name}]", 'watches = ["x"]', "likelihood = [[0.8, 0.2], [0.3, 0.7]]"]
        lines += [f"{key} = {value}" for key, value in keys.items()]
    return "\n".join([*lines, "[schedule]", *(f"{key} = {value}" for key, value in schedule.items())])


@dataclass(frozen=True)
class Extreme:
    """Always wants the dearest subset, or always the cheapest."""

    sign: int

    def build(self, belief_filter, rules):
        return lambda situation: self.sign * rules.cold_costs[None]


def random_case(seed):
    rng = np.random.default_rng(seed)
    sensors = {
        name: {
            "cost": round(float(rng.uniform(0.1, 3)), 2),
            "switch_on_cost": float(rng.choice([0, 0.5, 4])),
            "warmup": int(rng.choice([0, 0, 1, 4])),
        }
        for name in "abcd"
    }
    at_most = int(rng.integers(1, 4))
    schedule = {"at_least": int(rng.integers(0, at_most + 1)), "at_most": at_most, "exclusive": [["a", "b"]]}
    schedule["max_silence"] = int(rng.integers(4, 25))
    model = parse_model(model_text(sensors, schedule))
    budget = 0.02
    while True:  # the tightest budget on this ladder that is accepted, or a looser one
        try:
            make_choices(model, budget)
            break
        except InputError:
            budget *= 1.05
    return sensors, schedule, model, budget * float(rng.choice([1, 1, 1.5, 4]))


@pytest.mark.parametrize("faulty", [False, True])
@pytest.mark.parametrize("seed", range(30))
def test_budget_subsets_and_silence_hold_for_any_policy_readings_and_faults(seed, faulty):
    sensors, schedule, model, budget = random_case(seed)
    scheduler = Scheduler(quick_bundle(model, budget=budget), policy=[Random(seed), Extreme(1), Extreme(-1)][seed % 3])
    rng, on_for, costs, asked = np.random.default_rng(seed), {}, [], []
    for _ in range(300):
        chosen = scheduler.choose()
        assert not chosen or schedule["at_least"] <= len(chosen) <= schedule["at_most"]
        assert not {"a", "b"} <= set(chosen)
        costs.append(sum(sensors[n]["cost"] + sensors[n]["switch_on_cost"] * (n not in on_for) for n in chosen))
        on_for = {name: on_for.get(name, 0) + 1 for name in chosen}
        warm = [name for name in chosen if on_for[name] > sensors[name]["warmup"]]
        assert scheduler.ready == warm
        asked.append(bool(chosen if faulty else warm))
        event = rng.choice(["fine", "lost", "closed", "reset"], p=[0.85, 0.05, 0.05, 0.05]) if faulty else "fine"
        if event == "closed":
            scheduler.unanswered(sent=False)
            costs[-1], on_for = 0, {}
        elif event == "lost":
            scheduler.unanswered()
        else:  # with faults, one sensor is dead and another talks nonsense
            readings = {name: int(rng.integers(2)) for name in warm}
            scheduler.observe(
                {n: 9 if n == "c" else r for n, r in readings.items() if n != "a"} if faulty else readings
            )
        if event == "reset":
            scheduler.power_lost()
            on_for = {}
        assert scheduler.cost == pytest.approx(costs[-1])

    overspent = np.cumsum([0, *np.subtract(costs, budget)])
    dearest = sum(
        sorted(s["switch_on_cost"] + s["cost"] * (s["warmup"] + 1) for s in sensors.values())[-schedule["at_most"] :]
    )
    assert overspent.max() <= 1e-9
    assert (overspent - np.minimum.accumulate(overspent)).max() <= max(100 * budget, dearest) + 1e-9
    assert (
        max((len(list(run)) for was_asked, run in groupby(asked) if not was_asked), default=0)
        <= schedule["max_silence"]
    )


def spendthrift(text, budget):
    return Scheduler(quick_bundle(text, budget=budget), policy=Extreme(1))


def test_balance_starts_empty_and_ten_steps_at_a_tenth_pay_for_one_read():
    scheduler = spendthrift(model_text({"a": {}}, {}), 0.1)
    assert [step for step in range(1, 41) if scheduler.choose()] == [10, 20, 30, 40]


@pytest.mark.parametrize(
    ("sensor", "banked"), [({"cost": 1}, 50), ({"cost": 20, "warmup": 3, "switch_on_cost": 5}, 85)]
)
def test_bank_holds_100_steps_or_the_dearest_read(sensor, banked):
    scheduler = spendthrift(model_text({"a": sensor}, {}), 0.5)
    scheduler.skip(10_000)
    assert scheduler.balance == banked


def test_no_warm_up_starts_that_cannot_be_finished():
    scheduler = spendthrift(model_text({"a": {"warmup": 2}}, {}), 0.25)
    assert [step for step in range(1, 25) if scheduler.choose()] == [10, 11, 12, 22, 23, 24]


def test_reset_before_a_request_counts_that_step_as_the_first_of_the_warm_up():
    scheduler, ready = Scheduler(quick_bundle(model_text({"a": {"warmup": 2}}, {}))), []
    for step in range(1, 8):
        scheduler.choose()
        if step == 4:
            scheduler.power_lost(powered_again=True)
        ready.append(bool(scheduler.ready))
    assert ready == [False, False, True, False, False, True, True]


def test_reading_that_fell_due_during_a_gap_starts_at_once():
    text = model_text({"a": {"warmup": 2}}, {"at_least": 0, "max_silence": 9})
    scheduler = Scheduler(quick_bundle(text), policy=Extreme(-1))
    scheduler.skip(50)
    assert [scheduler.choose() for _ in range(4)] == [["a"], ["a"], ["a"], []]


def test_budget_that_cannot_keep_the_silence_limit_is_refused_with_the_least_that_can():
    model = parse_model(model_text({"a": {"cost": 2, "warmup": 1, "switch_on_cost": 1}}, {"max_silence": 9}))
    with pytest.raises(InputError, match=r"at least 0\.5,"):
        make_choices(model, 0.49)
    assert make_choices(model, 0.5).subsets == ((), (0,))


def test_silence_shorter_than_every_warm_up_is_refused():
    with pytest.raises(ModelError, match="warms up"):
        make_choices(parse_model(model_text({"a": {"warmup": 5}}, {"max_silence": 4})))
