"""A sensor's table: counted for each kind, blurred, filled in where the logs have no rows, and tempered."""

import math

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.counting import shrunk
from edgesched_models.fitting.labelled.channels import Channel
from edgesched_models.fitting.labelled.regimes import Regimes
from edgesched_models.fitting.labelled.tables import PRIOR_ROWS, pooled, tempered, with_strays, without


def estimate_sensor(channel: Channel, regimes: list[Regimes], counted: Floats) -> Sensor:
    """`counted` is each labelled row's weight. A kind with few readings leans on those of its value."""
    watched, bins = [regimes[at] for at in channel.watches], channel.bins
    kinds = [len(each.kinds.values) for each in watched]
    groups = np.ravel_multi_index([each.kinds.of_rows for each in watched], kinds)
    by_kind = by_value = bins.count(np.asarray(groups), math.prod(kinds), counted).reshape(*kinds, -1)
    for axis, each in enumerate(watched):
        by_value = np.add.reduceat(by_value, np.flatnonzero(np.diff(each.kinds.values, prepend=-1)), axis=axis)

    blur, rows = bins.spread(channel.width), by_value.sum(axis=-1, keepdims=True)
    pool, owners = pooled(by_value @ blur), np.ix_(*(each.kinds.values for each in watched))
    coarse = shrunk(_with_unseen(channel, by_value), pool, PRIOR_ROWS)
    table, coarse = with_strays(shrunk(by_kind @ blur, coarse[owners], PRIOR_ROWS), pool), with_strays(coarse, pool)
    for axis, temper in enumerate(channel.tempers.values()):
        blind = np.broadcast_to(without(coarse, axis, rows), coarse.shape)
        table, coarse = tempered(table, blind[owners], temper), tempered(coarse, blind, temper)
    table = table[np.ix_(*(each.kind for each in watched))]
    return Sensor(channel.name, channel.watches, bins.response(table.reshape(-1, bins.size)))


def _with_unseen(channel: Channel, cells: Floats) -> Floats:
    """[..., bin] counts, from [..., cell] ones. A combination that the logs lack borrows a neighbour's readings.

    A neighbour differs in one variable. Its readings are shifted by what that difference does elsewhere, and the
    neighbour is the one that needs the least and surest shift.
    """
    bins, rows = channel.bins, cells.sum(axis=-1)
    counts = cells @ bins.spread(channel.width)
    medians = np.where(rows > 0, bins.centres[(cells.cumsum(axis=-1) >= rows[..., None] / 2).argmax(axis=-1)], np.nan)
    for unseen in np.argwhere(rows == 0).tolist() if bins.edges is not None else ():
        options = []
        for axis, own in enumerate(unseen):
            for other in range(rows.shape[axis]):
                neighbour = (*unseen[:axis], other, *unseen[axis + 1 :])
                effects: Ints = np.ravel(medians.take(own, axis) - medians.take(other, axis))
                if rows[neighbour] and len(effects := effects[~np.isnan(effects)]):
                    options.append((abs(effects.mean()) + effects.std(), neighbour, float(effects.mean())))
        if options:
            _, neighbour, shift = min(options)
            counts[tuple(unseen)] = cells[neighbour] @ bins.spread(channel.width, shift)
    return counts
