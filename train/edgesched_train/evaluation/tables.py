"""Figures in their JSON form, as rows of text. `inspect` uses this too, so it needs no library."""

from collections.abc import Mapping
from typing import Any

Scores = Mapping[str, Mapping[str, Mapping[str, Any]]]
"""Policy -> figure -> its `mean` and `ci95`."""

ALARM_METHOD = (
    "Alarms, from forced onsets. An event is missed if it would have ended before its alarm rose. "
    "False time is the share of normal time in alarm."
)
MOST_ALARMS = 6  # with more, all are shown together
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


def alarm_table(scores: Scores, step_seconds: float) -> list[list[str]]:
    """Two columns of words, then figures. Empty if the model has no alarm."""
    delays = {key.partition(":")[2]: each for key, each in scores["bundle"].items() if "alarm_delay:" in key}
    suffixes = {name: f":{name}" for name in delays}
    if len(delays) > MOST_ALARMS:
        suffixes = _together(delays, scores["bundle"]["alarm_delay"]["mean"])
    rows = [
        [label, policy, *_cells(own, suffix, step_seconds)]
        for label, suffix in suffixes.items()
        for policy, own in scores.items()
    ]
    return rows and [["alarm", "policy", "mean delay", "95% within", "missed", "false time"], *rows]


def _together(delays: Mapping[str, Mapping[str, Any]], usual: float | None) -> dict[str, str]:
    """Label -> the figures' suffix. Each alarm has few onsets, so the slowest is named only if that is no chance."""
    tried = sum(each["mean"] is not None for each in delays.values())
    suffixes = {f"{tried} of {len(delays)}" if 0 < tried < len(delays) else f"all {len(delays)}": ""}
    least = {name: each["mean"] - each["ci95"] for name, each in delays.items() if each["ci95"] is not None}
    slowest = max(least, key=least.__getitem__, default="")
    if slowest and usual is not None and least[slowest] > usual:
        suffixes[f"{slowest} (the slowest)"] = f":{slowest}"
    return suffixes


def _cells(figures: Mapping[str, Mapping[str, Any]], suffix: str, step_seconds: float) -> list[str]:
    keys = ("alarm_delay", "alarm_delay_95", "alarms_missed", "false_alarm_time")
    delay, late, missed, false = (figures[key + suffix]["mean"] for key in keys)
    return [
        *("n/a" if steps is None else _time(steps * step_seconds) for steps in (delay, late)),
        "n/a" if missed is None else f"{missed:.1%}",
        "n/a" if false is None else f"{false:.2%}",
    ]


def _time(seconds: float) -> str:
    unit, length = next((each for each in _UNITS if seconds >= 2 * each[1]), ("s", 1))
    return f"{seconds / length:.3g} {unit}"
