"""Each sensor on its own: its bins, the states it watches, and how far its evidence holds on unseen time."""

import math
from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats, Ints, Value
from edgesched_models.fitting.counting import balance, likelihoods, normalised, totals
from edgesched_models.fitting.dataset import FOLDS, Dataset
from edgesched_models.recordings.recording import Column

_TEMPERS = (1.0, 0.8, 0.6, 0.4, 0.2)
_BINNINGS = ((0, 8), (0, 4), (1, 8), (1, 1), (2, 16))  # (cuts between labels, for each label; quantile bins)
_FINE_QUANTILES, _FINE_STEPS = 192, 64
_MOST_SAMPLED = 200_000
_MOST_WATCHED_ROWS = 256
_WORTHWHILE = 0.002  # the least share of the doubt that a sensor, or a change to it, must remove


@dataclass(frozen=True, eq=False)
class Channel:
    name: str
    edges: tuple[float, ...] | None  # None for a list of readings
    readings: tuple[Value, ...]
    bins: Ints  # [row] the bin or reading; -1 where there is none
    watches: tuple[int, ...]
    temper: float
    information: float  # the share of the doubt about the state that one reading removes, on held-out time

    @property
    def size(self) -> int:
        return len(self.readings) if self.edges is None else len(self.edges) + 1


class _Trial:
    """Scores ways to treat one sensor, from its [fold, label, fine bin] counts."""

    def __init__(self, counts: Floats, labels: Ints, ordered: bool) -> None:
        self._counts, self._labels, self._ordered = counts, labels, ordered
        totals = counts.sum(axis=(0, 2))
        self._prior = normalised(balance(totals) + 1e-12)
        self._row_weights = (self._prior / np.maximum(totals, 1))[:, None]
        self._doubt = max(-float(self._prior @ np.log(self._prior)), 1e-6)

    def starts(self, watches: tuple[int, ...], binning: tuple[int, int], held_out: int | None = None) -> Ints:
        """The first fine bin of each bin."""
        if not self._ordered:
            return np.arange(self._counts.shape[2])
        counts = self._training(held_out)
        shares = self._grouped(counts * self._row_weights, watches)[0]
        return _cut(shares, binning[0] * min(len(shares), 12), binning[1])

    def score(self, watches: tuple[int, ...], binning: tuple[int, int]) -> tuple[float, float]:
        """The share of the doubt that one reading removes, at the best tempering; and that tempering."""
        gains = np.zeros(len(_TEMPERS))
        for fold, held_out in enumerate(self._counts):
            starts = self.starts(watches, binning, fold)
            counts, groups = self._grouped(np.add.reduceat(self._training(fold), starts, axis=1), watches)
            weights = np.add.reduceat(held_out, starts, axis=1) * self._row_weights
            for index, temper in enumerate(_TEMPERS):
                table = likelihoods(counts, temper)[groups]
                gains[index] += (weights * np.log(table / (self._prior @ table))).sum()
        return float(gains.max()) / self._doubt, _TEMPERS[gains.argmax()]

    def _training(self, held_out: int | None) -> Floats:
        counts: Floats = self._counts.sum(axis=0) - (0 if held_out is None else self._counts[held_out])
        return counts

    def _grouped(self, counts: Floats, watches: tuple[int, ...]) -> tuple[Floats, Ints]:
        """Summed over labels that agree in the watched variables; and each label's group."""
        keys = np.ravel_multi_index(tuple(self._labels[:, watches].T), self._labels[:, watches].max(axis=0) + 1)
        groups = np.unique(keys, return_inverse=True)[1]
        return np.eye(groups.max() + 1)[groups].T @ counts, groups


def fit_channels(data: Dataset) -> list[Channel]:
    sizes = [len(values) for values in data.states.values()]
    seen, joint = np.unique(np.ravel_multi_index(tuple(data.labels[data.labelled].T), sizes), return_inverse=True)
    labels = np.stack(np.unravel_index(seen, sizes), axis=1)
    return [_fit(name, column, data, labels, joint) for name, column in data.sensors.items()]


