import shutil
from pathlib import Path

import pytest

from edgesched import InputError
from edgesched.gateway import Requests, Settings, run
from edgesched.gateway.recovery import checkpointer, restart
from edgesched.links.base import Delivery, Reply
from edgesched.logs import read_log
from gateway_rig import (
    PUMP,
    After,
    FakeClock,
    benchmark,
    by_hand,
    crash,
    drive,
    logged,
    pump,
    require_private_mounts,
    worn,
)
from link_rigs import node, samples
from number_models import LEVEL, OUTDOORS, number_bundle

REFITTED = PUMP.replace("[0.6, 0.4]", "[0.55, 0.45]")
NO_ALARM = PUMP[: PUMP.index("[alarms")]
OTHER = PUMP.replace('"state"', '"level"').replace("variables.state", "variables.level")
ONE_WAY = PUMP.replace("[0.03, 0.97]", "[0, 1]").replace("[0.99, 0.01]", "[0.9999, 0.0001]")


@pytest.mark.parametrize("stop", [drive, crash])
def test_restart_keeps_all_evidence_and_predicts_across_the_downtime(tmp_path, stop):
    clock = FakeClock()
    stop(tmp_path, lambda *_: 1, 5, clock=clock)
    clock.now += 7.5
    clock.offset -= 10**7
    drive(tmp_path, lambda *_: None, 1, clock=clock)
    last = logged(tmp_path)[-1]
    assert (last["step"], last["alarms"]) == (13, ["wear"])
    assert last["flags"] == ["restart", *["unclean_stop"] * (stop is crash), "no_reply"]
    assert worn(last) == pytest.approx(by_hand([1] * 5 + [None] * 8), abs=1e-8)


def test_reboot_is_predicted_across_when_both_clocks_were_synchronised(tmp_path):
    clock = FakeClock()
    clock.is_synchronised = True
    drive(tmp_path, lambda *_: 1, 5, clock=clock)
    clock.reboot(20.5)
    drive(tmp_path, lambda *_: None, 1, clock=clock)
    assert worn(logged(tmp_path)[-1]) == pytest.approx(by_hand([1] * 5 + [None] * 21), abs=1e-8)


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[-20] ^= 1
    path.write_bytes(data)


MISHAPS = ["no clock", "clock went back", "damaged", "empty", "deleted"]


def suffer(mishap, clock, path):
    {
        "no clock": lambda: clock.reboot(60),
        "clock went back": lambda: clock.reboot(-3600),
        "damaged": lambda: flip_a_bit(path),
        "empty": lambda: path.write_bytes(b""),
        "deleted": path.unlink,
    }[mishap]()


@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.parametrize("reading", [0, 1])
def test_unknown_past_keeps_the_belief_less_sure_and_a_few_readings_settle_it_either_way(tmp_path, mishap, reading):
    """The model's long-run distribution is certain wear."""
    clock, bundle = FakeClock(), pump(ONE_WAY)
    clock.is_synchronised = mishap == "clock went back"
    drive(tmp_path, lambda *_: 0, 5, bundle, clock=clock)
    suffer(mishap, clock, tmp_path / "checkpoint.msgpack")
    drive(tmp_path, lambda step, _: None if step == 6 else reading, 5, bundle, clock=clock)
    before, first, *_, last = logged(tmp_path)[4:]
    assert (first["step"], first["flags"][:2]) == (6, ["restart", "belief_reset"])
    assert ("blind:wear" in first["flags"], "alarms" in first) == (True, False)
    assert 10 * worn(before) < worn(first) < 0.05
    assert (abs(worn(last) - reading) < 0.02, last.get("alarms")) == (True, ["wear"] if reading else None)


