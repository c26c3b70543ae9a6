"""Each sensor on its own: what it sees, and how far its evidence holds on time that its table has not seen."""

import math
from dataclasses import dataclass, replace

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched_models.fitting.counting import balance, normalised, shrunk
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.fitting.labelled.bins import Bins, make_bins
from edgesched_models.fitting.labelled.spells import Spells, means
from edgesched_models.fitting.labelled.tables import PRIOR_ROWS, pooled, tempered, with_strays, without

FOLDS = 8
_BINS, _FEW_BINS = 32, 4  # the latter for a sensor that says nothing
_WIDTHS = np.array([0.01, 0.1, 0.25, 0.6])  # of the blur, in units of the sensor's wander
_TEMPERS = (0.1, 0.3, 0.6, 1.0)
_VOTES_A_SPELL = 3  # independent readings, when widths are weighed by their held-out scores
_READS_A_SPELL = 10  # over which a lasting error piles up
_MOST_WATCHED_ROWS = 128
_FEWEST_ROWS = 5  # of a state, for its held-out readings to be scored
_TRUSTED = 0.9
_LEAST_GAIN = 0.001  # nats


@dataclass(frozen=True, eq=False)
class Channel:
    name: str
    bins: Bins
    width: float  # of the error that another day adds to its readings
    lasting: float  # from 0, if its errors are fresh in each reading, to 1, if reading it again tells nothing new
    gains: dict[int, float]  # watched variable -> the nats that one held-out reading tells of it, given the others
    tempers: dict[int, float]  # watched variable -> the weight of its evidence

    @property
    def watches(self) -> tuple[int, ...]:
        return tuple(self.tempers)

    @property
    def temper(self) -> float:
        return max(self.tempers.values())


def folds_of(data: Dataset) -> Ints:
    """[labelled row]: which unbroken part of the time it lies in."""
    return np.arange(len(data.labelled)) * FOLDS // len(data.labelled)


def fit_channels(data: Dataset, spells: Spells) -> list[Channel]:
    """A sensor with lasting errors is tempered by how far it falls short of the best sensor.

    It may tell the states apart in these logs only because it drifted, and a policy would spend its budget there.
    """
    joint = np.unique(data.rows_in(tuple(range(len(data.sizes)))), return_inverse=True)[1]
    channels = [_measure(name, data, spells, joint) for name in data.sensors]
    best = [max(channel.gains.get(variable, 0) for channel in channels) for variable in range(len(data.sizes))]

    def temper(channel: Channel) -> Channel:
        tempers = {
            at: round(((gain + _LEAST_GAIN) / (best[at] + _LEAST_GAIN)) ** (channel.lasting / 2), 2)
            for at, gain in channel.gains.items()
            if gain > _LEAST_GAIN
        }
        if max(tempers.values(), default=0) >= _TRUSTED:  # one that drifts would soon pass a guard
            return replace(channel, bins=channel.bins.guarded(joint == np.bincount(joint).argmax()), tempers=tempers)
        if tempers:
            return replace(channel, tempers=tempers)
        bins = make_bins(data.sensors[channel.name], data.labelled, joint, _FEW_BINS)
        return replace(channel, bins=bins, tempers={0: 0.0})

    return list(map(temper, channels))


def _measure(name: str, data: Dataset, spells: Spells, joint: Ints) -> Channel:
    bins = make_bins(data.sensors[name], data.labelled, joint, _BINS)
    widths = np.zeros(1) if bins.edges is None else _WIDTHS * _wander(bins, spells.blocks, joint)
    watches = _candidates(data, bins)
    scores = np.array([_held_out_gains(data, bins, watches, width) for width in widths])  # [width, variable]
    merits = scores.sum(axis=1) * _VOTES_A_SPELL * len(spells.firsts)
    width = float(normalised(np.exp(merits - merits.max())) @ widths)  # an average is steadier than a choice
    gains = dict(zip(watches, np.maximum(scores.max(axis=0), 0).tolist(), strict=True))
    return Channel(name, bins.no_finer_than(width), width, _lasting(bins, spells, joint), gains, {})


def _candidates(data: Dataset, bins: Bins) -> tuple[int, ...]:
    """All variables or, if their table would be too large, those that the sensor says most about."""
    variables = list(range(len(data.sizes)))
    if math.prod(data.sizes) > _MOST_WATCHED_ROWS:
        variables.sort(key=lambda at: -_held_out_gains(data, bins, (at,), 0)[0])
        rows = np.cumprod([data.sizes[at] for at in variables])
        variables = variables[: rows.searchsorted(_MOST_WATCHED_ROWS, side="right")]
    return tuple(sorted(variables))


def _held_out_gains(data: Dataset, bins: Bins, watches: tuple[int, ...], width: float) -> Floats:
    """[watched variable]: what one reading tells of it, in nats, by tables that were counted without its fold."""
    sizes = [data.sizes[at] for at in watches]
    groups = folds_of(data) * math.prod(sizes) + data.rows_in(watches)
    cells = bins.count(groups, FOLDS * math.prod(sizes)).reshape(FOLDS, *sizes, -1)
    sharp, blurred = cells @ bins.spread(0), cells @ bins.spread(width)
    all_rows = sharp.sum(axis=(0, -1))[..., None]
    weights = balance(all_rows) / np.maximum(all_rows, 1) / max(balance(all_rows).sum(), 1e-9)
    gains = np.zeros((len(watches), len(_TEMPERS)))
    for held_out, counts in zip(sharp, np.maximum(blurred.sum(axis=0) - blurred, 0), strict=True):
        rows, pool = counts.sum(axis=-1, keepdims=True), pooled(counts)
        table, scored = with_strays(shrunk(counts, pool, PRIOR_ROWS), pool), held_out * weights * (rows >= _FEWEST_ROWS)
        for axis in range(len(watches)):
            blind = without(table, axis, rows)
            for place, temper in enumerate(_TEMPERS):
                each = tempered(table, blind, temper)
                gains[axis, place] += (scored * np.log(each / without(each, axis, rows))).sum()
    best: Floats = gains.max(axis=1)
    return best


def _wander(bins: Bins, blocks: Spells, joint: Ints) -> float:
    """How far a block's mean reading usually lies from its state's."""
    numbers = np.append(bins.centres, np.nan)[bins.cells]
    errors = np.abs(means(numbers - means(numbers, joint)[joint], blocks.of_rows))
    errors = errors[~np.isnan(errors)]
    return float(min(np.sqrt(np.mean(errors**2)), 1.48 * np.median(errors))) if len(errors) else 0.0


def _lasting(bins: Bins, spells: Spells, joint: Ints) -> float:
    """From the correlation between one reading's error and the next one's, less what chance would give."""
    (rows,) = np.nonzero(bins.cells >= 0)
    paired = np.diff(spells.of_rows[rows]) == 0
    errors = [(each - means(each, joint)[joint])[rows] for each in bins.places()]
    shared = sum(float((each[1:] * each[:-1])[paired].sum()) for each in errors)
    total = sum(float((each[1:][paired] ** 2).sum()) for each in errors)
    correlation = max(shared / (total or 1) - 3 / max(paired.sum(), 1) ** 0.5, 0)
    return float(_READS_A_SPELL * correlation / (1 + (_READS_A_SPELL - 1) * correlation))
