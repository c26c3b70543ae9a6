import numpy as np
import pandas as pd
import pytest

import synthetic_logs
from edgesched import InputError, Scheduler, filter_sequence
from edgesched.policies import Timer
from edgesched_models import compile_model, load_model
from edgesched_models.fitting import fit
from support import quick_bundle


@pytest.fixture
def fit_frame(tmp_path):
    def fit_frame(frame, states="state", **options):
        frame.to_csv(tmp_path / "log.csv", index=False)
        return fit(tmp_path / "log.csv", states, **options)

    return fit_frame


def made(kind, rows=3000, seed=0):
    return getattr(synthetic_logs, kind)(np.random.default_rng(seed), rows)


def test_it_recovers_the_tables_of_a_plain_hidden_markov_model(fit_frame):
    rng, state = np.random.default_rng(0), [0]
    for luck in rng.random(20_000 - 1):
        state.append(state[-1] ^ int(luck < (0.05, 0.2)[state[-1]]))
    beep = rng.random(len(state)) < np.array([0.1, 0.7])[state]
    model = fit_frame(synthetic_logs.timed({"beep": beep, "state": state})).model
    assert model.variables[0].table == pytest.approx(np.array([[0.95, 0.05], [0.2, 0.8]]), abs=0.015)
    assert model.sensors[0].response.table == pytest.approx(np.array([[0.9, 0.1], [0.3, 0.7]]), abs=0.02)


@pytest.mark.parametrize(
    ("kind", "least"),
    [("many_classes", 0.95), ("categorical", 0.95), ("drift", 0.95), ("rare_events", 0.985), ("coarse", 0.98)],
)
def test_the_model_tracks_an_unseen_log_and_knows_how_well(kind, least, fit_frame):
    model, unseen = fit_frame(made(kind, 6000)).model, made(kind, 6000, seed=1)
    readings = {sensor.name: unseen[sensor.name].tolist() for sensor in model.sensors}
    marginals = filter_sequence(model, compile_model(model), readings)["state"]
    accuracy = (np.array(model.variables[0].values)[marginals.argmax(axis=1)] == unseen.state).mean()
    assert accuracy > least
    assert marginals.max(axis=1).mean() == pytest.approx(accuracy, abs=0.03)


def test_it_says_what_it_found_and_left_out(fit_frame, tmp_path):
    frame = made("plain").drop(index=range(100, 150))
    frame = frame.assign(row=frame.index, site="north", remark=[f"shift {at}" for at in frame.index], spare=frame.good)
    result = fit_frame(frame, ignore=["SPARE", "time"], output=tmp_path / "pump.toml")
    found = result.findings
    assert (found["rows"], found["step"], found["gaps"]) == (2950, "10s", 1)
    starts = (frame.state == 1) & (frame.state.shift() != 1)
    assert found["states"]["state"]["1"] == {"rows": frame.state.sum(), "events": starts.sum()}
    assert [each["verdict"] for each in found["sensors"].values()] == ["informs", "says nothing"]
    assert list(found["left_out"]) == ["row", "site", "remark", "spare"]
    assert [sensor.name for sensor in load_model(tmp_path / "pump.toml").sensors] == ["good", "noise"]


def test_each_sensor_watches_only_the_states_that_move_it(fit_frame):
    sensors = fit_frame(made("two_states"), ["door", "state"]).findings["sensors"]
    assert [each["watches"] for each in sensors.values()] == [["door"], ["state"], ["door", "state"]]


def test_a_control_governs_the_move_into_its_own_row(fit_frame):
    model = fit_frame(made("controlled", 10_000), control="action").model
    readings, controls = {"pressure": [4] * 5 + [None]}, ["none"] * 5
    clogged = {
        last: filter_sequence(model, compile_model(model), readings, [*controls, last])["state"][-1, 1]
        for last in ("none", "flush")
    }
    assert clogged == pytest.approx({"none": 1, "flush": 0.1}, abs=0.1)


