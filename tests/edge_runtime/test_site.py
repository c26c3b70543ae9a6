from decimal import Decimal

import numpy as np
import pytest

from alarm_rig import HOUSE, bundle_of, play, scheduler_of
from edgesched import Bundle, InputError, Scheduler, Site
from edgesched.policies import Timer
from edgesched.step.grouping import MOST_ASSETS
from edgesched_sim.world import ModelWorld
from random_models import random_model
from support import quick_bundle

SLOW = HOUSE.replace("[0.02, 0.98]]", "[0.02, 0.98]]\nwarmup = 2\nswitch_on_cost = 1")
NAMES = [f"p{number}" for number in range(12)]


def run(site, steps, reading=lambda asset, sensor: 0):
    """Each step's (wanted, posteriors, cost)."""
    trace = []
    for _ in range(steps):
        wanted = site.choose()
        readings = {asset: {sensor: reading(asset, sensor) for sensor in site.ready(asset)} for asset in wanted}
        trace.append((wanted, site.observe(readings), site.cost))
    return trace


def calm(site):
    return lambda asset, sensor: site.step // 20 % 2 if sensor == "contact" else 0


def polls(trace, asset):
    return sum(asset in wanted for wanted, _, _ in trace)


@pytest.mark.parametrize("source", [0, 1, 2, "slow", "station"])
def test_assets_apart_do_exactly_what_schedulers_do(source):
    model = SLOW if source == "slow" else source if source == "station" else random_model(source)[1]
    bundle = Bundle.load(source) if source == "station" else quick_bundle(model, Timer((1, 2, 0)), budget=0.6)
    worlds = {name: ModelWorld(bundle.model, seed) for seed, name in enumerate(NAMES[:3])}
    site, alone = Site.load(bundle, worlds, apart=True), {name: Scheduler(bundle) for name in worlds}
    for _ in range(120):
        controls = {name: world.control for name, world in worlds.items()}
        wanted, readings = site.choose(controls), {}
        for name, world in worlds.items():
            world.advance()
            assert alone[name].choose(controls[name]) == wanted.get(name, [])
            readings[name] = {each: None if name == "p2" else world.read(each) for each in site.ready(name)}
        posteriors = site.observe(readings)
        for name, scheduler in alone.items():
            expected = scheduler.observe(readings[name])
            np.testing.assert_allclose(posteriors[name].joint, expected.joint, atol=1e-12)
            assert [flag for flag in posteriors[name].flags if flag != "blind"] == list(expected.flags)


@pytest.mark.parametrize("text", [HOUSE, SLOW])
@pytest.mark.parametrize("budget", [1.7, 4])
def test_shared_budget_is_kept_and_spent_and_within_holds_for_each_asset(text, budget):
    site = Site.load(bundle_of(text + "within = 40"), NAMES, budget)
    trace = run(site, 500, calm(site))
    spent = np.cumsum([cost for _, _, cost in trace])
    assert (spent <= budget * np.arange(1, 501) + 1e-9).all()
    assert spent[-1] > 0.8 * budget * 500
    for name in NAMES:
        seen = [0, *(each[name].step for _, each, _ in trace if "smoke" in each[name].accepted), 500]
        assert np.diff(seen).max() <= 40


def test_budget_that_cannot_pay_every_assets_checks_is_refused_unless_squeezed():
    site = Site.load(bundle_of(HOUSE + "within = 10"), NAMES, 2)
    with pytest.raises(InputError, match=r"at least 1\.2"):
        site.budget = 1
    assert site.budget == 2
    site.squeeze(0.5)
    trace = run(site, 100, calm(site))
    assert sum(cost for _, _, cost in trace) <= 50
    assert any("blind:fire" in each.flags for each in trace[-1][1].values())


