import numpy as np
import pandas as pd
import pytest

from edgesched import InputError, filter_sequence
from edgesched_models import compile_model, parse_model
from edgesched_models.checking import check
from edgesched_models.fitting import fit
from machines import CLOGGED, OK, PUMP, path, pump_log
from number_models import number_bundle
from support import quick_bundle, shared

STEPS = 5000
HALF_WAY = np.arange(STEPS) >= STEPS // 2

TANK = """\
step = "60s"

[numbers.level] # measured from the floor
start = 0
drift = 0.01 # a guess

[sensors.sonar]
watches = ["level"]
sd = 0.05
cost = 7

[alarms.low]
variable = "level"
below = -100
"""


@pytest.fixture
def pump(tmp_path):
    (tmp_path / "pump.toml").write_text(PUMP)
    return tmp_path / "pump.toml"


def accuracy(model, log, states):
    return (filter_sequence(model, compile_model(model), log)["condition"].argmax(axis=1) == states).mean()


def flows(model):
    return model.sensors[0].response.mean


@pytest.mark.parametrize(("seed", "drift"), [(0, -3 * HALF_WAY), (1, np.linspace(0, 2.5, STEPS)), (2, np.ones(STEPS))])
def test_check_notices_a_drift_and_update_restores_the_true_models_accuracy(pump, seed, drift):
    rng = np.random.default_rng(seed)
    log, states = pump_log(rng, path(rng, STEPS), drift), path(rng, STEPS)
    assert check(quick_bundle(PUMP), pump_log(rng, states)).fits
    assert check(quick_bundle(PUMP), log).misfits == ["flow"]
    updated, later = fit(log, update=pump).model, pump_log(rng, states, drift[-1])
    assert (
        accuracy(updated, later, states)
        > accuracy(parse_model(PUMP), later.assign(flow=later.flow - drift[-1]), states) - 0.015
    )
    assert check(quick_bundle(updated), later).fits


