"""The forward-backward pass: what the state was in each row, given the readings before and after it."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched.filters.discrete.exact import ExactFilter
from edgesched.filters.discrete.operators import Branch, Dense, Operators
from edgesched.filters.discrete.weights import Weighted, condition
from edgesched.model import UNKNOWN, Control, Model, Variable
from edgesched_models.compiler.matrices import plan_dense
from edgesched_models.compiler.plan import assemble
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.windows import Windows

MOST_STATES = 2048
_CACHED_CELLS = 1 << 14  # so many numbers stay in the processor's cache
_LEAK = 1e-7  # the chance of a move that the model forbids, such as a repair that nobody logged
_LEAST_LOG_RATIO = -60.0  # so that no reading rules a state out


@dataclass(frozen=True, eq=False)
class Smoothed:
    filter: ExactFilter
    weights: Floats  # [row, state]
    moves: dict[int, Floats]  # control -> [from, to] expected counts, if they were asked for
    evidence: Floats  # [row] log p(its readings and labels | those before it)

    def rows(self, variables: tuple[int, ...]) -> Ints:
        """[state]: its row in a table over `variables`."""
        return self.filter.grid.rows(variables)

    def values(self, variable: int) -> Ints:
        """[row]: the variable's likeliest value."""
        likeliest: Ints = self.filter.marginals(Weighted(self.weights))[:, self.filter.value_slices[variable]].argmax(1)
        return likeliest


def smooth(model: Model, series: Series, windows: Windows, *, count_moves: bool = False) -> Smoothed:
    """Each window begins knowing nothing. A label fixes its variable's value in its row."""
    belief_filter = _joint_filter(model)
    operators, width = belief_filter.operators, belief_filter.width
    controls = series.controls if model.controls else np.full(len(series), UNKNOWN)
    matrices = {each: _matrix(operators, each) for each in {UNKNOWN, *np.unique(controls).tolist()}}
    moves = {each: np.zeros((width, width)) for each in matrices if count_moves}
    done = Smoothed(belief_filter, np.empty((len(series), width)), moves, np.empty(len(series)))
    for grid in windows.grids(width):
        present = grid >= 0
        rows = slice(grid[present].min(), grid.max() + 1)
        cells = np.arange(grid.size).reshape(grid.shape).T[present.T]  # of each row, in order
        track, scales = _likelihoods(belief_filter, series[rows])
        track = track.take(np.where(present, grid - rows.start, -1), axis=0)
        moved_by = np.where(present, controls[grid], UNKNOWN)
        predicted, chances = _forward(belief_filter, track, moved_by)
        lasting = np.logical_or.accumulate(present[::-1])[::-1]  # what follows a window's last row is only padding
        _backward(track, predicted, moved_by, lasting, matrices, done.moves)
        done.weights[rows] = track.reshape(-1, width).take(cells, axis=0)
        done.evidence[rows] = np.log(chances.take(cells)) + scales
    return done


def _joint_filter(model: Model) -> ExactFilter:
    return ExactFilter(model, _leaky_operators(model.variables, model.controls))


@lru_cache(1)  # EM often moves only the sensors, and a large model's matrices are slow to build and to hold twice
def _leaky_operators(variables: tuple[Variable, ...], controls: tuple[Control, ...]) -> Operators:
    def leaky(table: Floats) -> Floats:
        return (1 - _LEAK) * table + _LEAK / len(table.T)

    model = Model(
        "leaky",
        tuple(replace(each, table=leaky(each.table)) for each in variables),
        (),
        controls=tuple(replace(c, tables={at: leaky(each) for at, each in c.tables.items()}) for c in controls),
    )
    return assemble(model, plan_dense(model))


def _matrix(operators: Operators, control: int) -> Floats:
    """[from, to]. Each route of a dense plan is one matrix."""
    branches = (
        operators.unknown
        if control == UNKNOWN
        else [Branch(1.0, operators.routes[min(control, len(operators.routes) - 1)])]
    )
    stages = [(each.weight, operators.stages[each.route[0]]) for each in branches]
    parts = [(weight, stage.matrix) for weight, stage in stages if isinstance(stage, Dense)]
    return parts[0][1] if len(parts) == 1 else np.asarray(sum(weight * matrix for weight, matrix in parts))


def _likelihoods(belief_filter: ExactFilter, series: Series) -> tuple[Floats, Floats]:
    """[row, state] likelihoods, then a row of ones for a step with none; and the logarithms of their scales."""
    likelihoods, scales = np.ones((len(series) + 1, belief_filter.width)), np.empty(len(series))
    at_once = max(_CACHED_CELLS // belief_filter.width, 256)
    for start in range(0, len(series), at_once):
        rows = slice(start, min(start + at_once, len(series)))
        likelihoods[rows], scales[rows] = _scaled_likelihoods(belief_filter, series[rows])
    return likelihoods, scales


def _scaled_likelihoods(belief_filter: ExactFilter, series: Series) -> tuple[Floats, Floats]:
    """Of all that a row holds, scaled to a largest of 1."""
    model, grid = belief_filter.model, belief_filter.grid
    logs = np.zeros((belief_filter.width, len(series)))  # states first, as numpy is slow along a short last axis
    for sensor, codes in zip(model.sensors, series.codes, strict=True):
        read = ~np.isnan(codes)
        rows = slice(None) if read.all() else np.flatnonzero(read)
        logs[:, rows] += sensor.response.log_likelihood(codes[rows]).T[grid.rows(sensor.watches)]
    logs -= (scales := logs.max(axis=0))
    likelihoods = np.exp(np.maximum(logs, _LEAST_LOG_RATIO, out=logs), out=logs)
    for index, labels in enumerate(series.labels):
        rows, values = np.flatnonzero(labels >= 0), grid.digit(index) // model.variables[index].regimes
        likelihoods[:, rows] *= values[:, None] == labels[rows]
    return likelihoods.T, scales


def _forward(belief_filter: ExactFilter, track: Floats, controls: Ints) -> tuple[Floats, Floats]:
    """Turns [step, window, state] likelihoods into filtered beliefs. Gives those predicted, and the evidence."""
    predicted, chances = np.empty_like(track), np.empty(controls.shape)
    predicted[0] = 1 / belief_filter.width
    for step in range(len(track)):
        if step:
            predicted[step] = belief_filter.predict(Weighted(track[step - 1]), controls[step]).weights
        _, chances[step] = condition(predicted[step], track[step])
    return predicted, chances


def _backward(
    track: Floats,
    predicted: Floats,
    controls: Ints,
    counted: Bools,
    matrices: dict[int, Floats],
    moves: dict[int, Floats],
) -> None:
    """Turns filtered beliefs into smoothed ones, and adds the moves into each `counted` step to `moves`."""
    filtered, width = track[:-1].copy(), track.shape[2]
    for step in range(len(track) - 1, 0, -1):
        hindsight = np.divide(track[step], predicted[step], out=predicted[step])
        for control in np.unique(controls[step]).tolist() if len(matrices) > 1 else matrices:
            under = controls[step] == control if len(matrices) > 1 else slice(None)
            track[step - 1, under] *= hindsight[under].dot(matrices[control].T)
    for control, counts in moves.items():
        steps = np.flatnonzero(counted[1:] & (controls[1:] == control))
        before, hindsight = (each.reshape(-1, width).take(steps, axis=0) for each in (filtered, predicted[1:]))
        counts += matrices[control] * (before.T @ hindsight)
