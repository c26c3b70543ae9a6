import numpy as np
import pytest

from alarm_rig import HOUSE, bundle_of, play, scheduler_of
from edgesched import InputError, Scheduler, Site
from edgesched.policies import Timer
from edgesched.step import state_files

SLOW = HOUSE.replace("[0.02, 0.98]]", "[0.02, 0.98]]\nwarmup = 2") + "[schedule]\nmax_silence = 20"
EDITS = {
    "a cost": HOUSE.replace("[0.02, 0.98]]", "[0.02, 0.98]]\ncost = 3\nwarmup = 1"),
    "the name": 'name = "home"' + HOUSE,
    "the tables": HOUSE.replace("[0.01, 0.99]]", "[0.03, 0.97]]"),
    "the order of values": HOUSE.replace('["shut", "open"]', '["open", "shut"]'),
    "another sensor first": HOUSE.replace(
        "[sensors.contact]", '[sensors.new]\nwatches = ["door"]\nmean = [0, 1]\nsd = 1\n[sensors.contact]'
    ),
    "another variable": HOUSE + "[variables.window]\ntransition = [[0.9, 0.1], [0.1, 0.9]]",
    "the filter": HOUSE,
}


def in_a_fire_with_a_dead_contact():
    scheduler = scheduler_of()
    play(scheduler, 3, contact=1, smoke=0)
    return scheduler, play(scheduler, 16, contact=None, smoke=1)[-1][1]


@pytest.mark.parametrize("edit", EDITS)
def test_edit_keeps_belief_alarms_and_health_by_name(edit):
    old, before = in_a_fire_with_a_dead_contact()
    new = Scheduler(bundle_of(EDITS[edit], method="particles" if edit == "the filter" else "auto"))
    new.restore(old.snapshot())
    after = new.observe({})
    assert (after.step, after.alarms, "dead:contact" in after.flags) == (19, ("fire",), True)
    for name, chances in before.marginals.items():
        assert after.marginals[name] == pytest.approx(chances, abs=0.04 if edit == "the filter" else 1e-8)


@pytest.mark.parametrize("other", [HOUSE.replace("door", "gate"), HOUSE.replace('"shut"', '"closed"')])
def test_snapshot_of_another_model_of_the_same_shape_is_refused_and_changes_nothing(other):
    new = scheduler_of(other)
    play(new, 2, smoke=0)
    with pytest.raises(InputError, match="another model"):
        new.restore(in_a_fire_with_a_dead_contact()[0].snapshot())
    assert new.step == 2


@pytest.mark.parametrize("fire", [0, 1])
@pytest.mark.parametrize("now", [0, 1])
def test_after_an_unknown_gap_the_alarm_holds_and_a_few_readings_settle_it(fire, now):
    scheduler = scheduler_of(HOUSE.replace("[0.01, 0.99]]", "[0, 1]]"))
    play(scheduler, 100, smoke=fire)
    scheduler.lose_track()
    posterior = scheduler.observe({})
    assert (bool(posterior.alarms), "blind:fire" in posterior.flags) == (fire, True)
    assert posterior.marginals["air"]["smoke"] == pytest.approx(fire, abs=0.03)
    assert bool(play(scheduler, 3, smoke=now)[-1][1].alarms) == now


@pytest.mark.parametrize(("timer", "text"), [(False, HOUSE), (True, HOUSE), (False, SLOW)], ids=range(3))
@pytest.mark.parametrize("assets", [["only"], list("abcde")])
def test_script_that_loads_its_state_in_every_step_reads_as_one_that_never_stops(tmp_path, assets, timer, text):
    bundle, state, rng = bundle_of(text, budget=0.4), tmp_path / "state", np.random.default_rng(0)
    subsets = bundle.contents.choices.subsets
    policy = Timer((subsets.index((0,)), subsets.index((1,)))) if timer else None
    steady, changes = Site.load(bundle, assets, policy=policy), 0
    for step in range(70):
        script = Site.load(bundle, assets, state=state, policy=policy)
        wanted = steady.choose()
        assert script.choose() == wanted
        wanted = {name: script.ready(name) for name in wanted}
        chances = {"contact": 0.5, "smoke": 0.8 if 30 < step < 60 else 0.05}
        readings = {name: {each: int(rng.random() < chances[each]) for each in own} for name, own in wanted.items()}
        first, second = steady.observe(readings), script.observe(readings)
        assert [each.flags for each in first.values()] == [each.flags for each in second.values()]
        changes += sum("alarm_raised:fire" in each.flags for each in first.values())
        script.save(state)
    assert changes


@pytest.mark.parametrize(("seconds", "is_ready"), [(60, True), (180, False)])
def test_warm_up_goes_on_between_a_scripts_runs_unless_a_step_was_missed(tmp_path, monkeypatch, seconds, is_ready):
    bundle, state, now = tmp_path / "house.msgpack", tmp_path / "house.state", 1.8e9
    bundle.write_bytes(bundle_of(SLOW).contents.to_bytes())
    monkeypatch.setattr(state_files.time, "time", lambda: now)
    ready = []
    for _ in range(30):
        scheduler = Scheduler.load(bundle, state=state)
        ready += play(scheduler, 1, smoke=0)[0][1].accepted
        scheduler.save(state)
        now += seconds
    assert ("smoke" in ready) == is_ready


def test_script_carries_on_from_its_saved_state_across_the_time_between_runs(tmp_path, monkeypatch):
    bundle, state, now = tmp_path / "house.msgpack", tmp_path / "house.state", 1.8e9
    bundle.write_bytes(bundle_of(HOUSE).contents.to_bytes())
    monkeypatch.setattr(state_files.time, "time", lambda: now)
    first = Scheduler.load(bundle, state=state)
    play(first, 10, smoke=1)
    first.save(state)
    now += 600
    second = Scheduler.load(bundle, state=state)
    first.skip(9)
    assert (second.step, second.observe({}).alarms) == (19, ("fire",))
    assert np.array_equal(second.observe({}).joint, first.observe({}).joint)
    with pytest.raises(InputError, match="is not a saved state"):
        first.save(bundle)
    state.write_bytes(state.read_bytes()[:-1])
    with pytest.raises(InputError, match="truncated"):
        Scheduler.load(bundle, state=state)