def test_check_says_since_when_and_which_way_and_forgives_what_is_over():
    rng = np.random.default_rng(3)
    log = pump_log(rng, states := path(rng, STEPS), 2 * HALF_WAY)
    found = check(quick_bundle(PUMP), log).sensors["flow"]
    assert abs(pd.Timestamp(found.since) - log.time[STEPS // 2]) < pd.Timedelta(minutes=150)
    assert found.how == "reads higher than expected"
    mended = check(quick_bundle(PUMP), pump_log(rng, states, 2 * (np.arange(STEPS) < 1000)))
    assert (mended.fits, mended.sensors["flow"].verdict) == (True, "fits again")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_update_changes_only_the_numbers_that_moved(pump, newline):
    pump.write_bytes(PUMP.replace("\n", newline).encode())
    rng = np.random.default_rng(4)
    result = fit(pump_log(rng, path(rng, 3000), 2), update=pump, output=pump)
    stamp, text = pump.read_bytes().decode().split(newline, 1)
    for old, new in zip((30, 25, 18), flows(result.model).tolist(), strict=True):
        assert new == pytest.approx(old + 2, abs=0.2)
        text = text.replace(f"  {new},", f"  {old},")
    assert (stamp[:9], text) == ("# Updated", PUMP.replace("\n", newline))
    assert [each["part"] for each in result.findings["moved"]] == ["flow"]
    assert pump.with_suffix(".toml.1.bak").exists()


def test_a_true_model_is_left_as_it_is_and_a_guessed_one_is_mended(pump):
    rng = np.random.default_rng(5)
    log = pump_log(rng, path(rng, 8000))
    assert fit(log, update=pump).text == PUMP
    pump.write_text(PUMP.replace("[0.985, 0.005, 0.01]", "[0.9, 0.05, 0.05]").replace("  25,", "  27,"))
    model = fit(log, update=pump).model
    assert flows(model) == pytest.approx([30, 25, 18], abs=0.3)
    assert model.variables[0].table[0, 0] == pytest.approx(0.985, abs=0.006)
    assert model.variables[0].table[1, 2] == 0


@pytest.mark.parametrize("onset", [0, 1500])
def test_a_lasting_fault_is_not_learned_as_normal(pump, onset):
    states = np.where(np.arange(STEPS) < onset, OK, CLOGGED)
    log = pump_log(np.random.default_rng(6), states, 1.0 * (states == CLOGGED))
    result = fit(log, update=pump)
    assert flows(result.model)[:2] == pytest.approx([30, 26], abs=0.3)
    assert "clog stands" in result.findings["warnings"][-1]


def test_an_event_settles_a_drift_that_looks_just_like_a_fault(pump):
    log = pump_log(np.random.default_rng(7), np.full(STEPS, OK), -5 * HALF_WAY).drop(columns="current")
    assert flows(fit(log, update=pump).model)[OK] == pytest.approx(30, abs=0.3)
    events = pd.DataFrame({"time": [log.time[4000]], "condition": ["ok"]})
    assert flows(fit(log, update=pump, events=events).model) == pytest.approx([25, 20, 13], abs=0.4)


def test_events_round_a_repair_are_followed_though_the_model_knows_no_repair(pump):
    pump.write_text(PUMP.replace("[0.02, 0.98, 0]", "[0, 1, 0]"))
    states = np.repeat([OK, CLOGGED, OK], [1000, 1500, 1500])
    log = pump_log(np.random.default_rng(8), states, -3)
    events = pd.DataFrame({"time": log.time[[2495, 2505]], "condition": ["clogged", "ok"]})
    assert flows(fit(log, update=pump, events=events).model) == pytest.approx([27, 22, 15], abs=0.4)


def test_a_far_level_that_nothing_explains_is_refused(pump):
    with pytest.raises(InputError, match=r"refused.*flow has moved by \+6.*lasting fault"):
        fit(pump_log(np.random.default_rng(9), np.full(STEPS, OK), 6.05 * HALF_WAY), update=pump)


def test_labels_that_would_swap_the_meanings_are_refused_and_true_ones_are_used(pump):
    rng = np.random.default_rng(10)
    log = pump_log(rng, states := path(rng, 3000), -5)
    labelled = log.assign(condition=np.array(["ok", "clogged", "idle"])[states])
    result = fit(labelled, update=pump)
    assert flows(result.model) == pytest.approx([25, 20, 13], abs=0.4)
    assert "cost = 2.5 # the ultrasonic head" in result.text
    with pytest.raises(InputError, match="swap the states' meanings"):
        fit(log.assign(condition=np.array(["clogged", "ok", "idle"])[states]), update=pump)


def test_an_update_that_is_worse_on_held_out_time_is_refused_and_a_better_one_keeps_the_rest(tmp_path):
    def tank(drifts):
        rng = np.random.default_rng(11)
        level = rng.normal(0, np.repeat(drifts, 500)).cumsum()
        return pd.DataFrame({"time": pd.date_range("2024", periods=2000, freq="60s"), "sonar": rng.normal(level, 0.05)})

    (model := tmp_path / "tank.toml").write_text(TANK)
    bundle = number_bundle(TANK)
    with pytest.raises(InputError, match="worse on held-out time"):
        fit(tank([0.2, 0.2, 0.2, 0.01]), update=model)
    assert check(bundle, tank([0.01] * 4)).fits
    assert check(bundle, tank([0.2] * 4)).misfits == ["sonar"]
    result = fit(tank([0.2] * 4), update=model)
    assert check(number_bundle(result.text), tank([0.2] * 4)).fits
    assert all(line in result.text for line in TANK.splitlines() if not line.startswith("drift"))
    assert "# a guess" in result.text


def test_too_little_data_and_stray_options_are_refused(pump):
    log = pump_log(np.random.default_rng(0), np.full(100, OK))
    for attempt, message in [
        (lambda: fit(log, update=pump), "too little data"),
        (lambda: check(quick_bundle(PUMP), log), "too little data"),
        (lambda: fit(log, update=pump, healthy=True), "by one of"),
        (lambda: fit(log, update=pump, costs={"flow": 2}), "keeps the model's"),
        (lambda: fit(log, 2, events=log), "only with --update"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()


def test_labels_refit_a_fitted_model_and_keep_its_order_costs_and_remarks(tmp_path):
    def labelled(drift):
        states, control = path(rng, 2500), rng.choice(["day", "night"], 2500)
        return pump_log(rng, states, drift, None).assign(condition=names[states], shift=control), states

    rng, names, model = np.random.default_rng(12), np.array(["b", "c", "a"]), tmp_path / "fitted.toml"
    text = fit(labelled(0)[0], "condition", control="shift").text.replace("cost = 1", "cost = 3 # dear", 1)
    text = text.replace("likelihood = [", "likelihood = [\n  # checked on site", 1)
    for letter, name in zip("abc", ("idle", "ok", "clogged"), strict=True):
        text = text.replace(f'"{letter}"', f'"{name}"')
    model.write_text(text + '\n[alarms.clog]\nvariable = "condition"\nvalue = "clogged"\n')
    names = np.array(["ok", "clogged", "idle"])
    result, (later, states) = fit(labelled(-4)[0], update=model), labelled(-4)
    assert "labels" in result.findings["held_out"]
    assert result.model.variables[0].values == ("idle", "ok", "clogged")
    assert accuracy(result.model, later, (states + 1) % 3) > 0.97
    assert all(each in result.text for each in ("cost = 3 # dear", "# checked on site", "[alarms.clog]"))
    names = names[[2, 1, 0]]
    with pytest.raises(InputError, match="swap the states' meanings"):
        fit(labelled(0)[0], update=model)


def test_independent_parts_of_a_large_model_are_updated_apart(tmp_path):
    part = '[variables.p{0}]\ntransition = [[0.98, 0.02], [0.02, 0.98]]\n[sensors.s{0}]\nwatches = ["p{0}"]\n'
    text = "".join(part.format(at) + "mean = [0, 5]\nsd = 1\n" for at in range(13))
    (model := tmp_path / "site.toml").write_text(
        text + "[controls.wait]\n[controls.mend]\nprobability = 0.01\nset = { p0 = 0 }\n"
    )
    rng = np.random.default_rng(13)
    log = pd.DataFrame({f"s{at}": rng.normal(5 * (np.arange(600) // 50 % 2) + 2 * (at == 7)) for at in (0, 7)})
    assert check(quick_bundle(text), log).misfits == ["s7"]
    assert [each["part"] for each in fit(log.assign(control="wait"), update=model).findings["moved"]] == ["s7"]


def office(seed):
    """The lamps give 450 lux. In an empty room the daylight wanders up to 300, so a dimmed lamp is plausible too."""
    rng, steps = np.random.default_rng(seed), np.arange(3000)
    is_used = steps // 100 % 3 == 0
    daylight = np.maximum(np.repeat(rng.uniform(-200, 300, 60), 50) + 30 * np.sin(steps / 4), 0)
    lamps = np.repeat(rng.normal(450, 10, 60), 50) + 20 * np.sin(steps / 4)
    return pd.DataFrame({"used": is_used * 1, "light": np.where(is_used, lamps, daylight).round(1)})


def test_check_names_a_scaled_or_noisily_stuck_sensor_whose_every_reading_is_plausible():
    bundle, log = quick_bundle(fit(office(0), "used").model), office(1).drop(columns="used")
    assert check(bundle, log).fits
    assert check(bundle, log / 10).sensors["light"].how == "reads about 0.1 times what is expected"
    log.loc[1000:, "light"] = np.random.default_rng(2).normal(150, 1, 2000)
    assert "stuck" in check(bundle, log).sensors["light"].how


def test_check_notices_that_a_real_light_sensor_is_halved():
    fitted = fit(shared("data/occupancy/datatest2.txt"), "Occupancy", sensors=["Light"])
    bundle, log = quick_bundle(fitted.model), pd.read_csv(shared("data/occupancy/datatest.txt"))[["date", "Light"]]
    assert check(bundle, log).fits
    assert "about 0.51 times" in check(bundle, log.assign(Light=log.Light / 2)).sensors["Light"].how
