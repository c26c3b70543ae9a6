"""Hidden regimes: splitting each of a variable's values into kinds, or into phases of its spells."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from edgesched.arrays import Floats, Ints
from edgesched_models.fitting.channels import Channel
from edgesched_models.fitting.counting import likelihoods, normalised, totals
from edgesched_models.fitting.dataset import Dataset

_ROUNDS = 6
_LEARNING_BLOCKS = 100
_BLOCK_ROWS = 500
_BLOCKS_AT_ONCE = 400
_SMOOTHING_ROWS = 15
_MOST_SENSORS = 8


@dataclass(frozen=True)
class Split:
    """*Levels* are lasting differences in what the sensors read. *Phases* follow one another through a spell."""

    kind: Literal["levels", "phases"] = "phases"
    count: int = 1


def assign_regimes(data: Dataset, channels: list[Channel], variable: int, split: Split) -> Ints:
    """[labelled row]: the variable's state, which is value * split.count + regime."""
    values = data.labels[data.labelled, variable]
    watching = [each for each in channels if each.temper and variable in each.watches]
    watching = sorted(watching, key=lambda each: -each.information)[:_MOST_SENSORS]
    if split.kind == "phases" or not watching:
        starts = data.run_starts(variable)
        spell, first = starts.cumsum() - 1, np.flatnonzero(starts)
        lengths = np.diff(first, append=len(values))
        states: Ints = values * split.count + (np.arange(len(values)) - first[spell]) * split.count // lengths[spell]
        return states
    bins = [channel.bins[data.labelled] for channel in watching]
    states = _by_level(values, bins[0], split.count)
    blocks = np.minimum(np.arange(len(values) + -len(values) % _BLOCK_ROWS), len(values) - 1).reshape(-1, _BLOCK_ROWS)
    sample = blocks[:: -(-len(blocks) // _LEARNING_BLOCKS)]
    size = (values.max() + 1) * split.count
    for last_round in [False] * (_ROUNDS - 1) + [True]:
        changes = totals((states[sample[:, :-1]].ravel(), states[sample[:, 1:]].ravel()), (size, size))
        moves, rows = np.log(normalised(changes + 0.1 / size)), sample.ravel()
        tables = [
            np.log(likelihoods(totals((states[rows], each[rows]), (size, channel.size)), channel.temper / 2))
            for channel, each in zip(watching, bins, strict=True)
        ]
        for part in np.array_split(blocks, -(-len(blocks) // _BLOCKS_AT_ONCE)) if last_round else [sample]:
            states[part.T] = _likeliest_path(
                values[part.T], [each[part.T] for each in bins], tables, moves, split.count
            )
    return states


def _by_level(values: Ints, bins: Ints, count: int) -> Ints:
    """The first guess: within each value, equal shares by the best sensor's recent level."""
    level = pd.Series(np.where(bins < 0, np.nan, bins)).rolling(_SMOOTHING_ROWS, 1, center=True).mean().ffill().bfill()
    ranks = level.fillna(0).groupby(values).rank(pct=True).to_numpy()
    states: Ints = values * count + np.minimum(ranks * count, count - 1).astype(int)
    return states


def _likeliest_path(values: Ints, bins: list[Ints], tables: list[Floats], moves: Floats, count: int) -> Ints:
    """Viterbi on [step, block] arrays, with the values known. `tables` and `moves` hold logarithms."""
    kinds = len(moves) // count
    evidence = np.zeros((*values.shape, count))
    for each, table in zip(bins, tables, strict=True):
        by_value = np.pad(table, ((0, 0), (0, 1))).reshape(kinds, count, -1).swapaxes(1, 2)  # no reading is bin -1
        evidence += by_value[values, each]
    between = moves.reshape(kinds, count, kinds, count).transpose(
        0, 2, 3, 1
    )  # [value, next value, next regime, regime]
    best, came_from = evidence[0], np.zeros(evidence.shape, np.int8)
    for step in range(1, len(values)):
        options = between[values[step - 1], values[step]] + best[:, None]
        came_from[step] = options.argmax(axis=2)
        best = options.max(axis=2) + evidence[step]
    path, blocks = np.empty_like(values), np.arange(values.shape[1])
    path[-1] = best.argmax(axis=1)
    for step in range(len(values) - 1, 0, -1):
        path[step - 1] = came_from[step, blocks, path[step]]
    states: Ints = values * count + path
    return states
