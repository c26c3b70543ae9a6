"""Kinds: the lasting patterns of readings that one value covers, such as two faults or two loads."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from edgesched.arrays import Floats, Ints
from edgesched_models.fitting.counting import normalised, shrunk, totals
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.fitting.labelled.channels import FOLDS, Channel, folds_of
from edgesched_models.fitting.labelled.spells import Spells, means
from edgesched_models.fitting.labelled.tables import PRIOR_ROWS, pooled, with_strays

_LEAST_SHARE = 0.04  # of a value's rows; a rarer pattern would claim readings that it only happens to fit
_MOST_CLUSTERED = 1500  # blocks; others join the nearest kind
_MOST_SENSORS = 16
_READS_A_SENSOR = 4  # that a held-out block is judged by


@dataclass(frozen=True, eq=False)
class Kinds:
    of_rows: Ints  # [labelled row]
    values: Ints  # [kind] the value that it was seen under


def find_kinds(data: Dataset, channels: list[Channel], variable: int, spells: Spells, most: int) -> Kinds:
    """Up to `most` for each value, by Ward's clustering of the blocks' mean readings."""
    values, blocks = data.labels[data.labelled, variable], spells.blocks
    if most == 1:
        return Kinds(values, np.arange(data.sizes[variable]))
    joint = data.rows_in(tuple(range(len(data.sizes))))
    patterns = np.column_stack(
        [
            np.nan_to_num(means(places - means(places, joint)[joint], blocks.of_rows))
            for channel in _strongest(channels)
            for places in channel.bins.places()
        ]
    )
    kinds, owners = np.zeros(len(patterns), int), list[int]()
    for value in range(data.sizes[variable]):
        own = values[blocks.firsts] == value
        kinds[own] = len(owners) + (found := _clusters(patterns[own], blocks.lengths[own], most))
        owners += [value] * (found.max(initial=0) + 1)
    return Kinds(kinds[blocks.of_rows], np.array(owners))


def _strongest(channels: list[Channel]) -> list[Channel]:
    return sorted(channels, key=lambda each: (-sum(each.gains.values()), each.name))[:_MOST_SENSORS]


def _clusters(patterns: Floats, rows: Ints, most: int) -> Ints:
    if len(patterns) < 2:
        return np.zeros(len(patterns), int)
    sample = patterns[:: -(-len(patterns) // _MOST_CLUSTERED)]
    found = fcluster(linkage(sample, "ward"), most, "maxclust") - 1
    centres = np.column_stack([means(each, found) for each in sample.T])
    while True:
        nearest: Ints = ((centres**2).sum(axis=1) - 2 * patterns @ centres.T).argmin(axis=1)
        shares = normalised(np.bincount(nearest, rows, len(centres)))
        if shares.min() >= _LEAST_SHARE:
            return nearest
        centres = np.delete(centres, shares.argmin(), axis=0)


def confusion(data: Dataset, channels: list[Channel], kinds: Kinds, blocks: Spells) -> Floats:
    """[value, value]: the share of each value's held-out time that looks like a kind of each value."""
    count, folds, values = len(kinds.values), folds_of(data), kinds.values.max() + 1
    scores = np.tile(np.log(np.bincount(kinds.of_rows, minlength=count) + 1e-9), (len(blocks.firsts), 1))
    for channel in _strongest(channels):
        bins = channel.bins
        counts = bins.count(folds * count + kinds.of_rows, FOLDS * count) @ bins.spread(channel.width)
        counts = counts.reshape(FOLDS, count, -1)
        shares = normalised(totals((blocks.of_rows, bins.codes), (len(scores), bins.size)) + 1e-9)
        for fold, others in enumerate(np.maximum(counts.sum(axis=0) - counts, 0)):
            pool, held_out = pooled(others), folds[blocks.firsts] == fold
            table = with_strays(shrunk(others, pool, PRIOR_ROWS), pool)
            scores[held_out] += _READS_A_SENSOR * channel.temper * shares[held_out] @ np.log(table).T
    truth, guess = kinds.values[kinds.of_rows[blocks.firsts]], kinds.values[scores.argmax(axis=1)]
    return normalised(totals((truth, guess), (values, values), blocks.lengths) + 1e-9 * np.eye(values))
