"""Choosing the step."""

from collections.abc import Sequence

import numpy as np

from edgesched.errors import InputError
from edgesched.model.durations import format_duration
from edgesched_models.recordings.history import History, regular_step
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.recording import DAY

_FEWEST_ROWS = 20  # a shorter log says little of its step
_ROUND_STEPS = np.array(
    [each * 10.0**power for power in range(-6, 0) for each in (1, 2, 5)]
    + [each * unit for unit in (1, 60) for each in (1, 2, 5, 10, 15, 30)]
    + [3600 * each for each in (1, 2, 3, 6, 12, 24, 168)]
)


def row_step(history: History) -> float:
    """The step, if each of its moments is one; NaN if they are irregular, or the sensors report in turn."""
    if history.own_step or history.seconds is None or np.isnan(history.row_step):
        return history.row_step
    shared = (np.diff(history.seconds) == 0).mean() > 0.25
    few = [each for each in history.streams.values() if _FEWEST_ROWS <= len(each) < 0.6 * len(history)]
    full = sum(len(each) >= 0.6 * len(history) for each in history.streams.values())
    if len(few) > (full if shared else 1) and (shared or not full):
        steps = np.array([regular_step(history.seconds[each.moments]) for each in few])
        if (steps > 1.5 * history.row_step).all():
            return np.nan
    return history.row_step


def choose_step(histories: Sequence[History], ledger: Ledger) -> float:
    """That of the longest log, if the others agree."""
    timed = [each for each in histories if each.seconds is not None and each.seconds[-1] > each.seconds[0]]
    if not timed:
        ledger.note(histories[0].source, "no column gives the time, so each row is one step of 1s (--step, --time)")
        return 1.0
    longest = max(timed, key=len)
    if longest.unitless:
        ledger.note(longest.source, "its time has no unit, and was taken as seconds (--step)")
    if np.isnan(step := row_step(longest)):
        step = _sensible_step(longest)
        ledger.note(
            longest.source, f"its times are irregular, so a step of {format_duration(step)} was picked (--step)"
        )
        return step
    if step > 1e9:
        raise InputError(
            f"{longest.source}: its rows seem {step:g} s apart. Give --step, or name the time with --time."
        )
    for each in timed:
        if len(each) >= _FEWEST_ROWS and abs(np.log(row_step(each) / step)) > np.log(1.5):
            raise InputError(
                f"{each.source}: has a row every {row_step(each):g} s, but {longest.source} has one every {step:g} s. "
                "Give the step that you want as --step."
            )
    return step


def _sensible_step(history: History) -> float:
    """The usual wait of the middle sensor, made round unless that sensor keeps to it."""
    assert history.seconds is not None
    times = [history.seconds[each.moments] for each in history.streams.values() if len(each) >= _FEWEST_ROWS / 2]
    times = [distinct for each in times if len(distinct := np.unique(each)) > 1] or [np.unique(history.seconds)]
    middle = sorted(times, key=lambda each: float(np.median(np.diff(each))))[(len(times) - 1) // 2]
    waits = np.diff(middle)
    if (step := regular_step(middle)) > np.median(waits) / 1.5:
        return step
    # Reports that come in bursts have a short median wait, at which nearly every step would be empty.
    wait = min(max(np.median(waits), np.minimum(waits, np.quantile(waits, 0.99)).mean() / 4), 7 * DAY)
    return float(f"{_ROUND_STEPS[np.abs(np.log(_ROUND_STEPS / wait)).argmin()]:.6g}")
