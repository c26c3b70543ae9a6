"""A history as a recording. A step gets the last value reported in it, and never a later one."""

from collections.abc import Collection

import numpy as np

from edgesched.arrays import Ints
from edgesched.errors import InputError
from edgesched.model.durations import format_duration
from edgesched_models.recordings.column import Column
from edgesched_models.recordings.history import History, Stream
from edgesched_models.recordings.ledger import Ledger
from edgesched_models.recordings.recording import Recording
from edgesched_models.recordings.timing.placing import Placing, place_on_steps

MOST_CELLS = 200_000_000  # of a recording, where that is more than ten for each value in its log
_OUTAGE = 50  # times the longest of the usual silences


def resample(history: History, step: float, held: Collection[str], ledger: Ledger) -> Recording:
    """The streams in `held` keep their value until they report again."""
    placing = place_on_steps(history, step)
    steps = _steps(history, placing, held, ledger)
    last = np.searchsorted(placing.steps, steps, side="right") - 1  # [row] its latest moment
    since = placing.ages[last] + (steps - placing.steps[last]) * placing.length
    rows = np.searchsorted(steps, placing.steps)  # [moment]
    columns, repeats = {}, {}
    for name, stream in history.streams.items():
        reports = _reports(stream, rows, len(steps), name in held)
        if passed := np.count_nonzero(stream.cells.filled) - np.count_nonzero(
            stream.cells.filled[reports[reports >= 0]]
        ):
            ledger.blank("Passed over for a later value in the same step", name, passed)
        latest = np.maximum.accumulate(reports) if name in held else reports
        columns[name] = _cells(stream, latest)
        if name in held and (repeated := columns[name].filled & (reports < 0)).any():
            repeats[name] = repeated

    def plain(stream: Stream) -> Column:
        return _cells(stream, _reports(stream, rows, len(steps), held=False))

    return Recording(
        history.source,
        columns,
        history.lines[last],
        steps,
        step,
        history.asset,
        times=None if history.times is None else history.times[last] + since,
        zone=history.zone,
        counter=None if history.counter is None else history.counter[last] + since / history.count_seconds,
        labels={name: plain(stream) for name, stream in history.labels.items()},
        control=None if history.control is None else plain(history.control),
        held=repeats,
        sparse=history.sparse,
        time_columns=history.time_columns,
        ledger=ledger,
    )


def _steps(history: History, placing: Placing, held: Collection[str], ledger: Ledger) -> Ints:
    """Those that get a row: any with a report, and those between if values are held through them."""
    steps = placing.steps[np.diff(placing.steps, prepend=-1) > 0]
    runs = np.ones(len(steps), np.int64)
    # When a sensor that reports in every step falls silent with all the others, the logger is down.
    watched = placing.by_row and any(
        len(each) > 0.9 * len(steps) for n, each in history.streams.items() if n not in held
    )
    if held and not watched and len(steps) > 1:
        waits = np.diff(steps)
        outages = waits > _OUTAGE * np.quantile(waits, 0.99, method="lower")
        runs[:-1] = np.where(outages, 1, waits)
        if outages.any():
            ledger.note(history.source, "its longest silences were taken as outages, in which no value is held")
    values = sum(map(len, history.streams.values()))
    if (cells := runs.sum(dtype=float) * (len(history.streams) + 4)) > max(MOST_CELLS, 10 * values):
        raise InputError(
            f"{history.source}: at a step of {format_duration(placing.length)} it would make {cells:,.0f} cells; "
            f"the limit is {MOST_CELLS:,}. Give a longer --step, or fewer --sensors."
        )
    filled: Ints = np.repeat(steps - (runs.cumsum() - runs), runs) + np.arange(runs.sum())
    return filled


def _reports(stream: Stream, rows: Ints, count: int, held: bool) -> Ints:
    """[row]: the stream's last report in it, or -1. A report of no value counts only to end a held one."""
    used = np.arange(len(stream)) if held else np.flatnonzero(stream.cells.filled)
    own = rows[stream.moments[used]]
    is_last = np.diff(own, append=-1) != 0
    reports = np.full(count, -1)
    reports[own[is_last]] = used[is_last]
    return reports


def _cells(stream: Stream, reports: Ints) -> Column:
    return Column.joined([stream.cells, Column(np.array([np.nan]))])[reports].pruned()