@pytest.mark.parametrize("link_fails", [False, True])
def test_dead_asset_shows_as_blind_takes_little_and_comes_back(link_fails):
    site, asked = Site.load(bundle_of(HOUSE.partition("[alarms")[0]), NAMES, 3), 0
    for _ in range(400):
        wanted = site.choose()
        asked += "p3" in wanted
        if link_fails:
            site.unanswered("p3")
        posteriors = site.observe(
            {name: dict.fromkeys(each, site.step // 20 % 2) for name, each in wanted.items() if name != "p3"}
        )
    assert "blind" in posteriors["p3"].flags
    site.restore(site.snapshot())
    assert "blind" in site.observe({})["p3"].flags
    assert asked < 400 * 3 / 12 / 3
    assert "blind" not in run(site, 520, calm(site))[-1][1]["p3"].flags


def test_asset_in_alarm_does_not_starve_the_rest():
    site = Site.load(bundle_of(HOUSE), NAMES, 2)
    quiet = calm(site)
    trace = run(site, 400, lambda asset, sensor: 1 if (asset, sensor) == ("p5", "smoke") else quiet(asset, sensor))
    assert [name for name, each in trace[-1][1].items() if each.alarms] == ["p5"]
    assert "p5" in trace[-1][1].of_note
    assert min(polls(trace, name) for name in NAMES) > 400 * 2 / 12 / 2


def test_heavier_asset_is_read_more():
    site = Site.load(bundle_of(HOUSE.partition("[alarms")[0]), NAMES, 2, weights={"p7": 3})
    trace = run(site, 300, calm(site))
    assert polls(trace, "p7") > 1.5 * polls(trace, "p6")


def test_two_bundles_share_one_budget_and_assets_come_and_go():
    house, wear = bundle_of(HOUSE), bundle_of(HOUSE.replace("door", "gate"))
    site = Site({"a": house, "b": wear, "c": house}, 1)
    before = run(site, 60, lambda asset, sensor: int(asset == "c"))[-1][1]
    grown = Site({"new": wear, "c": house, "b": wear}, 1)
    grown.restore(site.snapshot())
    after = grown.observe({})
    assert (list(after), after["c"].alarms, after["new"].alarms) == (["new", "c", "b"], ("fire",), ())
    assert all(np.array_equal(after[name].joint, before[name].joint) for name in "bc")


def test_posteriors_do_not_change_when_the_site_moves_on():
    site = Site.load(bundle_of(HOUSE), NAMES, 6)
    kept = run(site, 5)[-1][1]
    expected = {name: each.joint for name, each in kept.items()}
    site.observe({"p1": {"smoke": 1}})
    run(site, 5, lambda *_: 1)
    assert all(np.array_equal(kept[name].joint, joint) and not kept[name].alarms for name, joint in expected.items())


def test_withheld_sensor_is_never_chosen_and_is_still_believed():
    site = Site.load(bundle_of(HOUSE), ["a"])
    site.withhold("a", ["smoke"])
    assert {tuple(wanted["a"]) for wanted, _, _ in run(site, 30, calm(site))} == {("contact",)}
    assert site.observe({"a": {"smoke": 1}})["a"].accepted == ["smoke"]


def test_request_that_was_never_sent_is_free():
    site = Site.load(bundle_of(HOUSE), NAMES, 3)
    run(site, 100)
    before = site.balance
    for asset in site.choose():
        site.unanswered(asset, sent=False)
    assert (site.cost, site.balance) == (0, before + 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda bundle: Site.load(bundle, map(str, range(10**12))), f"1 to {MOST_ASSETS:,} assets"),
        (lambda bundle: Site.load(bundle, []), "1 to"),
        (lambda bundle: Site.load(bundle, ["a", "b", "a"]), "'a' is named twice"),
        (lambda bundle: Site.load(bundle, "abc"), "a list of names"),
        (lambda bundle: Site.load(bundle, ["a", "b"], -1), "above 0"),
        (lambda bundle: Site.load(bundle, ["a"], weights={"a": 0}), "weight of a"),
        (lambda bundle: Site({"a": bundle, "b": Bundle.load("station")}), "the same step"),
        (lambda bundle: Site.load(bundle, ["pump"]).observe({"Pump": {}}), "Did you mean 'pump'"),
    ],
)
def test_bad_site_is_refused_with_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call(bundle_of(HOUSE))


@pytest.mark.parametrize("budget", [None, 0.3])
def test_rank_leads_with_what_choose_then_takes_and_moves_nothing(budget):
    scheduler, unasked = scheduler_of(SLOW, budget), scheduler_of(SLOW, budget)
    for _ in range(80):
        best, *others = scheduler.rank()
        assert len(others) == 1 + bool(budget)
        assert best.sensors == play(scheduler, 1, smoke=0)[0][0] == play(unasked, 1, smoke=0)[0][0]


def test_sites_rank_leads_with_the_suspicious_asset_and_says_why():
    site = Site.load(bundle_of(HOUSE + "within = 500"), NAMES, 2)
    run(site, 30, calm(site))
    site.observe({"p4": {"smoke": 1}})
    best = site.rank()[0]
    assert (best.asset, best.sensors, site.step) == ("p4", ["smoke"], 30)
    assert "alarm fire" in best.why


@pytest.mark.parametrize("trained", [None, 0.3])
def test_budget_can_change_from_the_next_step_on(trained):
    scheduler = scheduler_of(budget=trained)
    for budget in (0.5, 0.1, "72/day"):
        scheduler.budget, spent = budget, 0
        saved = scheduler.balance
        for _ in range(300):
            play(scheduler, 1, smoke=0)
            spent += scheduler.cost
        assert 0.4 * 300 * scheduler.budget < spent <= 300 * scheduler.budget + saved + 1e-9


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Scheduler("pump"), "use Scheduler.load"),
        (lambda: Site({"a": "pump"}), "use Site.load"),
        (lambda: Site.load("pump", ["a"], bank=-1), "must be from 0"),
        (lambda: Site.load("pump", ["a"], weights={"a": "2"}), "weight of a is '2'"),
        (lambda: Site.load("pump", ["a"]).observe([]), "by asset"),
        (lambda: Site.load("pump", ["a"]).observe({"a": 30}), "by sensor"),
        (lambda: Scheduler.load("tank").age(-1), "whole number"),
    ],
)
def test_likely_mistake_in_a_call_is_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_site_refuses_a_lone_schedulers_state_and_so_does_not_write_over_it(tmp_path):
    Scheduler.load("pump").save(tmp_path / "state")
    with pytest.raises(InputError, match="lone Scheduler"):
        Site.load("pump", ["a", "b"], state=tmp_path / "state")


def test_reading_from_a_database_counts_as_the_float_that_it_equals():
    first, second = (Scheduler.load("pump").observe({"flow": flow}) for flow in (27.5, Decimal("27.5")))
    assert (second.accepted, second.marginals) == (["flow"], first.marginals)
