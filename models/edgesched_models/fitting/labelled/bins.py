"""Sorting a column's readings into bins, and blurring them as another day's readings would be."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edgesched.arrays import Bools, Floats, Ints, Value
from edgesched.model.responses import Binned, Categorical
from edgesched_models.fitting.counting import balance, normalised, totals
from edgesched_models.fitting.labelled.spells import means
from edgesched_models.recordings import Column

_CELLS = 128
_GUARD = 0.3  # of the range of the readings
_PAST_GUARD = 1e-3  # of the last bin's chance
_MOST_SAMPLED = 50_000
_EXTREME = 0.002  # the share of readings at each end that does not count toward the range


@dataclass(frozen=True, eq=False)
class Bins:
    """Readings are counted in fine *cells*, so that they can be blurred and shifted before they fall into bins."""

    edges: Floats | None  # None for a list of readings, each of which is a cell and a bin
    readings: tuple[Value, ...]
    centres: Floats  # [cell] its mean reading
    cells: Ints  # [labelled row]; -1 where there is no reading
    guards: tuple[float, ...] = ()  # further edges, beyond all readings

    @property
    def size(self) -> int:
        return len(self.readings) if self.edges is None else len(self.edges) + 1

    @cached_property
    def codes(self) -> Ints:
        """[labelled row]: its bin, or -1."""
        return np.append(self.spread(0).argmax(axis=1), -1).astype(np.int16)[self.cells]

    def count(self, groups: Ints, size: int, weights: Floats | None = None) -> Floats:
        """[group, cell]"""
        return totals((groups, self.cells), (size, len(self.centres)), weights)

    def spread(self, width: float, shift: float = 0.0) -> Floats:
        """[cell, bin]: where a cell's readings fall, if they are moved by `shift` and by an error of this `width`.

        The error is Student's t with two degrees of freedom, whose long tails favour the nearest state however far.
        """
        if self.edges is None:
            return np.eye(self.size)
        distances = self.edges - (self.centres + shift)[:, None]
        below = 0.5 + 0.5 * distances / np.maximum(np.hypot(distances, width * 2**0.5), 1e-300)
        return np.maximum(np.diff(below, prepend=0, append=1), 0)

    def no_finer_than(self, width: float) -> "Bins":
        """A bin narrower than the blur says nothing more, and a reading that rests in it would seem a misfit."""
        if self.edges is None:
            return self
        kept = self.edges[:1].tolist()
        for edge in self.edges[1:].tolist():
            kept += [edge] * (edge - kept[-1] >= width)
        return replace(self, edges=np.array(kept))

    def guarded(self, is_usual: Bools) -> "Bins":
        """With an empty bin beyond each end at which the usual state lies, so that an offset there is a misfit.

        At an end where events lie the last bin stays open, as the next event may be worse than any in the logs.
        """
        numbers = self.centres[self.cells[self.cells >= 0]]
        if self.edges is None or not len(numbers):
            return self
        gap = _GUARD * float(np.ptp(np.quantile(numbers, (_EXTREME, 1 - _EXTREME))))
        ends = ((0, self.centres[0] - gap), (self.size - 1, self.centres[-1] + gap))
        wanted = [at for end, at in ends if gap and 2 * is_usual[self.codes == end].sum() > (self.codes == end).sum()]
        return replace(self, guards=tuple(_between(at - gap / 10, at + gap / 10) for at in wanted))

    def places(self) -> list[Floats]:
        """Each [labelled row], from 0 to 1: a number's rank, or whether a reading is each of the list's."""
        codes = np.where(self.cells < 0, np.nan, self.codes)
        if self.edges is not None or self.size <= 2:
            return [codes / max(self.size - 1, 1)]
        return [np.where(self.cells < 0, np.nan, codes == each) / 2**0.5 for each in range(self.size)]

    def response(self, table: Floats) -> Binned | Categorical:
        """A reading past a guard is a surprise, but says what one in the last bin would."""
        if self.edges is None:
            return Categorical(self.readings, table)
        edges = self.edges.tolist()
        for guard in self.guards:
            if guard < edges[0]:
                edges, table = [guard, *edges], np.hstack([_PAST_GUARD * table[:, :1], table])
            elif guard > edges[-1]:
                edges, table = [*edges, guard], np.hstack([table, _PAST_GUARD * table[:, -1:]])
        return Binned(tuple(edges), normalised(table))


def make_bins(column: Column, labelled: Ints, labels: Ints, size: int) -> Bins:
    """Up to `size` bins. `labels` gives the `labelled` rows' states, which weigh equally however rare."""
    if column.words or np.isin(column.numbers[column.filled], (0, 1)).all():
        readings = column.distinct()
        return Bins(None, readings, np.zeros(len(readings)), column.places_in(readings)[labelled].astype(np.int16))
    numbers, distinct = column.numbers[labelled], np.unique(column.numbers[column.filled])
    known, counts = ~np.isnan(numbers), np.bincount(labels)
    weights = np.cumsum((balance(counts) / np.maximum(counts, 1))[labels[known]])
    draws = np.linspace(0, weights[-1], _MOST_SAMPLED, endpoint=False) if known.any() else None
    sample = distinct if draws is None else np.sort(numbers[known][weights.searchsorted(draws)])
    edges = _edges(sample, distinct, size)
    fine = np.union1d(edges, _edges(sample, distinct, _CELLS))
    cells = np.where(known, fine.searchsorted(numbers, side="right"), -1).astype(np.int16)
    bounds = np.concatenate([distinct[:1], fine, distinct[-1:]])
    centres = means(np.append(numbers, np.nan), np.append(cells + 1, len(fine) + 1))[1:]
    return Bins(edges, (), np.where(np.isnan(centres), bounds[:-1] / 2 + bounds[1:] / 2, centres), cells)


def _edges(sample: Floats, distinct: Floats, size: int) -> Floats:
    """Most at quantiles, and some evenly spaced so that no bin spans a wide gap. Each lies between two readings."""
    even = size // 4
    quantiles = np.quantile(sample, np.arange(1, size - even) / (size - even), method="lower")
    low, high = np.quantile(sample, (_EXTREME, 1 - _EXTREME), method="lower")
    marks = np.append(quantiles, np.linspace(low, high, even))
    places = np.unique(np.clip(distinct.searchsorted(marks, side="right") - 1, 0, len(distinct) - 2))
    return np.array([_between(distinct.item(place), distinct.item(place + 1)) for place in places])


def _between(low: float, high: float) -> float:
    """The number with the fewest digits near the middle."""
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 17))
    return next((each for each in rounded if abs(2 * each - low - high) <= (high - low) / 2), high)
