"""Which step each moment of a history falls in."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched_models.recordings.clocks.zones import wall_clock
from edgesched_models.recordings.history import History
from edgesched_models.recordings.timing.step import row_step

_SAME_STEP = 0.1  # steps that differ by less than this share are one
_PHASE_SAMPLE = 2000
_FEWEST_IN_A_CLUSTER = 20


@dataclass(frozen=True, eq=False)
class Placing:
    steps: Ints  # [moment] from 0
    ages: Floats  # [moment] from it to the time of its step, which is never earlier
    length: float  # of a step, on the history's clock
    by_row: bool  # each moment is a step of its own, at its own time


def place_on_steps(history: History, step: float) -> Placing:
    seconds, own = history.seconds, row_step(history)
    if seconds is None or seconds[-1] == seconds[0]:
        return Placing(np.arange(len(history)), np.zeros(len(history)), step, by_row=True)
    if history.unitless and not np.isnan(history.row_step):
        step = own if own > 0 else step
    if abs(own / step - 1) <= _SAME_STEP:
        return Placing(_steps_of_rows(seconds, step), np.zeros(len(history)), step, by_row=True)
    wall = seconds[0] if history.times is None else wall_clock(history.times[:1], history.zone)[0]
    in_steps = (seconds - seconds[0] + np.nan_to_num(wall) % step) / step
    slack = min(1e-6 / step, 0.01)  # epoch seconds are rounded to about a microsecond
    in_steps -= _phase(in_steps, slack)
    steps = np.ceil(in_steps - slack)
    return Placing((steps - steps[0]).astype(np.int64), np.round((steps - in_steps) * step, 6), step, by_row=False)


def _steps_of_rows(seconds: Floats, step: float) -> Ints:
    gaps = np.diff(seconds, prepend=seconds[0]) / step
    ticks = np.flatnonzero(gaps)
    gaps[ticks] -= np.diff(ticks, prepend=0) - 1  # rows that shared a time took up some of the wait after it
    steps: Ints = np.clip(np.rint(gaps), 1, 1e12).astype(np.int64).cumsum() - 1
    return steps


def _phase(in_steps: Floats, slack: float) -> float:
    """Steps fall on round times, unless the reports come in a cluster: then just after it, so as not to split it."""
    phases = in_steps[np.random.default_rng(0).integers(len(in_steps), size=_PHASE_SAMPLE)] % 1
    choices = np.append(0, np.quantile(phases, np.linspace(0, 1, 101), method="nearest"))
    ages = ((choices[:, None] - phases + slack) % 1).mean(axis=1)
    if len(in_steps) < _FEWEST_IN_A_CLUSTER or ages.min() >= min(0.25, ages[0] - 0.1):
        return 0.0
    best, distances = choices[ages.argmin()], (in_steps - choices[ages.argmin()]) % 1
    return float(best + distances[distances < 0.1].max(initial=0))  # to take in the cluster's stragglers
