"""Steps, zones, spans and sensors that report on change."""

import numpy as np
import pandas as pd
import pytest

from edgesched import InputError
from log_files import START, at, cells, epoch, read, read_one, save, told


def long_log(**sensors):
    parts = [
        pd.DataFrame({"time": at(times), "tag": name, "value": values}) for name, (times, values) in sensors.items()
    ]
    return pd.concat(parts).sort_values("time", kind="stable")


def test_rows_that_share_a_coarse_time_leave_no_gaps():
    minutes = np.repeat([0, 1, 2, 5, 6], 3)
    log = read_one(pd.DataFrame({"time": at(60 * minutes), "flow": np.arange(15) + 0.5}), step="20s")
    assert np.diff(log.steps).tolist() == [1] * 8 + [7] + [1] * 5


def test_a_clock_that_restarts_with_each_trial_keeps_the_order():
    log = read_one(pd.DataFrame({"time": np.arange(300) % 30, "flow": np.arange(300)}))
    assert cells(log.column("flow")) == list(range(300))


def test_a_counter_with_no_unit_takes_any_step():
    log = read_one(pd.DataFrame({"t": [1, 2, 3, 6], "flow": [5, 6, 5, 4]}), step="5min")
    assert (log.steps.tolist(), log.step_seconds) == ([0, 1, 2, 5], 300)


def test_a_date_with_no_year_still_gives_the_steps():
    times = pd.date_range("2027-02-27", periods=40, freq="3h").delete(range(20, 32))
    log = read_one(pd.DataFrame({"Month": times.month, "Day": times.day, "Hour": times.hour, "flow": 1.5}))
    assert (list(log.columns), log.step_seconds, log.steps.tolist()) == (["flow"], 10800, [*range(20), *range(32, 40)])


def test_two_columns_of_times_must_keep_in_step_or_one_be_named():
    frame = pd.DataFrame({"Time A": at(60 * np.arange(30)), "a": 1.5, "Time B": at(60 * np.arange(30) + 3600)})
    assert read_one(frame).step_seconds == 60
    with pytest.raises(InputError, match="could be Time A or Time B"):
        read(frame.assign(**{"Time B": at(600 * np.arange(30))}))


def test_jitter_moves_no_row_out_of_its_step():
    seconds = 60 * np.arange(500) + np.random.default_rng(0).integers(-3, 4, 500)
    log = read_one(pd.DataFrame({"time": at(seconds), "flow": np.arange(500)}))
    assert (log.step_seconds, log.steps.tolist()) == (60, list(range(500)))


def test_a_longer_step_takes_the_value_at_each_round_time():
    log = read_one(pd.DataFrame({"time": at(60 * np.arange(2, 16)), "flow": np.arange(2, 16)}), step="5min")
    assert cells(log.column("flow")) == [5, 10, 15]
    assert (log.times - START.timestamp()).tolist() == [300, 600, 900]
    assert "Passed over for a later value in the same step: 11 in flow" in told(log)


@pytest.mark.parametrize("seed", range(12))
def test_a_step_has_the_last_value_at_or_before_its_time(seed):
    random = np.random.default_rng(seed)
    times = {name: np.unique(random.integers(0, 20_000, random.integers(30, 900))) for name in "abc"}
    log = long_log(**{name: (each, each) for name, each in times.items()})
    step = [None, "7s", "1min", "10min"][seed % 4]
    recording = read_one(log.sample(frac=1, random_state=seed), step=step, hold="a")
    ends = recording.times - START.timestamp()
    np.testing.assert_allclose(ends - ends[0], recording.steps * recording.step_seconds, atol=1e-5)
    for name, own in times.items():
        oldest = np.inf if name == "a" else recording.step_seconds
        expected = [
            max((t for t in own.tolist() if end - oldest < t <= end), default=None) for end in ends.round(3)[:60]
        ]
        assert cells(recording.column(name))[:60] == expected


@pytest.mark.parametrize("offsets", [(0, 2), (-1, 1), (0, 30), (5, 20, 45)])
@pytest.mark.parametrize("layout", ["long", "wide"])
def test_sensors_that_are_polled_in_turn_share_their_steps(offsets, layout):
    random = np.random.default_rng(1)
    log = long_log(**{f"s{each}": (60 * np.arange(100) + each, random.normal(size=100)) for each in offsets})
    recording = read_one(log if layout == "long" else log.pivot(index="time", columns="tag", values="value"))
    assert (recording.step_seconds, recording.held) == (60, {})
    assert len(recording) <= 101
    assert [column.filled.sum() for column in recording.columns.values()] == [100] * len(offsets)


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_a_sensor_that_reports_on_change_holds_and_one_that_is_sampled_does_not(layout):
    random, seconds = np.random.default_rng(2), 60 * np.arange(600)
    level = np.rint(random.normal(size=600).cumsum() / 2)
    changed, sampled = np.diff(level, prepend=np.inf) != 0, random.random(600) < 0.3
    log = long_log(
        level=(seconds[changed], level[changed]),
        same_but_sampled=(seconds[sampled], level[sampled]),
        noise_with_holes=(seconds[~sampled], random.normal(size=600)[~sampled]),
        flow=(seconds, random.normal(size=600)),
    )
    recording = read_one(log if layout == "long" else log.pivot(index="time", columns="tag", values="value"))
    assert list(recording.held) == ["level"]
    assert (recording.column("level").numbers == level).all()
    assert (recording.held["level"] == ~changed).all()
    assert (recording.column("same_but_sampled").filled == sampled).all()


