import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import machines
from edgesched import Bundle, InputError, Scheduler
from edgesched_export import save_bundle
from edgesched_models import parse_model
from edgesched_models.checking import check
from edgesched_models.fitting import fit
from edgesched_train.replay import replay
from support import quick_bundle


def running(rng, steps, start=0):
    """Two modes, noise with heavy tails, a temperature that creeps up, and a leak switch that never trips."""
    idle = (np.arange(steps) // 70) % 3 == 2
    return pd.DataFrame(
        {
            "time": machines.times(start + steps)[start:],
            "flow": np.where(idle, 5, 30) + 0.5 * rng.standard_t(4, steps),
            "current": np.where(idle, 1, 6) + rng.normal(0, 0.2, steps),
            "heat": 40 + (start + np.arange(steps)) / 1000 + rng.normal(0, 0.1, steps),
            "leak": 0,
        }
    )


def watch(model, log):
    scheduler = Scheduler(quick_bundle(model, budget=0.5))
    return [scheduler.observe({name: row[name] for name in scheduler.choose()}) for row in log.to_dict("records")]


@pytest.fixture(scope="module")
def healthy():
    return fit(running(np.random.default_rng(0), 2000), healthy=True, hold="none")


def test_it_finds_the_modes_and_writes_the_promised_names(healthy):
    model = healthy.model
    assert [round(each["readings"]["flow"]["mean"]) for each in healthy.findings["modes"]] == [30, 5]
    assert (model.variables[0].name, model.variables[0].values) == ("condition", ("normal", "changed"))
    assert [(each.name, each.variable, each.value) for each in model.alarms] == [("changed", 0, 1)]


def test_modes_drift_and_lone_spikes_raise_no_alarm(healthy):
    later = running(np.random.default_rng(1), 2000, start=2000)
    later.loc[::97, ["flow", "current"]] += np.array([12, -3])
    assert not any(each.alarms for each in watch(healthy.model, later))
    assert check(quick_bundle(healthy.model), running(np.random.default_rng(2), 1000, start=2000), hold="none").fits


@pytest.mark.parametrize(
    ("sensor", "shift", "sign"),
    [("flow", -3, "flow low"), ("current", 500, "current high"), ("leak", 1, "leak unusual")],
)
def test_a_change_raises_the_alarm_names_its_sensor_and_clears(healthy, sensor, shift, sign):
    log = running(np.random.default_rng(3), 500, start=2000)
    log.loc[100:299, sensor] += shift
    steps = watch(healthy.model, log)
    assert [bool(steps[at].alarms) for at in (99, 200, 299, 499)] == [False, True, True, False]
    assert steps[299].marginals["shown_by"][sign] > 0.8
    result = check(quick_bundle(healthy.model), log[:300], hold="none")
    assert (result.misfits, [each.name for each in result.alarms]) == ([sensor], ["changed"])


def test_false_alarms_on_wandering_noise_keep_to_the_accepted_rate():
    def wandering(rng, steps):
        level = pd.DataFrame(rng.normal(0, 5, (steps, 2))).ewm(alpha=0.04).mean().to_numpy()
        return pd.DataFrame(level + rng.normal(0, 1, (steps, 2)), columns=["a", "b"]).assign(time=machines.times(steps))

    rng = np.random.default_rng(4)
    log = wandering(rng, 3000)
    loose, strict = (fit(log, healthy=True, false_alarms=rate) for rate in ("1/day", "1/year"))
    assert loose.findings["sensors"]["a"]["limit"] < strict.findings["sensors"]["a"]["limit"]
    unit, row = np.divmod(np.arange(5 * 1440), 480)  # five days, in parts that are played side by side for speed
    five_days = wandering(rng, 5 * 1440).assign(unit=unit, time=machines.times(480)[row])
    result = replay(quick_bundle(loose.model, budget=0.5), five_days, asset="unit", policies=[])
    assert result.policies["bundle"]["alarms_a_day"].mean <= 1


def test_one_model_serves_pumps_that_it_has_not_seen_and_check_names_the_faulty_one():
    def pumps(rng, count, prefix):
        flows = 30 + rng.normal(0, 0.5, (count, 1)) + rng.normal(0, 0.5, (count, 200))
        logs = [
            pd.DataFrame({"time": machines.times(200), "pump": f"{prefix}{at}", "flow": each})
            for at, each in enumerate(flows)
        ]
        return pd.concat(logs, ignore_index=True)

    rng = np.random.default_rng(5)
    bundle, others = quick_bundle(fit(pumps(rng, 20, "old"), healthy=True, asset="pump").model), pumps(rng, 10, "p")
    assert not check(bundle, others, asset="pump").misfits
    others.loc[(others.pump == "p7") & (others.index % 200 >= 100), "flow"] -= 5
    result = check(bundle, others, asset="pump")
    assert result.sensors["flow"].assets == ("p7",)
    assert "no levels for p0" in result.next_steps[0]
    assert "Look at p7" in result.next_steps[1]


def test_a_lasting_change_becomes_normal_only_when_an_event_says_so(healthy, tmp_path):
    (path := tmp_path / "pump.toml").write_text(healthy.text)
    log = running(np.random.default_rng(6), 1500, start=500)
    log.loc[700:, "flow"] -= 3
    with pytest.raises(InputError, match=r"refused.*condition = changed for normal.*--events"):
        fit(log, update=path, output=path, hold="none")
    assert path.read_text() == healthy.text
    events = pd.DataFrame({"time": [log.time[1200]], "condition": ["normal"]})
    updated = fit(log, update=path, events=events, hold="none").model
    assert not any(each.alarms for each in watch(updated, log[1000:]))
    assert np.array_equal(updated.variables[0].table, healthy.model.variables[0].table)


def test_a_spiky_sensor_is_a_mixture_and_survives_a_bundle(tmp_path):
    text = "[variables.on]\ntransition = [[1, 0], [0, 1]]\n"
    text += '[sensors.x]\nwatches = ["on"]\nmean = [0, 3]\nsd = 2\nspikes = 0.1\n'
    save_bundle(quick_bundle(parse_model(text)), tmp_path / "spiky.msgpack")
    response, codes = Bundle.load(tmp_path / "spiky.msgpack").model.sensors[0].response, np.array([-30.0, 1, 9])
    expected = 0.9 * norm.pdf(codes[:, None], [0, 3], 2) + 0.1 * norm.pdf(codes[:, None], [0, 3], 20)
    assert np.exp(response.log_likelihood(codes)) == pytest.approx(expected)
    drawn = response.draw(np.zeros(20_000, int), np.random.default_rng(0).random((20_000, 2)), (-np.inf, np.inf))
    assert (drawn[:, None] < codes).mean(axis=0) == pytest.approx(response.below(codes)[0], abs=0.01)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [(40, {}, "too little data"), (200, {"false_alarms": "0/day"}, "2/week"), (200, {"false_alarms": "3"}, "a period")],
)
def test_bad_input_is_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        fit(running(np.random.default_rng(0), rows), healthy=True, **options)
