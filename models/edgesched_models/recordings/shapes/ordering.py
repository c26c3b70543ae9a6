"""Putting one asset's rows in the order of time."""

from collections.abc import Callable

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched_models.recordings.recording import usual_step


def time_order(seconds: Floats, note: Callable[[str], object]) -> Ints:
    """Oldest first. A clock that was set back over times that it had shown leaves the order as it is."""
    rows = np.arange(len(seconds))
    if (np.diff(seconds) < 0).sum() > (np.diff(seconds) > 0).sum():
        rows = rows[::-1]
    if not (backward := int((np.diff(seconds[rows]) < 0).sum())):
        return rows
    order = seconds[rows].argsort(kind="stable")
    restarts = len(np.unique(seconds)) <= len(rows) / 2 and backward < len(rows) / 4  # with each trial
    shuffled, misplaced = backward > len(rows) / 50, (np.diff(order) != 1).sum() <= 3 * backward
    if (shuffled or misplaced) and not restarts:
        note("sorted the rows by time")
        return rows[order]
    note("the time goes back, and the rows were kept in the file's order; if summer time ends in it, give --timezone")
    return rows


def steady(seconds: Floats) -> Floats:
    """With each move back in time made one usual step forward."""
    waits = np.diff(seconds, prepend=seconds[0])
    if not (waits < 0).any():
        return seconds
    moved: Floats = np.where(waits < 0, usual_step(seconds) - waits, 0).cumsum()
    return seconds + moved
