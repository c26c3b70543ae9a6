"""Which rows of a log a label is true of."""

from collections.abc import Collection
from enum import Enum

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched_models.recordings.column import Column
from edgesched_models.recordings.labels.marks import Marks
from edgesched_models.recordings.names import find_name

_HELD_INTERVALS = 5  # a label that is logged at intervals lasts for at most this many
_FEWEST_SAMPLES = 20


class Reach(Enum):
    """Each value is how the account says it."""

    SPANS = "each label holds from its start until its end"
    CHANGES = "each label holds until the next, as the file lists changes (if not, give --labels-are moments)"
    SAMPLES = "each label holds until the next, as the file has them at regular times (--labels-are)"
    MOMENTS = "each label is of its own step alone (to hold it until the next, give --labels-are changes)"
    EVENTS = "each event is put in the last row at or before it"


def reach_of(marks: list[Marks], given: str | None, states: Collection[str]) -> Reach:
    """A label is held only on good evidence: one that is wrongly held is a false truth, and one that is not is none."""
    if marks[0].ends is not None:
        return Reach.SPANS
    if given or marks[0].on_change:
        return Reach[(given or "changes").upper()]
    changed = np.concatenate([np.any([column.changes() for column in _states(each, states)], axis=0) for each in marks])
    if (~changed).sum() <= len(changed) / 10:
        return Reach.CHANGES
    waits = np.concatenate([np.diff(each.starts) for each in marks])
    regular = (np.abs(waits - np.median(waits)) <= np.median(waits) / 4).mean() >= 0.8
    return Reach.SAMPLES if regular and len(waits) >= _FEWEST_SAMPLES and changed.mean() <= 0.2 else Reach.MOMENTS


def _states(marks: Marks, states: Collection[str]) -> list[Column]:
    """A column of remarks differs in every row, which does not make the file a list of changes."""
    columns = [column for name, column in marks.columns.items() if find_name(name, states)] or marks.columns.values()
    return [Column(column.places_in(column.distinct()).astype(float)) for column in columns]


def marks_of_rows(marks: Marks, reach: Reach, moments: Floats, step: float) -> Ints:
    """[row]: its mark, or -1. `moments` are the rows' times and `step` their spacing, on the marks' clock."""
    if reach in (Reach.MOMENTS, Reach.EVENTS):
        return _own_rows(marks.starts, moments, step, any_distance=reach is Reach.EVENTS)
    latest = np.searchsorted(marks.starts, moments + 1e-6, side="right") - 1
    covered = ~np.isnan(moments)
    if marks.ends is not None:
        return _in_spans(marks.starts, marks.ends, moments)
    if reach is Reach.SAMPLES and len(marks.starts) > 1:
        usual = np.median(np.diff(marks.starts))
        covered &= (moments - marks.starts[latest] <= _HELD_INTERVALS * usual) & (moments < marks.starts[-1] + usual)
    return np.where(covered, latest, -1)


def _in_spans(starts: Floats, ends: Floats, moments: Floats) -> Ints:
    """Where spans overlap, the one that began later counts. One with no end goes on."""
    order, found = moments.argsort(kind="stable"), np.full(len(moments), -1)
    firsts, lasts = (np.searchsorted(moments[order], np.nan_to_num(each, nan=np.inf) - 1e-6) for each in (starts, ends))
    for mark, (first, last) in enumerate(zip(firsts.tolist(), lasts.tolist(), strict=True)):
        found[order[first:last]] = mark
    return found


def _own_rows(starts: Floats, moments: Floats, step: float, any_distance: bool) -> Ints:
    """Each mark goes to the nearest row, if one is within a step. Of several for one row, the nearest counts."""
    order = moments.argsort(kind="stable")[: np.count_nonzero(~np.isnan(moments))]
    times, found = moments[order], np.full(len(moments), -1)
    if any_distance:
        places = np.searchsorted(times, starts + 1e-6, side="right") - 1
        near = np.flatnonzero((places >= 0) & (starts < times[-1] + step))
    else:
        places = np.searchsorted((times[1:] + times[:-1]) / 2, starts)
        distances = np.abs(times[places] - starts)
        near = np.argsort(-distances, kind="stable")[np.count_nonzero(distances >= step - 1e-6) :]
    found[order[places[near]]] = near
    return found
