"""Reading the logs that a user names, of either kind, and joining a file of labels to them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from edgesched.arrays import Floats
from edgesched.errors import InputError
from edgesched.logs import is_gateway_log
from edgesched_models.recordings.account import account
from edgesched_models.recordings.csv_files import read_csv_log
from edgesched_models.recordings.gateway_logs import read_gateway_logs
from edgesched_models.recordings.options import LogOptions, Logs
from edgesched_models.recordings.recording import Column, Recording, plain_name, usual_step

Paths = str | Path | Sequence[str | Path]

_HELD_INTERVALS = 5  # a label that is logged at intervals lasts for at most this many


def path_list(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def read_logs(
    logs: Logs,
    options: LogOptions | None = None,
    *,
    keep: Sequence[str] = (),
    tell: Callable[[str], object] = lambda message: None,
    time_column: str | None = None,
    labels: str | Path | None = None,
) -> list[Recording]:
    """A recording for each log and asset, all on one step. `tell` is given the account of them.

    `keep` names the columns that are wanted beside `options.sensors`, such as states and a control.
    """
    options = options or LogOptions(time=time_column, labels=labels)
    recordings = _read(logs, options.time, options.labels)  # type: ignore[arg-type]
    longest = max(recordings, key=len).elapsed
    usual = np.nan if longest is None else usual_step(longest)
    step = options.step_seconds or (usual if usual > 0 else 1.0)
    recordings = [replace(each, step_seconds=step) for each in recordings]
    tell(account(recordings))
    return recordings


def _read(paths: Paths, time_column: str | None, labels: str | Path | None) -> list[Recording]:
    """A recording for each CSV file, and for each run in gateway logs. `labels` is a CSV file of states."""
    recordings = []
    for from_gateway, group in groupby(path_list(paths), key=is_gateway_log):
        if from_gateway:
            recordings += read_gateway_logs(list(group))
        else:
            recordings += [read_csv_log(path, time_column) for path in group]
    if not recordings:
        raise InputError("Give at least one log.")
    if labels is None:
        return recordings
    table = read_csv_log(labels)
    if table.times is None and table.find("step") is not None:
        starts, moments = table.column("step").numbers, _step_numbers(recordings, table)
    else:
        starts, *moments = map(_times, (table, *recordings))
    labelled = [_with_labels(*pair, table, starts) for pair in zip(recordings, moments, strict=True)]
    if not any(column.filled.any() for each in labelled for column in each.labels.values()):
        raise InputError(
            f"{labels}: none of its rows fall within {recordings[0].source}. Times with no zone are taken as UTC; "
            "write others like 2027-01-31 14:05+01:00."
        )
    return labelled


def _times(recording: Recording) -> Floats:
    if recording.times is None:
        raise InputError(
            f"{recording.source}: labels are matched by date and time, which this file does not make clear. "
            "Give it a column of times like 2027-01-31 14:05:00."
        )
    return recording.times


def _step_numbers(recordings: list[Recording], table: Recording) -> list[Floats]:
    numbers = [each.step_numbers for each in recordings if each.step_numbers is not None]
    if len(numbers) < len(recordings) or (np.diff(np.concatenate(numbers)) <= 0).any():
        raise InputError(
            f"{table.source}: labels by step need a gateway's logs in which no step number repeats. "
            "Give one run at a time, or a column of times like 2027-01-31 14:05:00."
        )
    return [each.astype(float) for each in numbers]


def _with_labels(recording: Recording, moments: Floats, table: Recording, starts: Floats) -> Recording:
    """Each row of `table` holds from its start until the next one's. `moments` are the recording's, on that scale."""
    order = starts.argsort(kind="stable")[: np.count_nonzero(~np.isnan(starts))]
    names = [name for name in table.columns if plain_name(name) != "step"]
    if not (names and len(order)):
        raise InputError(f"{table.source}: has no states. Give each row a time or a step, and a column for each state.")
    starts, columns = starts[order], {name: table.columns[name][order] for name in names}
    rows = np.searchsorted(starts, moments, side="right") - 1
    covered = (rows >= 0) & ~np.isnan(moments)
    if not _lists_changes(list(columns.values())):
        covered &= moments - starts[rows] <= _HELD_INTERVALS * np.median(np.diff(starts))
        covered &= moments < starts[-1] + np.median(np.diff(starts))
    labels = {}
    for name, column in columns.items():
        values = column.distinct()
        labels[name] = Column.of(np.where(covered, column.places_in(values)[rows], -1), values)
    return replace(recording, labels=labels, notes=recording.notes + [f"labels: {note}" for note in table.notes])


def _lists_changes(columns: list[Column]) -> bool:
    """Whether most rows differ from the one before, so that the last one holds to the end."""
    changed = np.any([np.diff(column.places_in(column.distinct())) != 0 for column in columns], axis=0)
    return bool(2 * changed.sum() >= changed.size)
