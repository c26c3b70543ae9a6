"""Features together. What must hold is judged from the log and from the link's own record."""

import os

import pytest

from edgesched.logs import read_log
from edgesched.logs.assets import asset_entries, asset_headers
from mishaps import WITHIN, live

SEEDS = range(int(os.environ.get("MISHAP_SEEDS", 2)))
SHAPES = {"room": (["room"], True), "tank": (["tank"], True), "site": (["room", "tank"], False)}
DISBELIEVED = {f"{why}:main" for why in ("warming", "stuck", "out_of_range", "invalid")}


def each_assets_steps(folder, served):
    """For every asset in every step: its step, its entry before and now, and the reading that could bear on it."""
    latest = {}
    for header, line in read_log(folder):
        entries, latest = asset_entries(header, line), {each: latest.get(each) for each in asset_headers(header)}
        for asset, before in latest.items():
            now = latest[asset] = entries.get(asset, before)
            reading = None if DISBELIEVED & set(now["flags"]) else served[line["step"]].readings.get(asset)
            yield asset, line["step"], before, now, reading


def check_alarms(folder, served):
    seen_at, changes = {}, 0
    for asset, step, before, now, reading in each_assets_steps(folder, served):
        if before is None or (reading is not None and now is not before):
            seen_at[asset] = step
        assert step - seen_at[asset] <= WITHIN or "blind:trouble" in now["flags"], (asset, step)
        if before is not None and now.get("alarms") != before.get("alarms"):
            changes += 1
            assert reading is not None, (asset, step)
            assert f"alarm_{'raised' if now.get('alarms') else 'cleared'}:trouble" in now["flags"], (asset, step)
        elif now is not before:
            assert not any(flag.startswith("alarm_") for flag in now["flags"]) or before is None, (asset, step)
    return changes


def check_health(folder, served):
    """No restart or reload makes a sensor well or ill, nor a silent asset heard."""
    for asset, step, before, now, _ in each_assets_steps(folder, served):
        if before is not None and "main" not in now["sensors"]:
            assert faults(now) == faults(before), (asset, step)
        if before is not None and "blind" in before["flags"] and not now["readings"]:
            assert "blind" in now["flags"], (asset, step)


def faults(entry):
    return {"dead:main", "stuck:main"} & set(entry["flags"])


def check_budget(served):
    """By the clock on the wall. Time between steps earns at the greater of the budgets on either side."""
    earned = spent = 0
    steps = list(served.values())
    for before, now in zip([None, *steps], steps, strict=False):
        earned += now.budget if before is None else max(before.budget, now.budget) * (now.clock - before.clock)
        spent += now.cost
        assert spent <= earned + 0.01


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_alarms_change_only_on_evidence_and_are_checked_or_blind_within_the_budget(tmp_path, shape, seed):
    kinds, lone = SHAPES[shape]
    served = live(tmp_path, seed, kinds, lone=lone)
    assert [line["step"] for _, line in read_log(tmp_path)] == sorted(served)
    check_alarms(tmp_path, served)
    check_health(tmp_path, served)
    check_budget(served)


@pytest.mark.parametrize("shape", SHAPES)
def test_with_sound_sensors_no_alarm_is_ever_blind_and_they_follow_the_trouble(tmp_path, shape):
    kinds, lone = SHAPES[shape]
    served = live(tmp_path, 0, kinds, lone=lone, runs=1, steps=400, is_calm=True)
    assert check_alarms(tmp_path, served) >= 2
    assert not any("blind:trouble" in now["flags"] for *_, now, _ in each_assets_steps(tmp_path, served))