@pytest.mark.parametrize("mishap", [*MISHAPS[2:], "second restart", "long downtime", "crash and refit"])
def test_raised_alarm_stands_until_readings_clear_it_whatever_the_restart_lost(tmp_path, mishap):
    clock = FakeClock()
    (crash if mishap == "crash and refit" else drive)(tmp_path, lambda *_: 1, 5, clock=clock)
    if mishap in MISHAPS:
        suffer(mishap, clock, tmp_path / "checkpoint.msgpack")
    elif mishap == "second restart":
        clock.reboot(60)
        drive(tmp_path, lambda *_: None, 1, clock=clock)
    elif mishap == "long downtime":
        clock.now += 1000
    readings = iter([None, None, 65535, 0, 0, 0])
    drive(tmp_path, lambda *_: next(readings), 6, pump(REFITTED if "refit" in mishap else PUMP), clock=clock)
    steps = logged(tmp_path)[-6:]
    assert worn(steps[0]) > (0.24 if mishap == "long downtime" else 0.85)
    assert [each.get("alarms") for each in steps[:3]] + [steps[-1].get("alarms")] == [["wear"]] * 3 + [None]


@pytest.mark.parametrize("stop", [drive, crash])
@pytest.mark.parametrize(
    "edit",
    [
        ("[0.6, 0.4]", "[0.55, 0.45]"),
        ('name = "pump"', 'name = "p2"'),
        ("[sensors.heat]", "[sensors.heat]\ncost = 3\nwarmup = 1"),
        ("[sensors.heat]", "[sensors.draught]"),
    ],
)
def test_edited_model_keeps_belief_and_alarms(tmp_path, stop, edit):
    clock = FakeClock()
    stop(tmp_path, lambda *_: 1, 5, clock=clock)
    drive(tmp_path, lambda *_: None, 1, pump(PUMP.replace(*edit)), clock=clock)
    last = logged(tmp_path)[-1]
    assert (worn(last), last["alarms"]) == (pytest.approx(by_hand([1] * 5 + [None]), abs=1e-8), ["wear"])


def test_edited_model_keeps_each_sensors_health(tmp_path):
    clock = FakeClock()
    drive(
        tmp_path, lambda _, sensors: Reply(Delivery.ANSWERED, {"heat": 0} if "heat" in sensors else {}), 7, clock=clock
    )
    drive(tmp_path, lambda *_: None, 1, pump(REFITTED), clock=clock)
    assert "dead:noise" in logged(tmp_path)[-1]["flags"]


@pytest.mark.parametrize("loss", ["the checkpoint", "the steps since the checkpoint"])
@pytest.mark.parametrize(("fault", "reading"), [("dead", None), ("stuck", 1), ("out_of_range", 7)])
def test_sensors_fault_is_taken_from_the_log_and_holds_until_it_is_mended(tmp_path, loss, fault, reading):
    def giving(noise):
        readings = {"heat": 0} | ({} if noise is None else {"noise": noise})
        return lambda _, sensors: Reply(Delivery.ANSWERED, {name: readings[name] for name in readings.keys() & sensors})

    clock, bundle = FakeClock(), pump(PUMP.replace("[sensors.heat]", "stuck = { steps = 5 }\n[sensors.heat]"))
    crash(tmp_path, giving(reading), 8, bundle, clock=clock)
    if loss == "the checkpoint":
        (tmp_path / "checkpoint.msgpack").unlink()
    drive(tmp_path, giving(reading), 3, bundle, clock=clock)
    drive(tmp_path, giving(0), 22, pump(), clock=clock)
    steps = logged(tmp_path)
    assert [f"{fault}:noise" in each["flags"] and "degraded" in each["flags"] for each in steps[7:11]] == [True] * 4
    assert "degraded" not in steps[-1]["flags"]


def test_another_model_starts_afresh_and_says_so(tmp_path):
    clock, notes = FakeClock(), []
    drive(tmp_path, lambda *_: 1, 5, clock=clock)
    drive(tmp_path, lambda *_: None, 1, pump(OTHER), clock=clock, notes=notes)
    last = logged(tmp_path)[-1]
    assert (last["step"], last["flags"][:2], last["alarms"]) == (6, ["restart", "belief_reset"], ["wear"])
    assert (last["marginals"]["level"][0] > 0.9, "the belief starts afresh." in " ".join(notes)) == (True, True)


