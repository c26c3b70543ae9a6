"""EM from an existing model, with each sensor's drift over time as part of what is learned."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgesched.arrays import Bools, Floats
from edgesched.filters.discrete.grid import Grid
from edgesched.model import Model
from edgesched.model.gaussian import Gaussian
from edgesched.model.sensors import DEFAULT_MISFIT_SLACK, Sensor
from edgesched_models.fitting.unlabelled.healthy.change_model import is_change_model
from edgesched_models.fitting.unlabelled.readings import present, significant
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.smoothing import Smoothed, smooth
from edgesched_models.fitting.unlabelled.updating.densities import alike_rows, log_shape, of_rows, shifted, spread
from edgesched_models.fitting.unlabelled.updating.offsets import OffsetSearch, Periods, current, latest
from edgesched_models.fitting.unlabelled.updating.tables import learn_moves, learn_response
from edgesched_models.fitting.unlabelled.windows import Windows

_MOST_ROUNDS = 30
_SETTLED = 1e-4  # nats a reading, gained in one round
_LABEL_WEIGHT = 10.0  # in the first guess at the offsets
_FEWEST_READINGS = 10


@dataclass(frozen=True, eq=False)
class Candidate:
    tables: Model  # for readings from which the offsets have been taken
    paths: Floats  # [sensor, period] offsets
    periods: Periods
    spreads: Floats  # [sensor]; 0 where it takes no offset
    log_likelihood: float = -math.inf

    @cached_property
    def offsets(self) -> Floats:
        return latest(self.paths, self.periods)

    @cached_property
    def current(self) -> Bools:
        """[row]: the time that `model` is for."""
        return current(self.paths, self.periods, self.spreads)

    @cached_property
    def model(self) -> Model:
        """For readings as the sensors give them now."""
        return replace(self.tables, sensors=tuple(map(_shifted, self.tables.sensors, self.offsets.tolist())))


def _shifted(sensor: Sensor, offset: float) -> Sensor:
    if not offset:
        return sensor
    low, high = significant(np.array(sensor.usual) + offset, abs(offset), 3).tolist()
    return replace(sensor, response=shifted(sensor.response, offset), usual=(low, high))


def log_densities(model: Model, series: Series, smoothed: Smoothed) -> Floats:
    """[row]: the evidence, as a density that compares across models whose bins differ."""
    logs = smoothed.evidence.copy()
    for sensor, codes in zip(model.sensors, series.codes, strict=True):
        logs[~np.isnan(codes)] += log_shape(sensor.response, present(codes))
    return logs


class Learner:
    def __init__(
        self, old: Model, series: Series, periods: Periods, windows: Windows, movable: Collection[int]
    ) -> None:
        """`movable` has the variables whose transitions may change."""
        self._old, self._series, self._periods, self._windows, self._movable = old, series, periods, windows, movable
        self._sensors = [_SensorLearner(old, at, series, periods) for at in range(len(old.sensors))]
        # Its tables hold margins and a rate of false alarms. Those are choices, which no log can correct.
        self._only_drifts = is_change_model(old)

    def unchanged(self) -> Candidate:
        spreads = np.array([each.spread for each in self._sensors])
        return Candidate(self._old, np.zeros((len(spreads), len(self._periods.begins))), self._periods, spreads)

    def drifted(self, labelled: Series | None = None) -> Candidate:
        """A start for EM, which would not find a large drift by small steps. The labels of `labelled` settle ties."""
        weights = None
        if labelled is not None:
            weights = smooth(self._old, labelled, self._windows).weights * (labelled.labels.max(axis=0) >= 0)[:, None]
        return replace(self.unchanged(), paths=np.array([each.first_path(weights) for each in self._sensors]))

    def improve(self, candidate: Candidate) -> Candidate:
        enough = _SETTLED * np.count_nonzero(~np.isnan(self._series.codes))
        for _ in range(_MOST_ROUNDS):
            corrected = replace(self._series, codes=self._series.codes - candidate.paths[:, self._periods.of_row])
            smoothed = smooth(candidate.tables, corrected, self._windows, count_moves=bool(self._movable))
            reached = float(log_densities(candidate.tables, corrected, smoothed).sum())
            settled = abs(reached - candidate.log_likelihood) < enough
            candidate = replace(self._maximise(candidate, smoothed), log_likelihood=reached)
            if settled:
                break
        return candidate

    def _maximise(self, candidate: Candidate, smoothed: Smoothed) -> Candidate:
        weights = [each.weights(smoothed.weights) for each in self._sensors]
        paths = np.array(list(map(_SensorLearner.path, self._sensors, candidate.tables.sensors, weights)))
        candidate = replace(candidate, paths=paths)
        if self._only_drifts:
            return candidate
        sensors = tuple(
            each.learn(own, path[self._periods.of_row], candidate.current)
            for each, own, path in zip(self._sensors, weights, paths, strict=True)
        )
        variables = tuple(
            learn_moves(self._old, index, smoothed) if index in self._movable else variable
            for index, variable in enumerate(self._old.variables)
        )
        return replace(candidate, tables=replace(self._old, variables=variables, sensors=sensors))


class _SensorLearner:
    def __init__(self, model: Model, index: int, series: Series, periods: Periods) -> None:
        self._sensor = sensor = model.sensors[index]
        codes, grid = series.codes[index], Grid(tuple(range(len(model.variables))), model.sizes)
        self._read, self._codes, self._periods = ~np.isnan(codes), present(codes), len(periods.begins)
        self._first, self._groups = alike_rows(sensor.response)
        self._response = of_rows(sensor.response, self._first)
        self._members = np.eye(len(self._first))[self._groups[grid.rows(sensor.watches)]]  # [state, group]
        calm = np.ones(grid.width, bool)
        for alarm in model.alarms:
            calm &= grid.digit(alarm.variable) // model.variables[alarm.variable].regimes != alarm.value
        # Readings in a fault say nothing of where normal lies now, so only the other groups show an offset.
        self._calm = self._members[calm if calm.any() else ~calm].any(axis=0)
        # What `fit` saw a sensor stray by on held-out time is no reason to change it. Labels need no such caution.
        labelled = (series.labels[list(sensor.watches)][:, self._read] >= 0).all(axis=0).sum() > len(self._codes) / 2
        self._least_gain = 0.0 if labelled else max(sensor.misfit_slack - DEFAULT_MISFIT_SLACK, 0)
        exact = isinstance(sensor.response, Gaussian)  # the density of bins is partly a guess
        self._least_offset_gain = 0.0 if exact else self._least_gain + DEFAULT_MISFIT_SLACK
        self.spread = spread(sensor.response) if len(self._codes) >= _FEWEST_READINGS else 0.0
        self._search = OffsetSearch(codes, periods, self.spread) if self.spread else None

    def weights(self, by_state: Floats) -> Floats:
        """[reading, group], from [row, state]."""
        by_group: Floats = by_state[self._read] @ self._members
        return by_group

    def first_path(self, labelled: Floats | None) -> Floats:
        if self._search is None:
            return np.zeros(self._periods)
        scores = self._search.scores_blind(self._response)
        if labelled is not None:
            scores += _LABEL_WEIGHT * self._search.scores_given(self._response, self.weights(labelled))
        return self._search.path(scores, self._least_offset_gain)

    def path(self, now: Sensor, weights: Floats) -> Floats:
        if self._search is None:
            return np.zeros(self._periods)
        scores = self._search.scores_given(of_rows(now.response, self._first), weights * self._calm)
        return self._search.path(scores, self._least_offset_gain)

    def learn(self, weights: Floats, offsets: Floats, counted: Bools) -> Sensor:
        """`offsets` and `counted` are by row."""
        kept, codes = counted[self._read], self._codes - offsets[self._read]
        response = learn_response(self._response, codes[kept], weights[kept], self._least_gain)
        return replace(self._sensor, response=of_rows(response, self._groups))
