"""Healthy models of machines that differ from each other by far more than a fault changes one."""

import numpy as np
import pandas as pd
import pytest

import machines
from edgesched import Bundle, InputError, Scheduler, Site, filter_sequence
from edgesched.model.levels import Levels
from edgesched.watch.unknown_assets import NoLevelsWarning
from edgesched_export import save_bundle
from edgesched_models import parse_model
from edgesched_models.checking import check
from edgesched_models.fitting import fit
from edgesched_sim.in_process import SimulatedSite
from edgesched_train.replay import replay
from edgesched_train.replay.raised import Raised, in_words
from support import quick_bundle

SIZES = {"a": 0.5, "b": 0.7, "c": 1.0, "d": 1.3, "e": 1.6, "never stops": 2.0}


def pumps(seed, sizes=SIZES, steps=400):
    """Each stops now and then, and has its own size and its own offset in heat."""
    rng, logs = np.random.default_rng(seed), []
    for at, (name, size) in enumerate(sizes.items()):
        runs = ((np.arange(steps) + 20 * at) // 50 % 3 < 2) | (name == "never stops")
        flow, heat = size * runs * rng.normal(50, 1, steps), 20 + 10 * size + 30 * runs + rng.normal(0, 0.5, steps)
        logs.append(pd.DataFrame({"time": machines.times(steps), "pump": name, "flow": flow, "heat": heat}))
    return pd.concat(logs)


def worn(log, pump, start):
    """Its flow falls by a tenth, which does not show while it is stopped."""
    return log.assign(flow=log.flow * np.where((log.pump == pump) & (log.index >= start), 0.9, 1))


@pytest.fixture(scope="module")
def fitted():
    return fit(pumps(0), healthy=True, asset="pump", hold="none")


def test_sizes_are_levels_and_not_modes(fitted):
    levels = fitted.model.sensors[0].levels
    assert len(fitted.findings["modes"]) == 2
    assert levels.mean[2:] == pytest.approx(np.outer(list(SIZES.values()), [0, 50]), rel=0.01)


def test_replay_names_the_worn_pump_whose_alarm_holds_while_it_is_stopped(fitted, tmp_path):
    log, bundle = worn(pumps(1), "d", 110), quick_bundle(fitted.model, budget=0.5)
    assert not log[log.pump == "d"].flow[340:390].any()
    result = replay(bundle, log, asset="pump", hold="none", policies=["bundle"], report=tmp_path / "site.html")
    assert [(each.asset, each.times, each.shown_by) for each in result.raised if each.stands_since] == [
        ("d", 1, "flow low")
    ]
    assert "1 still stands: d (flow low)" in (tmp_path / "site.html").read_text()
    assert check(bundle, log[log.index < 380], asset="pump", hold="none").odd_assets == ["d"]


def test_check_finds_a_change_that_keeps_coming_back_though_it_is_absent_at_the_end(fitted):
    log = pumps(6)
    log.loc[(log.pump == "c") & (log.index > 100) & (log.index // 30 % 2 == 0), "heat"] += 5
    found = check(quick_bundle(fitted.model), log[log.index < 398], asset="pump", hold="none")
    assert (found.misfits, found.odd_assets, found.alarms) == (["heat"], ["c"], [])


def test_a_recent_alarm_counts_with_those_that_cleared_and_not_as_a_fault():
    cases = [("worn", 0.5, "noon"), ("late", 0.03, "night"), ("past", 0.02, None)]
    raised = [Raised(asset, "changed", 1, share, "dawn", since, None) for asset, share, since in cases]
    headline, recent, rate = in_words(raised, assets=5, a_day=3)
    assert (headline.endswith("1 still stands: worn."), recent.endswith(": late.")) == (True, True)
    assert "about 2.5 false alarms a day" in rate  # two in a day, on four of the five


def test_a_pump_that_never_stopped_may_stop_and_an_unknown_one_is_normal(fitted):
    log = pumps(2, SIZES | {"new": 1.8})
    log.loc[(log.pump == "never stops") & (log.index > 200), ["flow", "heat"]] -= np.array([100, 30])
    log.loc[log.flow < 10, "flow"] = 0
    result = replay(quick_bundle(fitted.model), log, asset="pump", hold="none", policies=[])
    assert (result.raised, sum("no levels for new" in each for each in result.notes)) == ([], 1)


def test_an_update_adds_a_pump_follows_drift_and_keeps_a_fault_until_an_event_accepts_it(fitted, tmp_path):
    (path := tmp_path / "pumps.toml").write_text(fitted.text)
    log = worn(pumps(3, SIZES | {"new": 1.8}), "d", 110)
    log.loc[log.pump == "a", "heat"] += 0.3
    updated = fit(log, update=path, asset="pump", hold="none")
    moved = {(each["part"], each["when"]) for each in updated.findings["moved"]}
    assert moved == {("flow", "new"), ("heat", "new"), ("heat", "a")}
    assert any("in alarm, so they are as they were: d." in each for each in updated.findings["warnings"])
    events = pd.DataFrame({"time": machines.times(400)[[150]], "pump": "d", "condition": "normal"})
    levels = fit(log, update=path, events=events, asset="pump", hold="none").model.sensors[0].levels
    assert levels.mean[[levels.rows["d"], levels.rows["new"]], 1] == pytest.approx([58.5, 90], rel=0.01)


def test_an_event_finds_its_pump_however_an_accent_is_encoded_and_must_name_one(fitted, tmp_path):
    (path := tmp_path / "pumps.toml").write_text(fitted.text)
    log, event = pumps(7, {"S\u00fcd": 1.1}, 100), {"time": machines.times(1), "condition": "normal"}
    options = {"update": path, "asset": "pump", "hold": "none"}
    assert fit(log, events=pd.DataFrame(event | {"pump": "Su\u0308d"}), **options).findings["labelled_rows"] == 1
    with pytest.raises(InputError, match="pump is empty"):
        fit(log, events=pd.DataFrame(event | {"pump": None}), **options)


def test_a_scheduler_a_site_and_the_simulator_agree_on_whose_readings_they_are(fitted, tmp_path):
    save_bundle(quick_bundle(fitted.model), path := tmp_path / "pumps.msgpack")
    bundle, readings = Bundle.load(path), {"flow": 25.0, "heat": 55.0}
    for asset, is_changed in (("a", False), ("b", True)):
        scheduler, site = Scheduler.load(path, asset=asset), Site.load(bundle, [asset, "c"])
        for _ in range(8):
            scheduler.choose(), site.choose()
            alone, among = scheduler.observe(readings), site.observe({asset: readings})[asset]
        assert bool(alone.alarms) == bool(among.alarms) == is_changed
        lists = {name: [each] * 8 for name, each in readings.items()}
        found = filter_sequence(bundle.model, bundle.contents.engine, lists, asset=asset)
        assert (found["condition"][-1, 1] > 0.9) == is_changed
    simulated = SimulatedSite([(["a", "e"], bundle.model)], 0)
    replies = [simulated.exchange(step, {"a": ["heat"], "e": ["heat"]}) for step in range(1, 40)]
    for asset, heats in (("a", [25, 55]), ("e", [36, 66])):
        assert np.median([min(abs(each[asset].readings["heat"] - np.array(heats))) for each in replies]) < 1


def test_an_asset_that_the_model_does_not_know_is_never_taken_quietly(fitted):
    bundle = quick_bundle(fitted.model)
    with pytest.warns(NoLevelsWarning, match="none is named here.*such as 'a'"):
        Scheduler(bundle)
    with pytest.warns(NoLevelsWarning, match="no levels for A, so"):
        Site.load(bundle, ["A", "b"])
    found = check(bundle, pumps(5, {"a": 0.5, "new": 1.8}), asset="pump", hold="none")
    assert (found.fits, found.misfits, found.without_levels) == (False, [], ["new"])
    assert "--update" in found.next_steps[-2]


def test_a_reading_keeps_its_distance_from_a_level_in_standard_deviations():
    levels = Levels(("x",), np.array([[0.0, 50], [0, 50], [10, 100]]), np.array([[1.0, 1], [9, 9], [0.5, 2]]))
    own, common = [-90, 11, 52.75, 96, 300], [-200, 2, 25, 48, 150]
    assert levels.to_common("x", np.array(own)) == pytest.approx(common)
    assert [levels.from_common("x", each) for each in common] == pytest.approx(own)


@pytest.mark.parametrize("entry", ["mean = [2, 1], sd = [1, 1]", "mean = [1], sd = [1]", "mean = [1, 2], sd = [1, 0]"])
def test_levels_that_do_not_rise_or_match_are_refused(fitted, entry):
    with pytest.raises(InputError, match=r"sensors\.heat\.levels\.assets\.z\.(mean|sd) must hold"):
        parse_model(f"{fitted.text}z = {{ {entry} }}\n")


def test_a_small_pump_at_full_speed_is_not_taken_for_a_large_one_at_half_and_a_lag_is_no_level():
    rng, logs, steps = np.random.default_rng(4), [], 600
    for at, size in enumerate([1, 0.9, 1.1, 1.2, 0.8, 0.55]):
        speed = np.take([0, 1, 0.5], np.arange(steps) // 25 % 3) if at < 5 else np.ones(steps)
        warmth = pd.Series(speed).ewm(alpha=0.7).mean()
        log = {"flow": size * speed * rng.normal(50, 1, steps), "heat": 20 + 40 * warmth + rng.normal(0, 0.3, steps)}
        logs.append(pd.DataFrame({"time": machines.times(steps), "pump": str(at), **log}))
    fitted = fit(pd.concat(logs), healthy=True, asset="pump", hold="none")
    flow, heat = (each.levels for each in fitted.model.sensors)
    assert flow.mean[flow.rows["5"], 2] == pytest.approx(27.5, rel=0.01)
    assert heat.mean[0] == pytest.approx([20, 40, 60], abs=0.3)
    assert max(fitted.findings["sensors"]["heat"]["limit"]) < 3
