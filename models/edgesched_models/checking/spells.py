"""Spells that last to the end of an asset's logs: of a sensor's misfit, and of an alarm."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from edgesched.arrays import Bools, Floats, Ints
from edgesched.model import Model
from edgesched.model.sensors import Sensor
from edgesched.watch.misfit import Misfit
from edgesched.watch.steadiness import Steadiness
from edgesched_models.fitting.unlabelled.grading import Graded
from edgesched_models.fitting.unlabelled.series import Series

FEWEST_READINGS = 30
USUAL_SHARE = 0.05  # of its readings may misfit on real logs with nothing wrong
_LASTING, _LASTING_SHARE = (20, 300), 0.02  # readings that misfit: this share of all, within those bounds
_RECURRING_SHARE, _FEWEST_RETURNS = 0.15, 2  # of the rows, and times that an alarm rose again


@dataclass(frozen=True, eq=False)
class Tested:
    """One sensor, by the gateway's own misfit test."""

    readings: int
    share: float  # of them that misfit
    spells: list[Ints]  # for each asset on which it still misfits: the rows of its readings since that began


def run_test(model: Model, graded: Graded, series: Series, sensor: int) -> Tested:
    read, total, spells = np.flatnonzero(~np.isnan(series.codes[sensor])), 0, []
    for rows in by_asset(read, series):
        misfits = _misfits(graded.pairs(sensor, rows), model.sensors[sensor].misfit_slack)
        total += int(misfits.sum())
        # A drift may show in only some states, so the spell is the end of the log with the most excess, gaps and all.
        start = _spell_start(misfits - USUAL_SHARE)
        lasting = misfits[start:].sum() >= np.clip(_LASTING_SHARE * len(rows), *_LASTING)
        if (
            misfits[start:].mean() > USUAL_SHARE
            and lasting
            and len(rows) >= FEWEST_READINGS
            and not _is_over(misfits[start:])
        ):
            spells.append(rows[start:])
    return Tested(len(read), total / max(len(read), 1), spells)


def _misfits(grades: list[tuple[int, float]], slack: float) -> Bools:
    """[reading]: whether the test was flagged, or was on its way there."""
    test, misfits, began = Misfit(), np.zeros(len(grades), bool), 0
    for at, (cell, chance) in enumerate(grades):
        test.add(cell, chance, slack)
        if test.is_flagged:
            misfits[began : at + 1] = True
        if test.is_flagged or not test.score:
            began = at + 1
    return misfits


def too_steady(sensor: Sensor, codes: Floats, steps: Ints) -> Ints:
    """The rows in which the sensor has passed its `steady` limit."""
    test, read = Steadiness(), np.flatnonzero(~np.isnan(codes) & bool(sensor.steady))
    pairs = zip(codes[read].tolist(), steps[read].tolist(), strict=True)
    return read.compress([test.add(sensor, *each) for each in pairs])


def _is_over(misfits: Bools) -> bool:
    """Whether it has fitted since for far longer than it ever did within the spell."""
    *pauses, last = np.diff(np.flatnonzero(misfits), append=len(misfits)).tolist()
    return bool(last > max(3 * max(pauses, default=0), _LASTING[1]))


def standing_alarms(model: Model, graded: Graded, series: Series) -> list[tuple[int, Ints]]:
    """Each alarm that is raised as an asset's logs end, and the rows with readings since it rose."""
    found = []
    for rows in by_asset(np.flatnonzero(series.read), series):
        for index, alarm in enumerate(model.alarms):
            odds = graded.alarm_log_odds[rows, index]
            # A window begins from the initial belief, so a few calm readings do not end the spell.
            start = _spell_start(np.where(odds >= logit(alarm.clear_at), 1, -4))
            if (
                odds[-1] >= logit(alarm.clear_at)
                and (raised := odds[start:] >= logit(min(alarm.raise_at, 1 - 1e-16))).any()
            ):
                found.append((index, rows[start + raised.argmax() :]))
    return found


def recurring_alarms(model: Model, graded: Graded, series: Series) -> list[Ints]:
    """A fault may show only while its machine runs. The rows in alarm, where the first alarm keeps coming back."""
    found = []
    for rows in by_asset(np.flatnonzero(series.read), series):
        raised = graded.alarm_log_odds[rows, 0] >= logit(model.alarms[0].clear_at)
        start = _spell_start(raised - _RECURRING_SHARE)
        *pauses, last = np.diff(np.flatnonzero(raised[start:]), append=len(rows) - start).tolist() or [0]
        if sum(each > 1 for each in pauses) >= _FEWEST_RETURNS and last <= 2 * max(pauses):
            found.append(rows[start:][raised[start:]])
    return found


def _spell_start(excess: Floats) -> int:
    """The place from which these have their largest sum."""
    return int(np.cumsum(excess[::-1])[::-1].argmax())


def by_asset(rows: Ints, series: Series) -> list[Ints]:
    return np.split(rows, np.flatnonzero(np.diff(series.assets[rows])) + 1) if len(rows) else []
