"""Numbers behind `Scheduler` and `Site`."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

from edgesched import Scheduler, Site
from edgesched.errors import InputError
from number_models import LEVEL, OUTDOORS, number_bundle
from support import quick_bundle

ALARMS = '[alarms.high]\nvariable = "level"\nabove = 110\n[alarms.low]\nvariable = "level"\nbelow = 90\n'


def follow(scheduler, levels, noise=0.2):
    rng = np.random.default_rng(1)
    return [scheduler.observe({name: level + rng.normal(0, noise) for name in scheduler.choose()}) for level in levels]


def walk(*spells):
    """(steps, drift) pairs."""
    rng = np.random.default_rng(0)
    return 100 + np.concatenate([rng.normal(0, drift, steps) for steps, drift in spells]).cumsum()


def test_estimate_gives_its_interval_unit_and_the_steps_since_a_reading():
    scheduler = Scheduler(number_bundle(LEVEL, budget=0.25))
    estimates = [posterior.estimates["level"] for posterior in follow(scheduler, [130.0] * 7, noise=0)]
    assert [each.steps_since_read for each in estimates] == [None, None, None, 0, 1, 2, 3]
    assert (estimates[0].value, estimates[3].value, estimates[3].unit) == (100, pytest.approx(130, abs=0.01), "cm")
    assert estimates[6].low < estimates[3].low < 130 < estimates[3].high < estimates[6].high


def test_policy_reads_more_while_the_number_moves():
    scheduler = Scheduler(number_bundle(LEVEL, budget=0.1, scarcity=12, bank=1000))
    read = np.array([bool(each.accepted) for each in follow(scheduler, walk((1500, 0.3), (200, 3)))])
    assert read[1500:].mean() > 2 * read[1000:1500].mean()
    assert read.mean() <= 0.1


def test_alarms_rise_above_and_below_and_clear_between():
    levels = np.interp(np.arange(400), [0, 100, 300, 400], [100, 120, 80, 100])
    raised = [list(each.alarms) for each in follow(Scheduler(number_bundle(LEVEL + ALARMS, budget=0.3)), levels)]
    assert [raised[step] for step in (20, 100, 200, 300, 399)] == [[], ["high"], [], ["low"], []]


def test_alarm_holds_and_goes_blind_while_its_sensor_is_silent():
    scheduler = Scheduler(number_bundle(LEVEL + ALARMS))
    follow(scheduler, [112.0] * 5)
    last = follow(scheduler, [np.nan] * 500)[-1]
    assert list(last.alarms) == ["high"]
    assert "blind:high" in last.flags


def test_lone_glitch_is_an_outlier_and_a_lasting_jump_is_believed():
    posteriors = follow(Scheduler(number_bundle(LEVEL + ALARMS)), [100] * 20 + [65535] + [100] * 20 + [190] * 6)
    assert "outlier:gauge" in posteriors[20].flags
    assert posteriors[20].estimates["level"].value == pytest.approx(100, abs=1)
    assert not any(each.alarms for each in posteriors[:41])
    assert posteriors[-1].estimates["level"].value == pytest.approx(190, abs=1)
    assert list(posteriors[-1].alarms) == ["high"]


@pytest.mark.parametrize(("offset", "noise", "is_misfit"), [(0, 1, False), (5, 1, True), (0, 6, True)])
def test_sensor_that_disagrees_with_another_is_a_misfit(offset, noise, is_misfit):
    scheduler = Scheduler(
        number_bundle(LEVEL + '[sensors.spare]\nwatches = "level"\nsd = 1\n[schedule]\nalways = ["spare"]')
    )
    rng, flags = np.random.default_rng(2), set()
    for level in walk((300, 0.5)):
        scheduler.choose()
        readings = {"gauge": level + rng.normal(0, 0.2), "spare": level + offset + rng.normal(0, noise)}
        flags.update(scheduler.observe(readings).flags)
    assert ("misfit:spare" in flags) == is_misfit


def test_lone_sensor_that_turns_to_noise_is_a_misfit():
    scheduler = Scheduler(number_bundle(LEVEL, budget=0.2))
    assert not any(each.flags for each in follow(scheduler, walk((1000, 0.5))))
    assert any("misfit:gauge" in each.flags for each in follow(scheduler, np.full(1000, 90.0), noise=15))


def test_sensor_that_is_far_calmer_than_its_data_sheet_is_no_misfit():
    posteriors = follow(Scheduler(number_bundle(LEVEL)), np.round(walk((400, 0.01)) * 16) / 16, noise=0)
    assert not any(each.flags for each in posteriors)


def test_exact_sensor_that_freezes_where_the_number_should_move_is_a_misfit():
    scheduler = Scheduler(number_bundle(LEVEL.replace("sd = 0.2", "sd = 0.001"), budget=0.2))
    assert "misfit:gauge" in follow(scheduler, np.full(200, 100.0), noise=0.001)[-1].flags


@pytest.mark.parametrize(("level", "other", "changed"), [(108.0, 114.0, ["high"]), (112.0, 106.0, [])])
def test_reading_far_across_a_limit_moves_the_alarm_only_if_it_repeats(level, other, changed):
    steady = [level - 0.5, level] * 5
    levels = steady + [other] + steady + [other] * 3
    raised = [list(each.alarms) for each in follow(Scheduler(number_bundle(LEVEL + ALARMS)), levels, noise=0)]
    assert changed not in raised[5:22]
    assert raised[-1] == changed


def test_reading_well_outside_the_range_is_never_believed():
    scheduler = Scheduler(number_bundle(LEVEL.replace("drift", "range = [0, 250]\ndrift")))
    posteriors = follow(scheduler, [100.0] * 3 + [-127.0] * 9)
    assert "out_of_range:gauge" in posteriors[3].flags
    assert posteriors[-1].estimates["level"].value == pytest.approx(100, abs=1)


def test_range_bounds_the_estimate_unless_a_reading_lay_beyond_it():
    scheduler = Scheduler(number_bundle(LEVEL.replace("drift", "range = [99, 200]\ndrift")))
    assert follow(scheduler, [99.1] * 3, noise=0)[-1].estimates["level"].low == 99
    assert follow(scheduler, [92.0] * 3, noise=0)[-1].estimates["level"].value == pytest.approx(92, abs=0.1)


def outdoor_steps(scheduler, hours):
    for hour in hours:
        names = scheduler.choose(time=datetime(2024, 5, 1, tzinfo=UTC) + timedelta(hours=hour))
        posterior = scheduler.observe({name: {"ozone": 80, "heat": 25}[name] + np.sin(hour) for name in names})
    return posterior.estimates


def test_restored_scheduler_carries_on_exactly(tmp_path):
    kept, resumed = (Scheduler(number_bundle(OUTDOORS, budget=0.2)) for _ in range(2))
    outdoor_steps(kept, range(33))
    resumed.restore(kept.snapshot())
    assert outdoor_steps(resumed, range(33, 50)) == outdoor_steps(kept, range(33, 50))


def test_estimate_and_its_age_outlast_a_refit_but_not_another_model():
    old, new = (Scheduler(number_bundle(text, 0.2)) for text in (OUTDOORS, OUTDOORS.replace("1.5", "1.2")))
    outdoor_steps(old, range(32))
    new.restore(old.snapshot())
    expected, found = (outdoor_steps(each, [32])["ozone"] for each in (old, new))
    assert found.value == pytest.approx(expected.value, abs=4)
    assert found.steps_since_read == expected.steps_since_read
    for other in (number_bundle(LEVEL), quick_bundle("station")):
        with pytest.raises(InputError, match="another model"):
            Scheduler(other).restore(old.snapshot())


def test_daily_pattern_follows_the_models_zone_or_else_that_of_the_time_given():
    text, noon_in_china = LEVEL.replace("drift", "daily = [[10, 0]]\ndrift"), datetime(2024, 5, 1, 4, tzinfo=UTC)

    def first_estimate(text, time):
        scheduler = Scheduler(number_bundle(text))
        scheduler.choose(time=time)
        return scheduler.observe({}).estimates["level"].value

    assert first_estimate('timezone = "Asia/Shanghai"' + text, noon_in_china) == pytest.approx(90)
    assert first_estimate(text, noon_in_china.astimezone(timezone(timedelta(hours=8)))) == pytest.approx(90)
    assert first_estimate(text, noon_in_china) == pytest.approx(105)


def test_site_spends_its_budget_on_the_tank_that_moves():
    site, rng = Site.load(number_bundle(LEVEL, 0.1), ["still", "busy", "slow"], budget=0.3), np.random.default_rng(0)
    levels = dict(zip(site.assets, 100 + (rng.normal(size=(900, 3)) * [0.1, 3, 0.3]).cumsum(axis=0).T, strict=True))
    reads = dict.fromkeys(levels, 0)
    for step in range(900):
        wanted = site.choose()
        posteriors = site.observe({name: {"gauge": levels[name][step] + rng.normal(0, 0.2)} for name in wanted})
        reads |= {name: reads[name] + 1 for name in wanted}
    assert reads["busy"] > 2 * reads["still"] > 0
    assert posteriors["still"].estimates["level"].value == pytest.approx(levels["still"][-1], abs=2)


@pytest.mark.parametrize(("level", "glitches"), [(120.0, [0.0]), (120.0, [-127.0] * 6), (20.0, [120.0])])
def test_built_in_tank_keeps_its_alarm_through_glitches(level, glitches):
    scheduler, readings = Scheduler.load("tank"), iter([level] * 20 + glitches + [level] * 500)
    posteriors = [scheduler.observe({name: next(readings) for name in scheduler.choose()}) for _ in range(400)]
    assert any(flag.startswith(("outlier", "out_of_range")) for each in posteriors for flag in each.flags)
    assert {bool(each.alarms) for each in posteriors[20:]} == {level < 40}
    assert max(abs(each.estimates["level"].value - level) for each in posteriors[20:]) < 1
