"""Particles on events far rarer than one in their count, against enumeration of a short chain."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from big_models import chain, model_text
from dense_oracle import Oracle
from edgesched import Scheduler
from edgesched.filters import Particles
from edgesched.model import UNKNOWN
from edgesched_models import compile_model, parse_model
from support import quick_bundle

SHORT = 4


def log_odds(oracle, belief, names):
    return np.array([np.diff(np.log(oracle.joint(belief, [name]) + 1e-300))[0] for name in names])


def side_by_side(text, short, script, count=2000, batch=1):
    """For each step of {sensor: reading}: the particles' log odds and the oracle's, of the alarms that it has."""
    model, oracle = parse_model(text), Oracle(short)
    belief_filter, names = Particles(count).build(model), [*oracle.file["alarms"]]
    beliefs, expected = belief_filter.start(batch), oracle.start
    for readings in script:
        beliefs, expected = belief_filter.predict(beliefs, UNKNOWN), expected @ oracle.matrices[None]
        for place, (name, reading) in enumerate(readings.items()):
            beliefs, _ = belief_filter.update(beliefs, model.sensor_index[name], np.full(batch, reading), place > 0)
        expected = oracle.update(expected, {name: each for name, each in readings.items() if name in oracle.sensors})
        yield belief_filter.alarm_log_odds(beliefs), log_odds(oracle, expected, names)


def assert_near(pairs, nats):
    for ours, expected in pairs:
        np.testing.assert_allclose(ours[:, : len(expected)], np.tile(expected, (len(ours), 1)), rtol=0, atol=nats)
    return expected


@pytest.mark.parametrize(("hosts", "gap", "nats"), [(40, 1, 0.7), (40, 12, 2), (200, 1, 2.5)])
def test_log_odds_of_a_rare_attack_follow_the_exact_ones_from_first_to_last(hosts, gap, nats):
    script = [{} if step % gap else {"h0": 0, "h2": 1} for step in range(1, 8 * gap + 1)]
    assert assert_near(side_by_side(chain(hosts), chain(SHORT), script), nats)[2] > 3


def test_each_row_of_a_batch_keeps_hosts_that_only_a_chain_of_moves_can_reach():
    text, short = (chain(hosts, everywhere=False) for hosts in (25, SHORT))
    script = [{}] * 5 + [{"h3": 1}] * 9
    assert assert_near(side_by_side(text, short, script, count=1000, batch=3), 1)[3] > 3


def test_a_rare_way_into_a_state_is_kept_beside_a_likelier_one_that_the_readings_rule_out():
    text, short = (chain(hosts).replace("external = 1e-07", "external = 0.001", 1) for hosts in (30, 2))
    assert "0.001" in text
    expected = assert_near(side_by_side(text, short, [{}] * 20 + [{"h0": 0, "h1": 1}] * 9), 2)
    assert expected[0] < -3 < 3 < expected[1]


def test_an_unknown_control_that_is_rare_is_noticed():
    controls = {"wait": {}, "breach": {"probability": 1e-7, "set": {"h1": 1}}}
    text, short = (chain(hosts, entry=1e-12, controls=controls) for hosts in (25, SHORT))
    assert assert_near(side_by_side(text, short, [{"h1": 1}] * 8), 1)[1] > 3


def with_loads(text, count):
    """Each host gets a busy load, which hangs on it and on the last load, and has a sharp sensor."""
    tables, high = tomllib.loads(text), np.array([0.03, 0.04, 0.1, 0.12, 0.9, 0.92, 0.97, 0.98])
    for at in range(count):
        parents = [f"load{at}", f"load{(at - 1) % count}", f"h{at}"]
        tables["variables"][f"load{at}"] = {"parents": parents, "transition": np.column_stack([1 - high, high])}
        tables["sensors"][f"load{at}"] = {"watches": [f"load{at}"], "mean": [0, 10], "sd": 1}
    return model_text(**tables)


@pytest.mark.parametrize("at_once", [3, 24])
def test_sharp_readings_of_busy_variables_neither_raise_an_alarm_nor_hide_one(at_once):
    rng, loads, script = np.random.default_rng(0), np.zeros(24, bool), []
    for step in range(32):
        loads ^= rng.random(24) < 0.06
        readings = {f"load{at % 24}": 10.0 * loads[at % 24] for at in range(step * at_once, (step + 1) * at_once)}
        script.append(readings | ({"h2": 1, "h1": 0} if step % 3 == 0 else {}))
    steps = list(side_by_side(with_loads(chain(24), 24), chain(SHORT), script))
    assert max(np.delete(ours[0], range(2, 12)).max() for ours, _ in steps) < 0
    ours, theirs = (np.argmax([each[side].ravel()[2] > 2 for each in steps]) for side in (0, 1))
    assert 0 < ours <= 2 * theirs


def test_a_rare_start_and_a_saved_doubt_are_kept():
    model = parse_model(chain(30).replace("initial = 0", "initial = [0.9999999, 1e-7]"))
    belief_filter, other = Particles(2000).build(model), Particles(1000).build(model)
    [saved] = belief_filter.save(belief_filter.forget(belief_filter.start(1), (0,)))
    np.testing.assert_allclose(other.marginals(other.load(saved))[0, 1::2], [0.5] + [1e-7] * 29, rtol=0.1)


def test_a_scheduler_under_a_budget_follows_up_and_raises_only_the_right_alarm():
    scheduler, raised_at = Scheduler(quick_bundle(chain(24, spread=0.001), budget=0.5)), None
    for step in range(300):
        posterior = scheduler.observe({name: int(name == "h9" and step > 20) for name in scheduler.choose()})
        if posterior.alarms:
            raised_at = step
            break
    assert posterior.alarms == ("h9",)
    assert raised_at < 20 + 2 * scheduler.rules.patrol.every[9]


def test_a_released_particle_bundle_passes_its_self_test_and_notices_a_rare_attack():
    scheduler = Scheduler.load(Path(__file__).with_name("released_chain.msgpack"))
    for _ in range(7):  # 19^7 x 1e-7 is 89
        scheduler.choose()
        posterior = scheduler.observe({"h5": 1})
    assert posterior.marginals["h5"][1] > 0.98


@pytest.mark.parametrize(("method", "hosts", "tolerance"), [("exact", 13, 0.01), ("particles", 13, 0.05)])
def test_a_slow_model_ages_across_a_gap_too_long_to_step_through(method, hosts, tolerance, monkeypatch):
    monkeypatch.setattr("edgesched.filters.discrete.exact._MOST_SKIP_WORK", 1 << 20)
    monkeypatch.setattr("edgesched.filters.discrete.particles._MOST_SKIP_WORK", 1 << 22)
    options = {"entry": 2e-8, "spread": 1e-7, "controls": {"wait": {}, "fix": {"probability": 1e-8, "set": {"h1": 0}}}}
    model, oracle, gap = parse_model(chain(hosts, **options)), Oracle(chain(SHORT, **options)), 10**7 + 3
    belief_filter = compile_model(model, method).build(model)
    expected = oracle.marginals(oracle.start @ np.linalg.matrix_power(oracle.matrices[None], gap))
    found = belief_filter.marginals(belief_filter.skip(belief_filter.start(1), gap))[0, : 2 * SHORT]
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
    assert expected[1] > 0.15


@pytest.mark.parametrize(("method", "tolerance"), [("exact", 0.01), ("particles", 0.05)])
@pytest.mark.parametrize("pulse", ["transition = [[0.9999999, 1e-7], [0.5, 0.5]]", 'rule = "0", flip = 1e-7'])
def test_a_change_that_brief_rare_pulses_set_off_is_not_lost_in_a_long_gap(method, tolerance, pulse, monkeypatch):
    monkeypatch.setattr("edgesched.filters.discrete.exact._SQUARING_STATES", 0)
    monkeypatch.setattr("edgesched.filters.discrete.exact._MOST_SKIP_WORK", 1 << 9)
    monkeypatch.setattr("edgesched.filters.discrete.particles._MOST_SKIP_WORK", 1 << 20)
    text = f"""
    variables.surge = {{ initial = 0, {pulse} }}
    variables.blown = {{ initial = 0, attack = "or", exploits = {{ surge = 0.4 }} }}
    sensors.fuse = {{ watches = ["blown"], likelihood = [[0.9, 0.1], [0.1, 0.9]] }}
    """
    model, oracle, gap = parse_model(text), Oracle(text), 10**7
    belief_filter = compile_model(model, method).build(model)
    expected = oracle.marginals(oracle.start @ np.linalg.matrix_power(oracle.matrices[None], gap))
    found = belief_filter.marginals(belief_filter.skip(belief_filter.start(1), gap))[0]
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)
    assert 0.3 < expected[3] < 0.5