def test_home_assistant_holds_a_value_until_it_is_unavailable(tmp_path):
    log = long_log(**{"sensor.t": ([0, 130, 250, 420], [20.5, "unavailable", 21, 22]), "switch.fan": ([0], ["on"])})
    log.columns = ["last_changed", "entity_id", "state"]
    recording = read_one(save(tmp_path, log), ["state"], step="1min")
    assert cells(recording.column("sensor.t")) == [20.5, 20.5, 20.5, None, None, 21, 21, 22]
    assert cells(recording.column("switch.fan")) == ["on"] * 8
    assert cells(read_one(log, step="1min", since="2026-03-13 22:06").column("sensor.t")) == [21, 22]


def test_a_step_that_would_fill_the_memory_is_refused():
    with pytest.raises(InputError, match="longer --step"):
        read_one(long_log(a=([0, 1e6], [1, 2]), b=([0, 1e6], [1, 2])), step="1ms", hold="all")


def test_logs_with_different_steps_need_one_given():
    logs = [pd.DataFrame({"time": at(step * np.arange(30)), "flow": 1.5}) for step in (60, 300)]
    with pytest.raises(InputError, match="--step"):
        read(logs)
    assert [len(each) for each in read(logs, step="5min")] == [7, 30]


@pytest.mark.parametrize("day", ["2026-03-28 22:00", "2026-10-24 22:00"])
@pytest.mark.parametrize("way", ["option", "newest first", "header", "offsets", "two assets"])
def test_a_log_runs_evenly_through_a_change_of_the_clocks(day, way, tmp_path):
    moments = pd.date_range(day, periods=20, freq="20min", tz="UTC").tz_convert("Europe/Oslo")
    frame = pd.DataFrame({"time": moments if way == "offsets" else moments.tz_localize(None), "flow": range(20)})
    options = {} if way in ("header", "offsets") else {"timezone": "Europe/Oslo"}
    if way == "two assets":
        frame, options["asset"] = pd.concat([frame.assign(pump="a"), frame.assign(pump="b")]), "pump"
    frame = frame.rename(columns={"time": "Time (Europe/Oslo)"}) if way == "header" else frame
    for log in read(save(tmp_path, frame[::-1] if way == "newest first" else frame), **options):
        assert log.times.tolist() == [each.timestamp() for each in moments]
        assert cells(log.column("flow")) == list(range(20))


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (
            ["2026-03-29 01:30", "2026-03-29 02:30"],
            {"timezone": "Europe/Oslo"},
            "line 2: the clocks in Europe/Oslo skip",
        ),
        (["2026-03-29 01:30Z", "2026-03-29 02:30"], {}, "line 2 names no zone"),
        (["2026-03-29 01:30", "2026-03-29 02:30"], {"timezone": "CST"}, "not a zone"),
        (["2026-03-29 01:30", "2026-03-29 02:30"], {"since": "2026-03-29 02:00Z"}, "--timezone"),
        (["2026-03-29 01:30", "2026-03-29 02:30"], {"since": "01/02/2026"}, "give a time such as"),
        (["2026-03-29 01:30", "2026-03-29 02:30"], {"until": "2026-03-01"}, "It runs from 2026-03-29 01:30"),
    ],
)
def test_a_time_that_cannot_be_placed_is_refused(times, options, message):
    with pytest.raises(InputError, match=message):
        read(pd.DataFrame({"time": times, "flow": [1, 2]}), **options)


def test_from_is_inclusive_and_until_is_not_on_the_logs_own_clock():
    frame = pd.DataFrame({"time": at(3600 * np.arange(9)).tz_localize("-04:00"), "flow": range(9)})
    log = read_one(frame, since="2026-03-14", until="2026-03-14 07:00Z")
    assert (cells(log.column("flow")), log.steps[0], log.local_times[0]) == ([2, 3, 4], 0, epoch("2026-03-14"))
    assert "Steps outside --from and --until: 6" in told(log)