def test_restart_with_a_bundle_that_lacks_a_raised_alarm_says_that_it_was_removed(tmp_path):
    clock, notes = FakeClock(), []
    drive(tmp_path, lambda *_: 1, 5, clock=clock)
    drive(tmp_path, lambda *_: 1, 1, pump(PUMP.replace("alarms.wear", "alarms.new")), clock=clock, notes=notes)
    last = logged(tmp_path)[-1]
    assert (last["removed"], last["flags"][:2]) == ({"": ["wear"]}, ["restart", "alarm_removed:wear"])
    assert "Step 6: alarm wear was removed while it was raised." in notes


@pytest.mark.parametrize("replayed", [100, 4])
def test_run_that_could_save_no_checkpoint_is_recovered_from_its_log(tmp_path, monkeypatch, replayed):
    monkeypatch.setattr(restart, "_MOST_REPLAYED", replayed)
    clock, path = FakeClock(), tmp_path / "checkpoint.msgpack"
    drive(tmp_path, lambda *_: 0, 3, clock=clock)
    old = path.read_bytes()
    drive(tmp_path, lambda *_: 1, 5, clock=clock)
    path.write_bytes(old)
    drive(tmp_path, lambda *_: None, 1, clock=clock)
    last = logged(tmp_path)[-1]
    assert (last["step"], last["alarms"]) == (9, ["wear"])
    assert worn(last) == pytest.approx(by_hand([0] * 3 + [1] * 5 + [None]), abs=2e-8)


@pytest.mark.parametrize(("bytes_a_second", "timed_saves"), [(1000, 10), (16 / 300, 2), (1e-6, 1)])
def test_larger_belief_is_saved_less_often_by_default(tmp_path, monkeypatch, bytes_a_second, timed_saves):
    saves = []
    monkeypatch.setattr(checkpointer, "_BYTES_A_SECOND", bytes_a_second)  # the pump's belief is 16 bytes
    monkeypatch.setattr(checkpointer.Worker, "submit", lambda _, job: job())
    monkeypatch.setattr(checkpointer, "write_atomically", lambda *_: saves.append(True))
    drive(tmp_path, lambda *_: 0, 630)
    assert len(saves) == timed_saves + 2  # and one at each end


@pytest.mark.parametrize("kind", ["states", "numbers"])
def test_a_crash_leaves_the_belief_of_a_clean_stop_when_the_model_follows_the_time_of_day(tmp_path, kind):
    daily = f"initial = [1, 0]\ndaily = {[[1] * 24, list(range(1, 25))]}"
    bundle = pump(PUMP.replace("initial = [1, 0]", daily)) if kind == "states" else number_bundle(OUTDOORS)
    ends = []
    for stop in (drive, crash):
        clock, folder = FakeClock(), tmp_path / stop.__name__
        stop(folder, lambda step, _: step % 2, 6, bundle, clock=clock)
        drive(folder, lambda *_: None, 1, bundle, clock=clock)
        end = logged(folder)[-1]
        ends.append(end["marginals"]["state"] if kind == "states" else end["estimates"]["ozone"]["value"])
    assert ends[1] == pytest.approx(ends[0])


def test_clean_restart_keeps_the_balance_and_a_crash_forfeits_it(tmp_path):
    for stop, balance in ((drive, 0.7), (crash, 0.1)):
        clock, folder = FakeClock(), tmp_path / stop.__name__
        stop(folder, lambda *_: 0, 6, pump(budget=0.1), clock=clock)
        drive(folder, lambda *_: 0, 1, pump(budget=0.1), clock=clock)
        assert logged(folder)[-1]["balance"] == pytest.approx(balance)