def test_files_that_follow_on_fit_as_one_log_in_any_order(fit_frame, tmp_path):
    frame = made("plain")
    frame[:1000].to_csv(tmp_path / "a.csv", index=False)
    frame[1000:].iloc[:, ::-1].rename(columns=str.upper).to_csv(tmp_path / "b.csv", index=False, sep=";")
    assert (
        fit([tmp_path / "b.csv", tmp_path / "a.csv"], "state").findings["sensors"]
        == fit_frame(frame).findings["sensors"]
    )


def test_a_resting_value_gets_a_stuck_limit_of_its_own(fit_frame):
    state = np.arange(3000) // 300 % 2
    light = state * np.random.default_rng(0).uniform(300, 500, 3000)
    (sensor,) = fit_frame(synthetic_logs.timed({"light": light, "state": state})).model.sensors
    assert sensor.stuck.steps < 50
    assert 1.5 * 300 < sensor.stuck_at[0].steps < 3 * 300
    assert sensor.valid[0] < -5000 < 5000 < sensor.valid[1]


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda frame: frame[:200], "Too little data: 200 labelled rows"),
        (lambda frame: frame.drop(columns="good"), "No sensor informs"),
        (lambda frame: frame.assign(copy=frame.state), "copy gives the state without fail"),
    ],
)
def test_doubtful_logs_give_a_warning(change, warning, fit_frame):
    assert any(warning in each for each in fit_frame(change(made("plain"))).findings["warnings"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"states": "stat"}, "state"),
        ({"states": "good"}, "it needs 2 to 64"),
        ({"ignore": "nose"}, "noise"),
        ({"ignore": ["good", "noise"]}, "no column that could be a sensor"),
        ({"always": "nose"}, "--always"),
        ({"costs": {"good": -1}}, "0 or more"),
        ({"costs": {"noise": 2}, "ignore": "noise"}, "left out"),
        ({"step": "soon"}, "--step"),
        ({"control": "noise"}, "the limit is 64"),
        ({"output": "log.csv"}, "must end in .toml"),
    ],
)
def test_bad_options_are_refused(options, message, fit_frame):
    with pytest.raises(InputError, match=message):
        fit_frame(made("plain", 300), **options)


def test_a_rare_control_that_always_works_is_believed_and_one_that_does_nothing_is_not(fit_frame):
    state, action = np.tile([0] * 300 + [1] * 200, 6), np.full(3000, "", object)
    action[500::500], action[350::500] = "repair", "inspect"
    frame = synthetic_logs.timed({"eye": state + np.random.default_rng(0).normal(size=3000), "action": action})
    fitted = fit_frame(frame.assign(state=state), control="action")
    model, readings = fitted.model, {"eye": [1.5] * 60 + [None]}
    still_worn = {
        last: filter_sequence(model, compile_model(model), readings, ["none"] * 60 + [last])["state"][-1, 1]
        for last in ("repair", "inspect")
    }
    assert still_worn["repair"] < 0.25 < 0.9 < still_worn["inspect"]
    assert (
        "--control"
        in fit_frame(frame.assign(state=state, action=np.where(action, "x", ""))).findings["left_out"]["action"]
    )


@pytest.mark.parametrize("spelling", ["{:.1f}%", "{:.1f} °C"])
def test_numbers_with_a_unit_fit_as_plain_ones(spelling, fit_frame):
    frame = made("plain").round({"good": 1})
    assert fit_frame(frame.assign(good=frame.good.map(spelling.format))).text == fit_frame(frame).text


def test_fitting_again_keeps_each_earlier_file(fit_frame, tmp_path):
    edits = ["[variables.first]", "[variables.second]"]
    for edited in edits:
        (tmp_path / "m.toml").write_text(edited)
        fit_frame(made("plain", 600), output=tmp_path / "m.toml")
    assert [path.read_text() for path in sorted(tmp_path.glob("*.bak"))] == edits


def beliefs(model, frame, name="state"):
    readings = {sensor.name: frame[sensor.name].tolist() for sensor in model.sensors}
    return filter_sequence(model, compile_model(model), readings)[name]


