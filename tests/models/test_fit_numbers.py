import tomllib

import numpy as np
import pytest

from edgesched.errors import InputError, ModelError
from edgesched.model.linear import System
from edgesched_models import parse_model
from edgesched_models.fitting import fit
from edgesched_models.fitting.numbers import refit
from edgesched_models.recordings import read_tapes
from number_models import LEVEL, OUTDOORS, gas_log, walk_log


@pytest.fixture(scope="module")
def gas():
    return fit(gas_log(), track="gas", always=["proxy", "static"])


def test_fit_finds_the_weight_of_a_helper_the_daily_pattern_and_the_drift(gas):
    number, system = gas.model.tracked[0], System(gas.model.numbers, 3600)
    proxy, static = (system.show[-1] @ system.settled[:, system.levels])[:2]
    assert number.follows[0] == pytest.approx(2, abs=0.05)
    assert (proxy, static) == (pytest.approx(2, abs=0.4), pytest.approx(0, abs=2))
    assert number.daily[0] == pytest.approx((5, 0), abs=0.3)
    assert np.sqrt(system.owns[-1] @ system.noise) == pytest.approx(0.2, rel=0.3)
    assert gas.findings["numbers"]["gas"]["error"] < gas.findings["numbers"]["gas"]["hold_error"] / 5


def test_always_sensors_are_free_helpers(gas):
    model = gas.model
    assert [model.sensors[each].name for each in model.schedule.always] == ["proxy", "static"]
    assert {each.name: each.cost for each in model.sensors} == {"proxy": 0, "static": 0, "gas": 1}


@pytest.mark.parametrize("rows", [40, 3000])
def test_random_walk_is_fitted_as_holding_the_last_value(rows):
    log = walk_log(rows).assign(static=np.random.default_rng(5).normal(size=rows))
    number = fit(log, track="gauge", always="static").model.tracked[0]
    assert (number.swings, number.follows, number.daily) == ((), {}, ())
    assert number.drift == pytest.approx(0.5, rel=0.4 if rows < 100 else 0.1)


def test_tank_that_drains_between_refills_gets_a_trend():
    log = walk_log(drift=0.05)
    found = fit(log.assign(gauge=log.gauge - 0.3 * log.index % 120), track="gauge")
    assert found.model.tracked[0].trend == pytest.approx(-0.3, rel=0.05)
    assert found.findings["numbers"]["gauge"]["error"] < 0.7 * found.findings["numbers"]["gauge"]["hold_error"]


def test_number_that_keeps_its_pace_gets_momentum():
    level = np.convolve(np.random.default_rng(0).normal(size=3000), np.hanning(300), "same")
    found = fit(walk_log().assign(gauge=level), track="gauge")
    assert any(each.smooth for each in found.model.tracked[0].swings)
    assert found.findings["numbers"]["gauge"]["error"] < 0.6 * found.findings["numbers"]["gauge"]["hold_error"]


def test_tracked_number_follows_another_only_if_they_move_together():
    log = walk_log(600)
    log = log.assign(twin=2 * log.gauge + walk_log(600, drift=0.2, seed=1).gauge, other=walk_log(600, seed=2).gauge)
    _, other, twin = fit(log, track=["gauge", "other", "twin"]).model.tracked
    assert (twin.follows[0], other.follows) == (pytest.approx(2, abs=0.05), {})


def test_stray_text_in_a_named_column_is_a_missing_reading():
    log = gas_log(150).astype({"gas": object, "proxy": object})
    log.loc[40, "gas"], log.loc[90, "proxy"] = "ERR", "5,NaN"
    found = fit(log, track="gas", always="proxy").findings
    assert (found["numbers"]["gas"]["readings"], found["left_out"]) == (149, {})


def test_meter_that_only_rises_can_be_tracked():
    log = walk_log(400).assign(gauge=np.random.default_rng(0).uniform(1, 3, 400).cumsum())
    assert fit(log, track="gauge").model.tracked[0].trend == pytest.approx(2, rel=0.05)


def test_coarse_sensor_that_seldom_changes_still_drifts():
    log = walk_log(6000, drift=0.03)
    number = fit(log.assign(gauge=log.gauge.round()), track="gauge").model.tracked[0]
    assert 0.015 < number.drift < 0.1


def test_glitches_and_gaps_leave_the_fit_as_it_was():
    log, rng = gas_log(), np.random.default_rng(1)
    log.loc[rng.random(len(log)) < 0.2, "gas"] = np.nan
    log.loc[[500, 1500], "gas"], log.loc[900, "proxy"] = [9000.0, -400.0], 30_000.0
    number = fit(log.drop(range(2000, 2300)), track="gas", always="proxy", sensors=["gas", "proxy"]).model.tracked[0]
    assert number.warp.is_straight
    assert number.follows[0] == pytest.approx(2, abs=0.1)


