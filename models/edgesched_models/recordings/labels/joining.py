"""Joining a file of labels to recordings."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import numpy as np

from edgesched.arrays import Floats
from edgesched.errors import InputError
from edgesched_models.recordings.clocks.zones import from_wall_clock, header_zone, show_time
from edgesched_models.recordings.column import Column
from edgesched_models.recordings.labels.marks import Labels, Marks, read_labels
from edgesched_models.recordings.labels.reach import marks_of_rows, reach_of
from edgesched_models.recordings.options import Log, LogOptions
from edgesched_models.recordings.recording import Recording


def with_labels(recordings: list[Recording], log: Log, options: LogOptions, keep: Collection[str]) -> list[Recording]:
    ledger = recordings[0].ledger
    labels = read_labels(log, options, ledger)
    labels = _in_the_logs_zone(labels, recordings) if labels.clock.dated else _by_count(labels, recordings)
    reach, by_asset = reach_of(labels.marks, options.labels_are, keep), defaultdict(list)
    for marks in labels.marks:
        by_asset[marks.asset].append(marks)
    if len(by_asset) == 1 and all(each.asset is None for each in recordings):
        by_asset = defaultdict(list, {None: labels.marks})
    used = {marks: np.zeros(len(marks.starts) + 1, bool) for marks in labels.marks}
    states = dict.fromkeys(name for marks in labels.marks for name in marks.columns)
    labelled, rows = [], 0
    for recording in recordings:
        columns, known = dict(recording.labels), np.zeros(len(recording), bool)
        columns |= {name: Column(np.full(len(recording), np.nan)) for name in states}
        for marks in by_asset[recording.asset] or by_asset[None]:
            places = marks_of_rows(marks, reach, *_moments(recording, labels))
            used[marks][places] = True
            known |= places >= 0
            for name, column in marks.columns.items():
                values = column.distinct()
                columns[name] = Column.of(np.append(column.places_in(values), -1)[places], values)
        labelled.append(replace(recording, labels=columns))
        rows += int(known.sum())
    if not rows and options.labels_are != "events":
        raise InputError(
            f"{labels.source}: none of its rows fall within {recordings[0].source}. Check the dates, the zones "
            "(--timezone) and the assets (--asset) of both."
        )
    total, unused = sum(len(each) - 1 for each in used.values()), sum(int((~each[:-1]).sum()) for each in used.values())
    ledger.note(
        labels.source, f"{total - unused:,} of {total:,} labels fall in the logs, on {rows:,} steps; {reach.value}"
    )
    return labelled


def _moments(recording: Recording, labels: Labels) -> tuple[Floats, float]:
    """Its rows' times and its step, on the labels' clock."""
    if labels.clock.dated and recording.times is not None:
        return recording.times, recording.step_seconds
    assert recording.counter is not None
    moments = recording.counter * (labels.clock.unit or 1)
    return moments, float(np.median(np.diff(moments) / np.diff(recording.steps))) if len(moments) > 1 else 1.0


def _by_count(labels: Labels, recordings: list[Recording]) -> Labels:
    """Labels by step, cycle or elapsed time need logs that count the same way, and never count a number twice."""
    by_step = [name.lower() for name in labels.clock.columns] == ["step"]
    counters = defaultdict(list)
    for each in recordings:
        if each.counter is None or (each.times is not None and not by_step):
            wanted = "a gateway's logs" if by_step else "logs with no dates"
            raise InputError(
                f"{labels.source}: has no sure dates, and such labels fit only {wanted}. Give it a column of times "
                "like 2027-01-31 14:05:00, or settle its dates with --dates."
            )
        counters[each.asset].append(each.counter)
    if any((np.diff(np.concatenate(each)) < 0).any() or _touch(each) for each in counters.values()):
        raise InputError(
            f"{labels.source}: labels by step need a gateway's logs in which no step number repeats. "
            "Give one run at a time, or a column of times like 2027-01-31 14:05:00."
        )
    return labels


def _touch(counters: list[Floats]) -> bool:
    return any(earlier[-1] == later[0] for earlier, later in pairwise(counters))


def _in_the_logs_zone(labels: Labels, recordings: list[Recording]) -> Labels:
    """Where only one side names a zone, the other's is not known, unless both begin at the same time of day."""
    for each in recordings:
        if each.times is None:
            raise InputError(
                f"{each.source}: labels are matched by date and time, which this file does not make clear. "
                "Name its time column with --time, or settle its dates with --dates."
            )
    other = next((each for each in recordings if (each.zone is None) != (labels.clock.zone is None)), None)
    if other is None:
        return labels
    # Exports in UTC and loggers' headers name a zone whatever the user's habit. Offsets are the user's own choice.
    by_machine = other.zone is not None and (str(other.zone) == "UTC" or header_zone(other.time_columns) is not None)
    if by_machine and all(each.zone == other.zone for each in recordings):
        moved = [_moved(marks, other) for marks in labels.marks]
        began = min(each.times[0] for each in recordings if each.times is not None)
        if abs(min(each.starts[0] for each in moved) - began) < min(other.step_seconds, 900):
            when = show_time(began, other.zone)
            note = f"names no zone; taken as {other.zone}, as it and the log both begin at {when} (--timezone)"
            other.ledger.note(labels.source, note)
            return replace(labels, marks=moved)
    named, unnamed = (labels.source, other.source) if other.zone is None else (other.source, labels.source)
    raise InputError(
        f"{named} names its time zone ({other.zone or labels.clock.zone}), but {unnamed} does not, so they could be "
        "hours apart. Give the missing one with --timezone, such as Europe/Oslo, UTC or +01:00."
    )


def _moved(marks: Marks, recording: Recording) -> Marks:
    assert recording.zone is not None
    ends = None if marks.ends is None else from_wall_clock(marks.ends, recording.zone)
    return replace(marks, starts=from_wall_clock(marks.starts, recording.zone), ends=ends)
