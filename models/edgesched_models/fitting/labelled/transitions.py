"""A variable's transition tables. A few spells show few of the possible moves, so the counts lean on plain ones."""

import numpy as np

from edgesched.arrays import Floats
from edgesched.model import Variable
from edgesched_models.fitting.counting import normalised, shrunk
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.fitting.labelled.moves import controlled, count_moves
from edgesched_models.fitting.labelled.regimes import Regimes, shares_of

_PRIOR_SPELLS = 0.25  # what the plain moves count for, in each row
_SURPRISES, _MOST_SURPRISES = 0.3, 10  # jumps that the logs give no reason to expect: for each spell, and in all
_STAYS_ALIKE = 0.8  # the chance that the readings do not change when a disguised spell ends
_PRIOR_STARTS = 2  # recordings that are imagined to start at any time


def estimate_variable(
    data: Dataset, index: int, regimes: list[Regimes], parents: tuple[int, ...], counted: Floats
) -> tuple[Variable, list[Floats]]:
    """The variable, and its table under each control. `counted` is each labelled row's weight."""
    own, (name, values) = regimes[index], list(data.states.items())[index]
    size, shares = len(own.value), shares_of(own, counted)
    moves = count_moves(
        data, [regimes[at].of_rows for at in parents], [len(regimes[at].value) for at in parents], counted
    )
    counts = moves.reshape(-1, size, size).sum(axis=0)
    spells = 1 + counts[own.value[:, None] != own.value].sum()
    strength = _PRIOR_SPELLS * max(counts.sum(), 1) / spells
    table = _with_disguises(shrunk(counts, _plain_moves(own, counts, shares), strength), own)
    if len(parents) > 1:
        table = shrunk(moves.sum(axis=0), np.tile(table, (moves.shape[1] // size, 1)), strength)

    anywhere = normalised(shares * (np.bincount(own.value[own.of_rows], counted, len(values)) + 1)[own.value])
    floor = min(_SURPRISES * spells, _MOST_SURPRISES) / (counts.sum() + 100)
    table = (1 - floor) * table + floor * normalised(anywhere * ~own.is_disguise)
    initial = shrunk(_starts(data, own, shares, counted), anywhere, _PRIOR_STARTS)
    by_control = [controlled(each, table, len(values)) for each in moves[:-1]]
    return Variable(name, values, initial, parents, table, own.count), by_control


def _plain_moves(own: Regimes, counts: Floats, shares: Floats) -> Floats:
    """[state, state], if value, kind and phase each moved at its mean rate whatever the others were.

    A disguise moves on at least as fast as what it looks like. Otherwise it would win in the end, on no evidence.
    """
    value, kind, phase = (each[:, None] == each for each in (own.value, own.kind, own.phase))
    members = np.eye(len(own.disguised))[own.value]
    by_value = normalised(members.T @ counts @ members + 0.5 / len(own.disguised))
    leaves = 1 - by_value.diagonal()
    onward = np.minimum(own.phases * np.maximum(leaves[own.value], leaves[own.looks_like]), 0.999)[:, None]
    of_value, of_kind = (each @ (counts * value * ~kind).sum(1) / (each @ counts.sum(1) + 1) for each in (value, kind))
    switches = np.maximum(of_value, of_kind * own.is_disguise)[:, None]

    entries = shares * ~own.is_disguise
    entries = entries / (value & phase).dot(entries)  # each kind's share of its value and phase
    within = value * ((1 - switches) * kind * own.used + switches * entries)
    staying = within * (phase * (1 - onward) + (own.phase[:, None] + 1 == own.phase) * onward)
    leaving = (by_value / leaves[:, None])[np.ix_(own.value, own.value)] * ~value * entries * (own.phase == 0)
    return normalised(staying + (own.phase + 1 == own.phases)[:, None] * onward * leaving)


def _with_disguises(table: Floats, own: Regimes) -> Floats:
    """Some changes of value leave the readings as they were."""
    value = own.value[:, None] == own.value
    alike = ~value & (own.kind[:, None] == own.kind) & (own.phase == 0) & own.used
    chances = np.where(own.is_disguise[:, None], _STAYS_ALIKE, own.disguised[own.value, own.value[:, None]])
    chances = chances * (alike.dot(value) > 0)
    moved: Floats = table * (1 - chances) + table.dot(value) * chances * alike
    return moved


def _starts(data: Dataset, own: Regimes, shares: Floats, counted: Floats) -> Floats:
    """[state]: the recordings that begin in its value and phase, such as machines that start new."""
    starts = np.bincount(own.of_rows[data.recording_starts], counted[data.recording_starts], len(shares))
    alike = (own.value[:, None] == own.value) & (own.phase[:, None] == own.phase)
    spread: Floats = starts @ normalised(alike * shares)
    return spread
