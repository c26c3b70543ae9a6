"""The modes of normal running, such as idle and full load.

EM cuts the logs into more states than there are modes, and those that are not clearly apart are merged. Otherwise
a slow drift would pass for a row of narrow modes, and its next stretch for a change.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.counting import normalised, totals
from edgesched_models.fitting.unlabelled.em import find_states
from edgesched_models.fitting.unlabelled.readings import resolution
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.windows import Windows, usual_gap

_MOST_MODES = 8
_ROWS_A_STATE = 40
_FEWEST_ROWS, _SHORTEST_STAY = 10, 8  # rows
_SAMPLED_ROWS = 20_000
# In standard deviations. The halves of one Gaussian lie 2.7 apart, those of a steady drift 3.5, and of a sine 4.1.
_APART_IF_RECURRING, _APART_IF_NOT = 4.5, 6.0
_PARTS, _RECURRING_PARTS = 6, 4


@dataclass(frozen=True, eq=False)
class Modes:
    of_row: Ints
    shares: Floats  # [mode]
    table: Floats  # [from, to]


def find_modes(sensors: tuple[Sensor, ...], series: Series, seed: int, tell: Callable[[str], object]) -> Modes:
    count = int(np.clip(series.read.sum() // _ROWS_A_STATE, 2, _MOST_MODES))
    tell("Looking for the modes of normal running.")
    states = find_states(sensors, series, count, seed, lambda message: None, rough=True).smoothed.weights.argmax(axis=1)
    rows = Windows(series.steps, 100).sample(_SAMPLED_ROWS)
    rows = np.union1d(rows, np.concatenate([np.flatnonzero(states == each)[:200] for each in range(count)]))
    of_row = _merged(*_points(sensors, series[rows]), states[rows], count)[states]
    sizes = np.bincount(of_row)
    of_row = np.argsort(np.argsort(-sizes, kind="stable"))[of_row]
    count = int(np.count_nonzero(sizes))
    linked = np.diff(series.steps) <= 5 * usual_gap(series.steps)
    moves = totals((of_row[:-1][linked], of_row[1:][linked]), (count, count))
    moves += np.diag(np.bincount(of_row[:-1][linked], np.diff(series.steps)[linked] - 1, count))
    # Every switch counts as seen once: one that the logs happen to lack must not pass for a change.
    return Modes(of_row, normalised(np.bincount(of_row) + 0.0), normalised(moves + 1))


def _points(sensors: tuple[Sensor, ...], series: Series) -> tuple[Floats, Floats]:
    """[row, column] readings, with a column for each entry of a list; and the least spread of each column."""
    columns, floors = [], []
    for sensor, codes in zip(sensors, series.codes, strict=True):
        listed = len(sensor.response.readings)
        columns += [np.where(np.isnan(codes), np.nan, codes == each) for each in range(listed)] or [codes]
        floors += [0.1] * listed or [resolution(codes) / 2 or 1.0]
    return np.array(columns).T, np.array(floors)


def _merged(points: Floats, floors: Floats, states: Ints, count: int) -> Ints:
    """[state]: its mode. The closest pair is merged until every pair is apart."""
    modes = np.arange(count)
    while len(left := np.unique(of_row := modes[states])) > 1:
        groups = {each: _Group(points, floors, np.flatnonzero(of_row == each)) for each in left.tolist()}
        switches = totals((of_row[:-1], of_row[1:]), (count, count))
        apart, kept, merged = min(
            (groups[a].apart_from(groups[b], switches[a, b] + switches[b, a]), a, b) for a, b in combinations(groups, 2)
        )
        if apart >= 1:
            break
        modes[modes == merged] = kept
    return modes


class _Group:
    def __init__(self, points: Floats, floors: Floats, rows: Ints) -> None:
        own = np.ma.masked_invalid(points[rows])
        self.size, self.mean = len(rows), own.mean(axis=0).filled(np.nan)
        residuals, counts = (own - own.mean(axis=0)).filled(0), np.maximum(own.count(axis=0), 1)
        self.covariance = residuals.T @ residuals / np.sqrt(np.outer(counts, counts)) + np.diag(floors**2)
        self.recurs = len(np.unique(rows * _PARTS // len(points))) >= _RECURRING_PARTS

    def apart_from(self, other: "_Group", switches: float) -> float:
        """1 or more if they are two modes. Levels that flicker, as those of a coarse sensor do, are one."""
        gap, covariance = np.nan_to_num(self.mean - other.mean), (self.covariance + other.covariance) / 2
        sd = np.sqrt(covariance.diagonal())
        gap, correlation = gap / sd, covariance / np.outer(sd, sd)
        apart = np.abs(gap).max() / _APART_IF_NOT
        if self.recurs and other.recurs:  # no drift does, so several sensors may make the case together
            apart = np.sqrt(gap @ np.linalg.solve(correlation + 1e-3 * np.eye(len(gap)), gap)) / _APART_IF_RECURRING
        lasts = min(self.size, other.size) >= max(_FEWEST_ROWS, _SHORTEST_STAY * switches / 2)
        return float(apart if lasts else apart / (1 + apart))