@pytest.mark.parametrize("restarts", [1, 10], ids=["in one run", "through clean restarts"])
def test_after_a_crash_reading_goes_on_while_a_deep_bank_refills(tmp_path, restarts):
    clock, bundle = FakeClock(), number_bundle(LEVEL, 0.2, scarcity=100, bank=500, eases_in=True)
    drive(tmp_path, lambda *_: 100.0, 1, bundle, clock=clock)
    clock.now += 60 * 5000
    crash(tmp_path, lambda *_: 100.0, 1, bundle, clock=clock)
    for _ in range(restarts):
        drive(tmp_path, lambda step, _: 100 + step % 7 / 10, 200 // restarts, bundle, clock=clock)
    spent = sum(each["cost"] for each in logged(tmp_path)[-200:])
    assert 0.5 * 0.2 * 200 - 1 <= spent <= 0.2 * 200  # it saves at most half of its income, and one read


@pytest.mark.parametrize("kind", ["crash", "clean", "crash and reboot", "clean and reboot", "read-only"])
def test_restart_loop_faster_than_the_period_cannot_overspend(tmp_path, monkeypatch, kind):
    def refuse(*_):
        raise InputError("read-only")

    clock, bundle, seconds = FakeClock(), pump(NO_ALARM, budget=1), 0
    for turn in range(12):
        if kind == "read-only" and turn == 1:
            monkeypatch.setattr(checkpointer, "write_atomically", refuse)
        before = clock.now
        (crash if "crash" in kind else drive)(tmp_path, lambda *_: 0, 1, bundle, clock=clock, period=60)
        clock.now += 1
        seconds += clock.now - before
        if "reboot" in kind:
            clock.reboot(0)
    assert 1 <= sum(each["cost"] for each in logged(tmp_path)) <= 1 + seconds / 60


def test_second_gateway_cannot_share_a_checkpoint(tmp_path):
    with pytest.raises(InputError, match="another gateway is using it"):
        drive(tmp_path, lambda *_: 0, 1, outputs=[After(lambda _: drive(tmp_path, lambda *_: 0, 1))])


def test_checkpoint_never_replaces_another_file_but_a_damaged_one_stops_no_restart(tmp_path):
    bundle, path = tmp_path / "site.msgpack", tmp_path / "state"
    bundle.write_bytes(pump().contents.to_bytes())
    with pytest.raises(InputError, match=r"exists, and is not a checkpoint.*--force"):
        drive(tmp_path, lambda *_: 0, 1, bundle, checkpoint=bundle)
    assert (bundle.read_bytes(), list(tmp_path.iterdir())) == (pump().contents.to_bytes(), [bundle])
    drive(tmp_path, lambda *_: 0, 1, checkpoint=path)
    path.write_bytes(bytes(100))
    assert drive(tmp_path, lambda *_: 0, 1, checkpoint=path).flags["checkpoint_lost"] == 1


def test_checkpoint_of_format_1_still_opens(tmp_path):
    shutil.copy(Path(__file__).parent / "format1.checkpoint", tmp_path / "checkpoint.msgpack")
    clock = FakeClock()
    clock.now = 104.5
    drive(tmp_path, lambda *_: 1, 1, clock=clock)
    (step,) = logged(tmp_path)
    assert (worn(step), step["flags"], step["alarms"]) == (pytest.approx(by_hand([1] * 6)), ["restart"], ["wear"])


def reload_at_step_3(tmp_path, data, force=False):
    path, requests, notes = tmp_path / "site.msgpack", Requests(), []
    path.write_bytes(pump().contents.to_bytes())

    def script(step, _):
        if step == 3:
            path.write_bytes(data)
            requests.force, requests.reload = force, True
        return 1

    drive(tmp_path, script, 5, path, requests=requests, notes=notes)
    pairs = list(read_log(tmp_path))
    assert [entry["step"] for _, entry in pairs] == [1, 2, 3, 4, 5]
    return *pairs[3], "\n".join(notes)


def test_reload_of_a_new_policy_for_the_same_model_keeps_the_belief(tmp_path):
    new = pump(PUMP.replace("raise_at = 0.8", "raise_at = 0.7"), budget=50)
    header, step, _ = reload_at_step_3(tmp_path, new.contents.to_bytes())
    assert (header["bundle_sha256"], step["flags"]) == (new.sha256, ["reloaded"])
    assert worn(step) == pytest.approx(by_hand([1] * 4), abs=1e-8)


def test_reload_of_a_refitted_model_keeps_the_belief_and_of_another_starts_afresh(tmp_path):
    for name, text in (("refit", REFITTED), ("other", OTHER)):
        (tmp_path / name).mkdir()
        _, step, _ = reload_at_step_3(tmp_path / name, pump(text).contents.to_bytes())
        assert (step["flags"], step["alarms"]) == (["reloaded", *["belief_reset"] * (name == "other")], ["wear"])
        assert name == "other" or worn(step) == pytest.approx(by_hand([1] * 4), abs=1e-8)


def test_reload_that_lacks_a_raised_alarm_is_refused(tmp_path):
    _, step, notes = reload_at_step_3(tmp_path, pump(NO_ALARM).contents.to_bytes())
    assert (step["flags"], step["alarms"]) == (["reload_refused"], ["wear"])
    assert "It lacks an alarm that is raised: wear. To remove the alarm anyway, send SIGUSR1." in notes


def test_forced_reload_removes_a_raised_alarm_and_never_calls_it_cleared(tmp_path):
    _, step, _ = reload_at_step_3(tmp_path, pump(NO_ALARM).contents.to_bytes(), force=True)
    assert (step["flags"], "alarms" in step) == (["reloaded", "alarm_removed:wear"], False)


def test_bad_bundle_leaves_the_old_one_running(tmp_path):
    header, step, notes = reload_at_step_3(tmp_path, pump(OTHER).contents.to_bytes()[:-9])
    assert (header["bundle_sha256"], step["flags"]) == (pump().sha256, ["reload_refused"])
    assert worn(step) == pytest.approx(by_hand([1] * 4), abs=1e-8)
    assert "the old one keeps running" in notes


def test_bundle_for_another_board_is_refused_and_the_old_link_carries_on(tmp_path):
    path, requests = tmp_path / "site.msgpack", Requests()
    path.write_bytes(pump().contents.to_bytes())

    def swap(step):
        path.write_bytes(pump(PUMP.replace("heat", "draught")).contents.to_bytes())
        requests.reload = step.number == 2

    with node(tmp_path, pump().model) as sim:
        settings = Settings(path, port=sim.port, steps=4, period=0, timeout=30, log=tmp_path / "logs")
        totals = run(settings, outputs=[After(swap)], requests=requests)
    steps = logged(tmp_path / "logs")
    assert "Wrong board or wrong bundle" in totals.problems["reload"]
    assert steps[2]["flags"][0] == "reload_refused"
    assert worn(steps[3]) == pytest.approx(by_hand(each["readings"]["noise"] for each in samples(tmp_path)), abs=1e-8)


def test_kills_with_torn_tails_a_full_disk_and_a_jumping_clock_lose_and_alter_nothing(tmp_path):
    require_private_mounts()
    (tmp_path / "pump.msgpack").write_bytes(pump(budget=0.3).contents.to_bytes())
    figures = benchmark("kills.py", "--kills", 6, "--bundle", tmp_path / "pump.msgpack", "--assets", 3)
    assert min(figures["restarts_that_resumed"], figures["kills_on_a_full_disk"]) >= 1
    assert figures["share_of_budget_spent"] <= 1
    for count in (
        "kills_that_changed_an_earlier_step",
        "steps_out_of_order",
        "readings_unlike_the_nodes",
        "alarms_that_changed_without_a_reading",
    ):
        assert figures[count] == 0
    assert figures["restarts_that_lost_the_belief"] == figures["steps_sampled_twice"] == 0


def test_short_soak_stays_finite_and_flat():
    figures = benchmark("soak.py", "--steps", 2400)
    assert (figures["bad_beliefs"], figures["dropped"]) == (0, {"log": 0, "mqtt": 2400})
    assert (figures["alarm_changes_without_a_reading"], figures["alarms_raised"] > 0) == (0, True)
    assert figures["unanswered_steps"] > 100
    assert figures["memory_mib"][1] - figures["memory_mib"][0] < 3
    assert figures["descriptors"][1] - figures["descriptors"][0] <= 6  # files that threads have open for a moment
    assert figures["log_bytes"] <= figures["log_cap"]