def test_number_whose_noise_grows_with_it_gets_a_proportional_scale():
    logs = np.zeros(3000)
    for row, shock in enumerate(np.random.default_rng(0).normal(0, 0.3, 2999)):
        logs[row + 1] = 0.95 * logs[row] + shock
    number = fit(walk_log().assign(gauge=np.exp(3 + logs)), track="gauge").model.tracked[0]
    assert (number.warp.is_straight, number.range[0]) == (False, 0)


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 101_325)])
def test_fit_does_not_depend_on_units(scale, offset):
    log = gas_log(400).drop(columns="static")
    found = fit(log.assign(gas=log.gas * scale + offset), track="gas", always="proxy").model.tracked[0]
    assert found.follows[0] == pytest.approx(2 * scale, rel=0.05)
    assert found.start == pytest.approx(offset + 100 * scale, abs=15 * scale)


def test_log_with_a_zone_gives_the_model_that_zone():
    log = gas_log(400).drop(columns="static")
    model = fit(log.assign(time=log.time.dt.tz_localize("Asia/Tokyo")), track="gas", always="proxy").model
    assert model.timezone in ("Asia/Tokyo", "+09:00")
    assert model.tracked[0].daily[0] == pytest.approx((5, 0), abs=0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"track": "gaz"}, "gaz"),
        ({"track": "wind"}, "holds text"),
        ({"track": "gas", "always": "gas"}, "nothing to estimate"),
        ({"track": "gas", "until": "2024-01-01 20:00"}, "a fit needs 30"),
    ],
)
def test_fit_refuses_what_it_cannot_track(options, message):
    with pytest.raises(InputError, match=message):
        fit(gas_log(300).assign(wind=["N", "S", "S"] * 100), **options)


def test_refit_finds_a_new_drift_from_sparse_noisy_readings():
    model, log = parse_model(LEVEL), walk_log(6000, drift=2.0)
    log["gauge"] += np.random.default_rng(3).normal(0, 0.2, len(log))
    changes = refit(model, read_tapes(log.assign(gauge=log.gauge.where(log.index % 7 == 0)), model))
    assert changes == {("numbers", "level", "drift"): pytest.approx(2, rel=0.12)}
    with pytest.raises(InputError, match="Too little data"):
        refit(model, read_tapes(log[:20], model))


def test_refit_keeps_the_form_of_a_fitted_model(gas):
    log = gas_log(seed=1)
    changes = refit(gas.model, read_tapes(log.assign(gas=log.gas + log.proxy), gas.model))
    assert changes["numbers", "gas", "follows"]["proxy"] == pytest.approx(3, abs=0.1)
    assert len(changes["numbers", "gas", "swings"]) == len(tomllib.loads(gas.text)["numbers"]["gas"]["swings"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LEVEL.replace("drift = 0.5", ""), "numbers.level.drift is missing"),
        (LEVEL.replace("drift", "drfit"), "drift"),
        (LEVEL.replace("sd = 0.2", "sd = 0"), "sensors.gauge.sd"),
        (LEVEL.replace('watches = "level"', 'watches = "levle"'), "levle"),
        (LEVEL.replace("drift", "range = [0, 50]\ndrift"), "start is 100"),
        (LEVEL.replace("drift", 'half_life = "soon"\ndrift'), "half_life"),
        (LEVEL.replace("drift", "daily = [1, 2]\ndrift"), "pairs"),
        (LEVEL.replace("drift", "helper = true\ndrift"), "not a helper"),
        (LEVEL + '[alarms.a]\nvariable = "level"', "needs `above` or `below`"),
        (LEVEL + '[alarms.a]\nvariable = "level"\nabove = 1\nbelow = 2', "always stand"),
        (LEVEL + "[variables.x]\nvalues = [0, 1]", "one or the other"),
        ('timezone = "Mars"' + LEVEL, "not a zone"),
        (OUTDOORS.replace("helper = true", "follows = { ozone = 1 }"), "in a circle"),
        (OUTDOORS.replace('period = "1d"', 'period = "2h"'), "two steps"),
        (OUTDOORS.replace('period = "1d"', 'period = "1d", smooth = true'), "does not go with"),
    ],
    ids=lambda each: each if len(each) < 40 else "",
)
def test_faulty_model_of_numbers_is_refused_with_its_cause(text, message):
    with pytest.raises(ModelError, match=message):
        parse_model(text)
