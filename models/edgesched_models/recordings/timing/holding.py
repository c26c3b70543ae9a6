"""Telling the sensors that report only on change, whose silence means the same value, from those that are unread."""

from collections.abc import Collection

import numpy as np

from edgesched_models.recordings.history import History, Stream, regular_step
from edgesched_models.recordings.names import find_name
from edgesched_models.recordings.options import LogOptions, name_list

_MOST_LISTED = 64
_FEWEST_REPORTS = 10  # so many with no repeat are unlikely by chance


def held_streams(history: History, options: LogOptions, keep: Collection[str]) -> list[str]:
    """Those that `--hold` names, or else those that evidently report on change. `keep` are states and controls."""
    if history.sparse or options.hold == "none":
        return []
    if options.hold not in (None, "all"):
        names = name_list(options.hold or (), history.streams)
        return [found for name in names if (found := find_name(name, history.streams))]
    if options.hold == "all" or history.on_change or _has_a_row_for_each_change(history):
        return list(history.streams)
    if history.own_step:
        return []
    return [name for name, stream in history.streams.items() if _evident(history, stream, bool(find_name(name, keep)))]


def _has_a_row_for_each_change(history: History) -> bool:
    """At irregular times, each row gives every column again, and nearly always one of them is new."""
    full = [each for each in history.streams.values() if len(each) == len(history)]
    if history.seconds is None or history.row_step > 0 or len(full) < 2 or len(history) < _FEWEST_REPORTS:
        return False
    changes = np.array([each.cells.changes() for each in full])
    return bool(changes.any(axis=0).all() and (changes.sum(axis=0) == 1).mean() > 0.8 > changes.mean(axis=1).max())


def _evident(history: History, stream: Stream, is_state: bool) -> bool:
    """It never says the same twice running, where one that is sampled would."""
    if len(stream) < 2 or (len(stream) == len(history) and not history.long and len(history.streams) > 1):
        return False
    seconds = stream.moments.astype(float) if history.seconds is None else history.seconds[stream.moments]
    waits, cells = np.diff(seconds), stream.cells
    if (~cells.changes() & (waits <= 2 * np.median(waits))).any():  # after a long wait, a repeat is a sign of life
        return False
    on_a_grid = history.seconds is None or history.row_step > 0
    if not on_a_grid and np.isnan(regular_step(seconds)):
        return True
    values = len(cells.words) or len(np.unique(cells.numbers[:1000]))
    if values <= _MOST_LISTED and is_state and not history.long and on_a_grid:  # a few labels, or a list of actions
        return False
    if history.long and values <= 2 and cells.changes().all():
        return True
    if values > 2 and waits.max() < 1.1 * waits.min():  # on a timer, however it changes
        return False
    if cells.words:
        return len(stream) >= _FEWEST_REPORTS * values / 2 and cells.changes().mean() > 0.5
    # Changes pile up at the smallest that it can show or will report, so changes of nothing would be common too.
    sizes = np.abs(np.diff(cells.numbers))
    sizes = sizes[sizes > 0]
    return bool(len(sizes) and (sizes < 1.5 * sizes.min()).sum() >= 2 * _FEWEST_REPORTS)
