import time
from itertools import pairwise

import pytest

from edgesched import InputError, Site
from edgesched.gateway import Output, Requests
from edgesched.gateway.outputs import metrics
from edgesched.gateway.recovery import checkpointer
from edgesched.links.base import Delivery, Reply
from edgesched.logs import housekeeping, read_log, writer
from gateway_rig import PUMP, After, FakeClock, ScriptedLink, by_hand, drive, logged, pump, worn

WARM = PUMP.replace("[sensors.noise]", "[sensors.noise]\nwarmup = 2") + '[schedule]\nsubsets = [["noise"]]\n'


def test_logged_posteriors_follow_bayes_rule_through_lost_replies(tmp_path):
    readings = [0, 1, None, 1, 1, None, 0]
    drive(tmp_path, lambda step, _: readings[step - 1], 7)
    steps = logged(tmp_path)
    assert [worn(each) for each in steps] == pytest.approx([by_hand(readings[:n]) for n in range(1, 8)], abs=1e-8)
    assert ["no_reply" in each["flags"] for each in steps] == [each is None for each in readings]


def test_lost_request_is_charged_and_closed_port_is_free_and_neither_blames_a_sensor(tmp_path):
    drive(tmp_path, lambda step, _: Reply(Delivery.LOST if step <= 10 else Delivery.CLOSED), 20)
    steps = [(each["cost"], [flag for flag in each["flags"] if flag != "blind:wear"]) for each in logged(tmp_path)]
    assert steps == [(1, ["no_reply"])] * 10 + [(0, ["link_down"])] * 10


def test_reading_that_was_not_asked_for_is_logged_but_not_believed(tmp_path):
    drive(tmp_path, lambda *_: Reply(Delivery.ANSWERED, {"noise": 1, "heat": 1, "stranger": 3}), 1)
    (step,) = logged(tmp_path)
    assert (step["flags"], step["readings"]["heat"]) == (["unasked:heat", "unasked:stranger"], 1)
    assert worn(step) == pytest.approx(by_hand([1]), abs=1e-8)


def test_reading_during_warm_up_is_not_believed_and_a_reset_starts_it_again(tmp_path):
    drive(tmp_path, lambda step, _: Reply(Delivery.ANSWERED, {"noise": 1}, power_lost=step == 4), 6, pump(WARM))
    steps = logged(tmp_path)
    assert [each["step"] for each in steps if "warming:noise" in each["flags"]] == [1, 2, 4, 5]
    assert worn(steps[-1]) == pytest.approx(by_hand([None, None, 1, None, None, 1]), abs=1e-8)


def test_paced_steps_do_not_drift_though_each_takes_time_and_the_wall_clock_jumps(tmp_path):
    clock, times = FakeClock(), []

    def script(step, _):
        times.append(clock.now)
        clock.now += 0.3
        clock.offset += {100: 86_400, 200: -(10**8)}.get(step, 0)
        return int(step % 8 == 0)

    drive(tmp_path, script, 300, clock=clock)
    assert times == pytest.approx([100 + n for n in range(300)], abs=0.001)
    assert [(each["step"], each["flags"]) for each in logged(tmp_path)] == [(n, []) for n in range(1, 301)]
    assert len(read_log(tmp_path).files) == 1


@pytest.mark.parametrize(("stall", "next_step"), [(1.4, 4), (1.9, 5), (10.2, 13)])
def test_stall_is_predicted_across_without_a_burst(tmp_path, stall, next_step):
    clock, times = FakeClock(), []

    def script(step, _):
        times.append(clock.now)
        clock.now += stall * (step == 3)
        return 1

    drive(tmp_path, script, 6, clock=clock)
    steps = logged(tmp_path)
    assert [each["step"] for each in steps] == [1, 2, 3, next_step, next_step + 1, next_step + 2]
    assert ("stall" in steps[3]["flags"]) == (next_step > 4)
    assert worn(steps[3]) == pytest.approx(by_hand([1, 1, 1, *[None] * (next_step - 4), 1]), abs=1e-8)
    assert times[4] - times[3] >= 0.5


def test_filter_slower_than_its_period_keeps_an_even_pace_and_says_so(tmp_path, monkeypatch):
    clock, times, skip = FakeClock(), [], Site.skip
    monkeypatch.setattr(Site, "skip", lambda site, steps: (skip(site, steps), clock.sleep(3 * steps)))
    totals = drive(tmp_path, lambda *_: times.append(clock.now) or clock.sleep(4) or 0, 30, clock=clock)
    assert max(later - earlier for earlier, later in pairwise(times)) < 11
    assert totals.problems["pace"] == "the filter is slower than the period of 1 s"


@pytest.mark.parametrize(
    ("period", "budget", "a_day"), [(3, None, 500_000), (60, None, 250_000), (3, "9e5/day", 900_000)]
)
def test_budget_is_a_rate_in_real_time_whatever_the_period(tmp_path, period, budget, a_day):
    readings = {"hygrometer": 55, "light_scatter": 30, "particulates": 35, "gas": "low"}

    def script(step, sensors):
        return Reply(Delivery.ANSWERED, {name: readings[name] for name in sensors})

    totals = drive(tmp_path, script, 600, "station", period=period, budget=budget)
    assert 0.5 * a_day < totals.cost / (600 * period) * 86_400 <= a_day


