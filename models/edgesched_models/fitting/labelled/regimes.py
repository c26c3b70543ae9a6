"""A variable's hidden regimes. Each is a kind of readings, in one phase of a spell.

A *disguise* is a regime whose kind was seen under another value: a fault that the sensors do not show, or a healthy
day that looks like a fault. No number of readings can rule it out, which is what keeps confidence honest.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgesched.arrays import Bools, Floats, Ints, Value
from edgesched_models.fitting.counting import normalised
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.fitting.labelled.channels import Channel
from edgesched_models.fitting.labelled.kinds import Kinds, confusion, find_kinds
from edgesched_models.fitting.labelled.spells import Spells

_MOST_KINDS, _MOST_PHASES, _MOST_REGIMES = 4, 4, 32  # of one value
_MOST_STATES = 128  # of all variables together
_IRREGULAR = 6  # spells
_LEAST_LASTING = 0.25
_LEAST_DISGUISED = 0.05


@dataclass(frozen=True, eq=False)
class Regimes:
    """Arrays are [state], unless they say otherwise."""

    kinds: Kinds
    value: Ints
    kind: Ints
    phase: Ints
    used: Bools  # all values have as many regimes, so some are spare
    disguised: Floats  # [value, value] the chance that a spell of the first looks like the second
    of_rows: Ints  # [labelled row] its state

    @property
    def count(self) -> int:
        return len(self.value) // len(self.disguised)

    @cached_property
    def phases(self) -> Ints:
        """The number of phases in a spell of the state's value."""
        of_values: Ints = self.phase.reshape(-1, self.count).max(axis=1) + 1
        return of_values[self.value]

    @cached_property
    def looks_like(self) -> Ints:
        return self.kinds.values[self.kind]

    @cached_property
    def is_disguise(self) -> Bools:
        disguise: Bools = self.looks_like != self.value
        return disguise


def find_regimes(data: Dataset, channels: list[Channel], spells: Spells) -> list[Regimes]:
    """Only the variable that changes least has kinds, as they are the setting in which the others change."""
    own_spells = [Spells(data.run_starts(variable)) for variable in range(len(data.sizes))]
    slowest = min(range(len(own_spells)), key=lambda at: (len(own_spells[at].firsts), list(data.states)[at]))
    room, alone = int(np.clip(_MOST_STATES // math.prod(data.sizes), 1, _MOST_REGIMES)), len(own_spells) == 1
    found = []
    for variable, size in enumerate(data.sizes):
        lasts = any(each.tempers.get(variable) and each.lasting >= _LEAST_LASTING for each in channels)
        most = min(_MOST_KINDS, -(-room // 2) if alone else room) if lasts and variable == slowest else 1
        kinds, disguised = find_kinds(data, channels, variable, spells, most), np.zeros((size, size))
        if lasts and alone:
            disguised = _disguised(data, channels, kinds, spells)
        found.append(_lay_out(data, kinds, disguised, own_spells[variable], room if alone else most, alone))
    return found


def _disguised(data: Dataset, channels: list[Channel], kinds: Kinds, spells: Spells) -> Floats:
    """The held-out confusion, and Laplace's chance that the next spell is unlike all that were seen."""
    size = kinds.values.max() + 1
    seen = np.bincount(kinds.values[kinds.of_rows[spells.firsts]], minlength=size)[:, None]
    chances: Floats = (seen * confusion(data, channels, kinds, spells.blocks) + 1 / (size - 1)) / (seen + 2)
    return chances * (1 - np.eye(size))


def _lay_out(data: Dataset, kinds: Kinds, disguised: Floats, spells: Spells, room: int, phased: bool) -> Regimes:
    rows, values = np.bincount(kinds.of_rows, minlength=len(kinds.values)) + 1e-9, kinds.values[kinds.of_rows]
    shares = rows / np.bincount(kinds.values, rows)[kinds.values]
    phases = _phase_counts(data, spells, values, len(disguised)) if phased else np.ones(len(disguised), int)
    listed = []
    for value, chances in enumerate(disguised[:, kinds.values]):
        own = np.flatnonzero(kinds.values == value).tolist()
        others = [kind for kind in np.argsort(-chances * shares).tolist() if chances[kind] >= _LEAST_DISGUISED]
        chosen = own + sorted(others[: min(_MOST_KINDS, room - len(own))])
        phases[value] = min(phases[value], room // len(chosen))
        listed.append([(value, kind, phase, 1) for kind in chosen for phase in range(phases[value])])
    count = max(map(len, listed))
    states = np.array([own + [(*own[0][:3], 0)] * (count - len(own)) for own in listed]).reshape(-1, 4)
    first_state = (states[:, :2] == np.column_stack([kinds.values, np.arange(len(rows))])[:, None]).all(2).argmax(1)
    of_rows = first_state[kinds.of_rows] + spells.parts(phases[values[spells.firsts]])
    return Regimes(kinds, states[:, 0], states[:, 1], states[:, 2], states[:, 3] > 0, disguised, of_rows)


def _phase_counts(data: Dataset, spells: Spells, values: Ints, size: int) -> Ints:
    """[value]: a chain of n phases makes the lengths of spells vary by 1/√n of their mean, so match that.

    A few spells that are alike prove little, so irregular ones are imagined beside them.
    """
    ended = np.append(data.gaps[spells.firsts[1:]] > 0, False)  # a recording's end cuts its last spell short
    counts = np.ones(size, int)
    for value in range(size):
        lengths = spells.lengths[ended & (values[spells.firsts] == value)]
        if len(lengths):
            regularity = (len(lengths) + _IRREGULAR) / (len(lengths) * lengths.var() / lengths.mean() ** 2 + _IRREGULAR)
            counts[value] = np.clip(regularity, 1, max(1, min(_MOST_PHASES, lengths.mean() / 2)))
    return counts


def shares_of(regimes: Regimes, counted: Floats) -> Floats:
    """[state]: its share of its value's time, by the `counted` [labelled row] weights."""
    kinds = regimes.kinds
    rows = np.bincount(kinds.of_rows, counted, len(kinds.values)) + 0.1
    of_kind = (rows / np.bincount(kinds.values, rows)[kinds.values])[regimes.kind]
    weights = of_kind * np.where(regimes.is_disguise, regimes.disguised[regimes.value, regimes.looks_like], 1)
    return normalised((weights * regimes.used).reshape(-1, regimes.count)).ravel()


def describe(regimes: Regimes, values: tuple[Value, ...]) -> list[str]:
    """[state]: a few words for the model file."""
    number = regimes.kind - regimes.kinds.values.searchsorted(regimes.looks_like) + 1
    return [
        (f"looks like {values[regimes.looks_like[at]]}, " * bool(regimes.is_disguise[at]) + f"kind {number[at]}")
        + f", phase {regimes.phase[at] + 1}" * bool(regimes.phases[at] > 1)
        if regimes.used[at]
        else "spare"
        for at in range(len(number))
    ]
