"""Counting a model's tables from rows whose states, regimes included, are all known."""

import math

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.model import Control, Model, Variable
from edgesched.model.sensors import Binned, Categorical, Sensor
from edgesched_models.fitting.channels import Channel
from edgesched_models.fitting.counting import leaning, likelihoods, normalised, shrunk, totals
from edgesched_models.fitting.dataset import FOLDS, Dataset

_PRIOR_ROWS = 5.0  # what a coarser table counts for, against the rows of a finer one
_MOST_PARENT_ENTRIES = 1 << 14
_PARENT_EVIDENCE = 5.0  # nats, on held-out time


def _rows(states: Ints, sizes: list[int], over: tuple[int, ...]) -> Ints:
    return np.asarray(np.ravel_multi_index(tuple(states[:, over].T), [sizes[each] for each in over]))


def _moves(data: Dataset, states: Ints, sizes: list[int], parents: tuple[int, ...]) -> Floats:
    """[fold, control, parents' row, next state] for the last of `parents`. The last control is the unknown one."""
    own, (linked,) = parents[-1], np.nonzero(data.gaps)
    controls = len(data.control_names) + 1
    shape = (FOLDS, controls, math.prod(sizes[each] for each in parents), sizes[own])
    before, control = _rows(states[linked - 1], sizes, parents), data.controls[data.labelled[linked]] % controls
    moved = totals((data.folds[linked], control, before, states[linked, own]), shape)
    unknown = np.full_like(control, controls - 1)  # across a short gap, the state is taken to have stayed
    stayed = totals((data.folds[linked], unknown, before, states[linked - 1, own]), shape, data.gaps[linked] - 1)
    return moved + stayed


def _transition(counts: Floats) -> Floats:
    """From [parents' row, next state] counts. Rows with few lean on the variable's moves under any other parents."""
    size = counts.shape[1]
    own = counts.reshape(-1, size, size).sum(axis=0)
    table = shrunk(own, normalised(own.sum(axis=0) ** 0.25 + 1e-3), 0.5)
    return table if len(counts) == size else shrunk(counts, np.tile(table, (len(counts) // size, 1)), _PRIOR_ROWS)


def _controlled(counts: Floats, table: Floats, values: int) -> Floats:
    """A control's table, from its [parents' row, next state] counts and the `table` of all moves.

    What it does to each value is judged from all of that value's rows, as a rare control is seen in few of them.
    """
    regimes = table.shape[1] // values
    if len(table) == values:
        return leaning(counts, table)
    shape = (-1, values, regimes, values, regimes)
    moves, seen = table.reshape(shape), counts.reshape(shape)
    to_value = moves.sum(axis=4)
    visits = seen.sum(axis=(3, 4))[..., None] + 1e-9
    expected = normalised((visits * to_value).sum(axis=(0, 2)))  # [value, next value], had it done nothing
    found = leaning(seen.sum(axis=(0, 2, 4)), expected)
    unchanged = (found / expected).min(axis=1)[:, None, None]  # the share of moves that it leaves alone
    shifted = np.maximum(found[:, None] - unchanged * expected[:, None], 0) + unchanged * to_value
    return shrunk(counts, (moves * (shifted / to_value)[..., None]).reshape(table.shape), _PRIOR_ROWS)


def choose_parents(data: Dataset, variable: int) -> tuple[int, ...]:
    """The other variables that help to predict this one on held-out time, and then itself."""
    sizes, states = [len(values) for values in data.states.values()], data.labels[data.labelled]

    def fit(parents: tuple[int, ...]) -> float:
        counts = _moves(data, states, sizes, parents).sum(axis=1)
        return sum(float((fold * np.log(_transition(counts.sum(axis=0) - fold))).sum()) for fold in counts)

    parents: tuple[int, ...] = (variable,)
    for other in range(len(sizes)):
        wider = (other, *parents)
        small = math.prod(sizes[each] for each in wider) * sizes[variable] <= _MOST_PARENT_ENTRIES
        if other != variable and small and fit(wider) > fit(parents) + _PARENT_EVIDENCE:
            parents = wider
    return parents


class Counts:
    """All that a model is made from, kept apart for each fold."""

    def __init__(
        self, data: Dataset, channels: list[Channel], parents: list[tuple[int, ...]], states: Ints, regimes: list[int]
    ) -> None:
        """`states` is [labelled row, variable]."""
        self._data, self._channels, self._parents, self._regimes = data, channels, parents, regimes
        self._sizes = sizes = [len(values) * count for values, count in zip(data.states.values(), regimes, strict=True)]
        self._visits = [totals((data.folds, each), (FOLDS, size)) for each, size in zip(states.T, sizes, strict=True)]
        self._moves = [_moves(data, states, sizes, each) for each in parents]
        rows = {watches: _rows(states, sizes, watches) for watches in {channel.watches for channel in channels}}
        self._readings = [
            totals(
                (data.folds, rows[channel.watches], channel.bins[data.labelled]),
                (FOLDS, math.prod(sizes[each] for each in channel.watches), channel.size),
            )
            for channel in channels
        ]

    def model(self, tempers: tuple[float, ...], floor: float, held_out: int | None = None) -> Model:
        """`floor` is the chance, in each step, of a jump that the logs give no reason to expect."""
        folds = np.arange(FOLDS) != held_out
        variables, by_control = [], []
        for index, (name, values) in enumerate(self._data.states.items()):
            moves, visits = self._moves[index][folds].sum(axis=0), self._visits[index][folds].sum(axis=0)
            table, anywhere = _transition(moves.sum(axis=0)), normalised(np.minimum(visits, 1) + 1e-3)
            controlled = [_controlled(each, table, len(values)) for each in moves[:-1]]
            tables = (1 - floor) * np.array([table, *controlled]) + floor * anywhere
            initial = shrunk(visits, anywhere, 1)
            variables.append(Variable(name, values, initial, self._parents[index], tables[0], self._regimes[index]))
            by_control.append(tables[1:])
        names, uses = self._data.control_names, self._data.control_uses
        chances = uses / max(uses.sum(), 1)
        return Model(
            name="fitted",
            variables=tuple(variables),
            sensors=tuple(self._sensor(index, folds, temper) for index, temper in enumerate(tempers)),
            controls=tuple(
                Control(name, float(chances[at]), {index: tables[at] for index, tables in enumerate(by_control)})
                for at, name in enumerate(names)
            ),
            step_seconds=self._data.step_seconds,
            control_column=self._data.control_column,
        )

    def _sensor(self, index: int, folds: Ints, temper: float) -> Sensor:
        """A regime with few readings leans on those of its value."""
        channel, counts = self._channels[index], self._readings[index][folds].sum(axis=0)
        shape = [size for at in channel.watches for size in (self._sizes[at] // self._regimes[at], self._regimes[at])]
        by_value = counts.reshape(*shape, -1).sum(axis=tuple(range(1, len(shape), 2)), keepdims=True)
        prior = likelihoods(by_value.reshape(-1, channel.size), 1.0).reshape(by_value.shape)
        prior = np.broadcast_to(prior, (*shape, channel.size)).reshape(counts.shape)
        table = likelihoods(counts, temper, prior if by_value.size < counts.size else None)
        response = Categorical(channel.readings, table) if channel.edges is None else Binned(channel.edges, table)
        return Sensor(channel.name, channel.watches, response)