@pytest.mark.parametrize(
    ("part", "module", "name"),
    [
        ("log", writer, "_write_all"),
        ("log", housekeeping, "sync"),
        ("checkpoint", checkpointer, "write_atomically"),
        ("metrics", metrics, "write_atomically"),
    ],
)
def test_bug_in_a_worker_is_a_problem_until_the_work_succeeds_again(tmp_path, monkeypatch, part, module, name):
    requests, reasons = Requests(), []

    class Watcher(Output):
        def attach(self, totals):
            self.problems = totals.problems

        def write(self, step):
            time.sleep(0.002)
            if part in self.problems:
                reasons.append(self.problems[part])
                monkeypatch.undo()
            requests.stop = bool(reasons) and part not in self.problems

    monkeypatch.setattr(module, name, lambda *_, **__: 1 / 0)
    options = {"metrics": tmp_path / "m", "checkpoint_seconds": 1, "metrics_seconds": 1, "log_sync_seconds": 0.01}
    drive(tmp_path, lambda *_: 0, 10_000, outputs=[Watcher()], requests=requests, **options)
    assert (requests.stop, "ZeroDivisionError" in reasons[0]) == (True, True)


def test_always_read_and_passive_sensors_are_believed_and_passive_silence_is_no_fault(tmp_path):
    drip = '[sensors.drip]\nwatches = ["state"]\nlikelihood = [[0.9, 0.1], [0.2, 0.8]]\n'
    bundle = pump(PUMP + drip + '[schedule]\nalways = ["noise"]\npassive = ["drip"]\nat_least = 0\n', budget=1)
    link = ScriptedLink(lambda step, _: Reply(Delivery.ANSWERED, {"noise": 0} | ({"drip": 1} if step == 12 else {})))
    drive(tmp_path, link, 12, bundle)
    steps, without = logged(tmp_path), by_hand([0] * 12)
    assert ({tuple(sensors) for _, sensors in link.requests}, any(each["flags"] for each in steps)) == (
        {("noise",)},
        False,
    )
    assert worn(steps[-1]) == pytest.approx(0.8 * without / (0.8 * without + 0.1 * (1 - without)), abs=1e-8)


def test_alarm_is_raised_and_cleared_once_each_with_hysteresis(tmp_path):
    readings, notes = [1, 1, 1, 0, 1, 0, 0, 0, 0], []
    chances = [by_hand(readings[:n]) for n in range(1, 10)]
    assert 0.4 < chances[3] < 0.8 < chances[2]
    cleared = next(n for n in range(4, 10) if chances[n - 1] < 0.4)
    drive(tmp_path, lambda step, _: readings[step - 1], 9, notes=notes)
    steps = logged(tmp_path)
    assert {each["step"]: each["flags"] for each in steps if each["flags"]} == {
        3: ["alarm_raised:wear"],
        cleared: ["alarm_cleared:wear"],
    }
    assert [each["step"] for each in steps if each.get("alarms")] == list(range(3, cleared))
    assert "Step 3: ALARM wear is raised." in notes


def test_shadow_reads_every_sensor_but_believes_what_the_policy_alone_would(tmp_path):
    link, notes, bundle = ScriptedLink(lambda step, _: step % 3 % 2), [], pump(budget=0.25)
    drive(tmp_path / "real", link.script, 40, bundle)
    drive(tmp_path / "shadow", link, 40, bundle, shadow=True, notes=notes)
    assert {tuple(sensors) for _, sensors in link.requests} == {("noise", "heat")}
    for real, (header, shadow) in zip(logged(tmp_path / "real"), read_log(tmp_path / "shadow"), strict=True):
        assert (shadow["sensors"], shadow["marginals"]) == (real["sensors"], real["marginals"])
        assert (list(shadow["readings"]), shadow["seen"]) == (["noise", "heat"], list(real["readings"]))
        assert header["budget_suspended"]
    assert any("budget is suspended" in note for note in notes)


def test_shadow_is_refused_for_a_model_with_exclusions(tmp_path):
    bundle = pump(PUMP + '[schedule]\nat_most = 2\nexclusive = [["noise", "heat"]]\n')
    with pytest.raises(InputError, match="noise and heat may never be on together"):
        drive(tmp_path, lambda *_: 0, 1, bundle, shadow=True)
    assert not list(tmp_path.iterdir())


def test_link_is_closed_and_the_log_whole_when_an_output_fails(tmp_path):
    link = ScriptedLink(lambda *_: 0)
    with pytest.raises(ZeroDivisionError):
        drive(tmp_path, link, 5, outputs=[After(lambda step: 1 / (3 - step.number))])
    assert (link.is_open, len(logged(tmp_path))) == (False, 3)