def _fit(name: str, column: Column, data: Dataset, labels: Ints, joint: Ints) -> Channel:
    """`labels` is [label, variable], the combinations seen; `joint` gives each labelled row's."""
    listed = bool(column.words) or bool(np.isin(column.numbers[column.filled], (0, 1)).all())
    readings = column.distinct() if listed else ()
    fine_edges = np.empty(0) if listed else _fine_edges(column.numbers, data.labelled, joint)
    fine = column.places_in(readings) if listed else fine_edges.searchsorted(column.numbers, side="right")
    fine[~column.filled] = -1
    shape = (FOLDS, len(labels), len(readings) or len(fine_edges) + 1)
    trial = _Trial(totals((data.folds, joint, fine[data.labelled]), shape), labels, ordered=not listed)
    watches = _watches(trial, [len(values) for values in data.states.values()])
    scores = [trial.score(watches, binning) for binning in _BINNINGS[: 1 if listed else None]]
    best = max(information for information, _ in scores)
    choice = next(at for at, (information, _) in enumerate(scores) if information >= best - _WORTHWHILE)
    information, temper = scores[choice] if best > _WORTHWHILE else (0.0, 0.0)
    starts = trial.starts(watches, _BINNINGS[choice] if temper else (0, 2))
    bins = np.append(starts.searchsorted(np.arange(shape[2]), side="right") - 1, -1).astype(np.int16)[fine]
    edges = None if listed else tuple(fine_edges[starts[1:] - 1].tolist())
    return Channel(name, edges, readings, bins, watches, temper, max(information, 0.0))


def _watches(trial: _Trial, sizes: list[int]) -> tuple[int, ...]:
    """Add the variable that helps most, while any does."""
    watches: tuple[int, ...] = ()
    reached = -math.inf
    while len(sizes) > 1:
        room = _MOST_WATCHED_ROWS / math.prod(sizes[each] for each in watches)
        options = [
            tuple(sorted((*watches, new))) for new, size in enumerate(sizes) if new not in watches and size <= room
        ]
        score, best = max(((trial.score(each, _BINNINGS[0])[0], each) for each in options), default=(reached, watches))
        if score <= reached + _WORTHWHILE:
            break
        reached, watches = score, best
    return watches or (0,)


def _fine_edges(numbers: Floats, labelled: Ints, joint: Ints) -> Floats:
    """Many places to cut, each between two readings that occurred: at quantiles of every label, and evenly spaced."""
    distinct = np.unique(numbers[~np.isnan(numbers)])
    places = np.arange(len(distinct) - 1)
    if len(distinct) > _FINE_QUANTILES + _FINE_STEPS:
        known = ~np.isnan(numbers[labelled])
        totals = np.bincount(joint)
        weights = np.cumsum((balance(totals) / totals)[joint[known]])
        count = _MOST_SAMPLED if known.any() else 0
        draws = weights.searchsorted(np.linspace(0, weights.max(initial=0), count, endpoint=False))
        sample = np.append(numbers[labelled][known][draws], distinct[[0, -1]])
        quantiles = np.quantile(sample, np.linspace(0.001, 0.999, _FINE_QUANTILES), method="lower")
        marks = np.append(quantiles, np.linspace(quantiles[0], quantiles[-1], _FINE_STEPS))
        places = np.unique(np.clip(distinct.searchsorted(marks, side="right") - 1, 0, len(distinct) - 2))
    return np.array([_between(distinct.item(place), distinct.item(place + 1)) for place in places])


def _between(low: float, high: float) -> float:
    """The number with the fewest digits near the middle."""
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 17))
    return next((each for each in rounded if abs(2 * each - low - high) <= (high - low) / 2), high)


def _cut(shares: Floats, splits: int, quantiles: int) -> Ints:
    """The first fine bin of each bin: quantiles of [label, fine bin] shares, and the cuts that best part the labels."""
    running = np.pad(shares.cumsum(axis=1), ((0, 0), (1, 0)))
    mass, end = running.sum(axis=0), shares.shape[1]

    def purity(first: Ints, last: Ints) -> Floats:
        part = np.maximum(running[:, last] - running[:, first], 1e-300)
        total: Floats = (part * np.log(part / part.sum(axis=0))).sum(axis=0)
        return total

    cuts, places = np.array([0, end]), np.arange(1, end)
    for _ in range(splits):
        above = cuts.searchsorted(places, side="right")
        low, high = cuts[above - 1], cuts[above]
        gains = purity(low, places) + purity(places, high) - purity(low, high)
        if gains.max() < 1e-3 * mass[-1]:
            break
        equal = places[gains >= gains.max() - 1e-12]
        cuts = np.union1d(cuts, equal[len(equal) // 2])
    marks = mass[-1] * np.arange(1, quantiles) / quantiles
    nearest = 1 + np.abs(mass[1:-1, None] - marks).argmin(axis=0)
    starts = np.union1d(cuts[:-1], nearest)
    return starts if len(starts) > 1 else np.array([0, max(1, end // 2)])