def test_costs_and_always_go_into_the_model(fit_frame):
    frame = made("drift", 600)
    model = fit_frame(frame, always="Weather", costs={"honest": 2.5}, sensors="honest,weather").model
    assert {each.name: each.cost for each in model.sensors} == {"honest": 2.5, "weather": 0}
    assert model.schedule.always == (model.sensor_index["weather"],)


def test_a_combination_that_the_logs_lack_is_told_by_the_effects_seen_elsewhere(fit_frame):
    rng, load, leak = np.random.default_rng(0), np.arange(3000) // 1000, np.arange(3000) // 50 % 2
    noise = rng.normal(0, 0.2, (2, 3000))
    frame = synthetic_logs.timed({"heat": 5 * load + noise[0], "flow": 2 * load - 3 * leak + noise[1]})
    frame = frame.assign(load=load, leak=leak)
    model = fit_frame(frame[:2050], ["load", "leak"]).model
    assert (beliefs(model, frame[2050:], "leak").argmax(axis=1) == leak[2050:]).mean() > 0.95


def test_faults_that_the_sensors_do_not_show_are_not_ruled_out(fit_frame):
    def log(seed):
        rng = np.random.default_rng(seed)
        state = synthetic_logs.spells(rng, 6000, 2, 100)
        shows = (rng.random(6000) < 0.5)[np.cumsum(np.diff(state, prepend=0) != 0)]
        return synthetic_logs.timed({"eye": 6 * state * shows + rng.normal(size=6000), "state": state})

    unseen = log(1)
    marginals = beliefs(fit_frame(log(0)).model, unseen)
    assert marginals.max(axis=1).mean() == pytest.approx((marginals.argmax(axis=1) == unseen.state).mean(), abs=0.07)


def test_assets_that_only_wear_out_start_new_and_never_mend(fit_frame):
    rng, parts = np.random.default_rng(0), []
    for unit, life in enumerate(rng.integers(120, 200, 30)):
        left = life - np.arange(life)
        wear = 5 * np.exp(-left / 40) + rng.normal(0, 0.5, life)
        parts.append(synthetic_logs.timed({"unit": unit, "wear": wear, "state": left <= 30}))
    model = fit_frame(pd.concat(parts), asset="unit").model
    unread = filter_sequence(model, compile_model(model), {"wear": [None] * 40})["state"][:, 1]
    assert unread.max() < 0.1
    assert beliefs(model, pd.DataFrame({"wear": [4.5] * 5 + [None] * 20}))[-1, 1] > 0.8


@pytest.mark.parametrize("pegged", [8.0, 1000.0])
def test_a_sensor_pegged_in_an_event_does_not_lose_it(pegged, fit_frame):
    """At the full scale that the logs show, or far beyond them, and for longer than any event in them."""
    frame = made("rare_events", 6000)
    fitted = fit_frame(frame.assign(vibration=frame.vibration.where(frame.state == 0, 8.0).clip(upper=8.0)))
    scheduler = Scheduler(quick_bundle(fitted.text + '[alarms.shake]\nvariable = "state"\nvalue = 1\n', Timer((0,))))
    alarms = []
    for reading in [*frame.vibration[:20], *[pegged] * 600]:
        scheduler.choose()
        alarms.append(scheduler.observe({"vibration": reading}).alarms)
    assert not any(alarms[:20])
    assert all(alarms[25:])


@pytest.mark.parametrize(
    ("fault", "flag"),
    [
        (lambda x: x, None),
        (lambda x: 50 * x, "outlier"),
        (lambda x: x - 9, "misfit"),
        (lambda x: 1.5 + x / 100, "misfit"),
    ],
    ids=["healthy", "wrong units", "offset", "stuck with noise"],
)
def test_a_fitted_sensor_that_goes_wrong_is_flagged_within_200_reads(fault, flag, fit_frame):
    scheduler, flags = Scheduler(quick_bundle(fit_frame(made("plain")).model, Timer((0,)))), set()
    for reading in fault(made("plain", 200, seed=1).good):
        scheduler.choose()
        flags.update(scheduler.observe({"good": reading}).flags)
    assert f"{flag}:good" in flags if flag else not flags
