"""Variables whose changes follow the time of day, from the model file and `fit` to the gateway."""

from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import pytest

from dense_oracle import Oracle
from edgesched import InputError, ModelError, Scheduler
from edgesched_models import compile_model, parse_model
from edgesched_models.fitting import fit
from edgesched_train.replay import replay
from gateway_rig import FakeClock, drive, logged
from support import quick_bundle
from synthetic_logs import spells, timed

FACTORS = np.random.default_rng(0).uniform(0.1, 5, (2, 24)).round(2).tolist()
OFFICE = f"""
step = "1h"
timezone = "+02:00"
[variables.door]
transition = [[0.7, 0.3], [0.4, 0.6]]
[variables.room]
values = ["empty", "busy"]
regimes = 2
parents = ["room", "door"]
transition = {np.random.default_rng(1).dirichlet(np.ones(4), 8).tolist()}
daily = {FACTORS}
[sensors.motion]
watches = ["room"]
likelihood = [[0.9, 0.1], [0.8, 0.2], [0.3, 0.7], [0.1, 0.9]]
[controls.none]
probability = 0.8
[controls.lock]
set = {{ door = 0 }}
"""


@cache
def oracle_at(hour):
    return Oracle(OFFICE, hour)


def test_belief_moves_by_the_hour_in_the_models_zone_and_by_the_plain_table_with_no_time():
    scheduler, rng, belief = Scheduler(quick_bundle(OFFICE)), np.random.default_rng(0), oracle_at(None).start
    for step in range(40):
        control, reading = [None, "none", "lock"][step % 3], int(rng.integers(2))
        oracle = oracle_at(None if step < 5 else (step + 2) % 24)
        scheduler.choose(control, datetime(2027, 1, 1, tzinfo=UTC) + timedelta(hours=step) if step in (5, 20) else None)
        belief = oracle.update(belief @ oracle.matrices[control], {"motion": reading})
        assert scheduler.observe({"motion": reading}).joint == pytest.approx(oracle.joint(belief), abs=1e-12)


def test_gateway_gives_the_model_its_clock(tmp_path):
    clock = FakeClock()
    drive(tmp_path, lambda step, sensors: 1, 1, quick_bundle(OFFICE), clock=clock)
    oracle = oracle_at((datetime.fromtimestamp(clock.wall(), UTC).hour + 2) % 24)
    belief = oracle.update(oracle.start @ oracle.matrices[None], {"motion": 1})
    assert logged(tmp_path)[0]["marginals"]["room"] == pytest.approx(oracle.joint(belief, ["room"]), abs=1e-4)


@pytest.mark.parametrize(
    ("daily", "message"),
    [(FACTORS[:1], "needs 2 rows"), ([[1] * 23] * 2, "of 24 factors"), ([[0] * 24] * 2, "must hold numbers from")],
)
def test_bad_factors_are_refused(daily, message):
    with pytest.raises(ModelError, match=message):
        parse_model(OFFICE.replace(str(FACTORS), str(daily)))


def test_a_filter_that_would_ignore_the_hour_is_refused():
    with pytest.raises(InputError, match="needs the exact filter"):
        compile_model(parse_model(OFFICE), "particles")
    with pytest.raises(ModelError, match="at most 256 states"):
        parse_model(OFFICE + "".join(f"[variables.v{each}]\ntransition = [[1, 0], [0, 1]]\n" for each in range(6)))


def shifts(rng, days, *, regular):
    """A vague sensor of a room that is used from about eight to five, or as long but at any time."""
    hours = np.arange(days * 48) / 2 - rng.normal(0, 0.7, days).repeat(48)
    state = (abs(hours % 24 - 12.5) < 4.5).astype(int) if regular else spells(rng, days * 48, 2, [30, 18])
    return timed({"sound": state + rng.normal(0, 1.2, len(state)), "state": state}, "30min")


def test_fit_learns_a_routine_and_is_then_more_often_right_on_later_days():
    rng = np.random.default_rng(0)
    found, later = fit(shifts(rng, 20, regular=True), "state"), shifts(rng, 10, regular=True)
    assert found.findings["daily"] == ["state"]
    assert found.model.variables[0].daily.argmax(axis=1) == pytest.approx([17, 8], abs=1)
    plain = found.text[: found.text.index("daily = [")] + found.text[found.text.index("[sensors.") :]
    by_clock, without = (
        replay(quick_bundle(text, budget=0.2), later, policies=[]).policies["bundle"]["accuracy"].mean
        for text in (found.text, plain)
    )
    assert by_clock > without + 0.1


@pytest.mark.parametrize("seed", range(4))
def test_fit_finds_no_routine_where_there_is_none(seed):
    assert fit(shifts(np.random.default_rng(seed), 6 * (1 + seed), regular=False), "state").findings["daily"] == []
