"""Sorting the columns of some recordings into states, a control and sensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgesched.arrays import Bools, Ints, Value
from edgesched.errors import InputError, unknown_name
from edgesched_models.fitting.request import Request
from edgesched_models.fitting.sensor_columns import FEWEST_ROWS, MOST_VALUES, find_sensors, sensor_named
from edgesched_models.recordings.column import Column
from edgesched_models.recordings.names import plain_name
from edgesched_models.recordings.recording import Recording

MOST_STATES = 4096
_SHORT_GAP = 5  # times the usual one
_NEW_RECORDING = 1 << 40  # the gap before a recording's first row


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of all recordings, end to end."""

    states: dict[str, tuple[Value, ...]]  # each variable's values
    labels: Ints  # [row, variable] places among those; -1 throughout a row that lacks any
    sensors: dict[str, Column]  # each holds only numbers, or is a list of readings
    costs: dict[str, float]  # for each sensor
    always: tuple[str, ...]  # the sensors that are read in every step
    control_column: str | None
    control_names: tuple[str, ...]
    controls: Ints  # [row]; -1 is unknown
    steps: Ints  # [row] on a clock that leaps between recordings
    step_seconds: float
    recordings: list[Recording]  # in the order of the rows
    left_out: dict[str, str]  # column -> why
    notes: list[str]

    @cached_property
    def labelled(self) -> Ints:
        return np.flatnonzero(self.labels[:, 0] >= 0)

    @cached_property
    def gaps(self) -> Ints:
        """[labelled row]: the steps since the labelled row before; 0 where that is too long to tell what happened."""
        gaps = np.diff(self.steps[self.labelled], prepend=-_NEW_RECORDING)
        return np.where(gaps <= min(_SHORT_GAP * np.median(gaps), _NEW_RECORDING - 1), gaps, 0)

    @cached_property
    def control_uses(self) -> Ints:
        """[control]: the rows in which it applies."""
        return np.bincount(self.controls + 1, minlength=len(self.control_names) + 1)[1:]

    @property
    def gap_count(self) -> int:
        """The places within a recording where steps are missing."""
        gaps = np.diff(self.steps)
        return int(((gaps > 1) & (gaps < _NEW_RECORDING)).sum())

    @cached_property
    def sizes(self) -> list[int]:
        return [len(values) for values in self.states.values()]

    @cached_property
    def is_first(self) -> Bools:
        """[row]: whether a recording begins there."""
        first: Bools = np.diff(self.steps, prepend=-_NEW_RECORDING) >= _NEW_RECORDING
        return first

    @cached_property
    def recording_starts(self) -> Bools:
        """[labelled row]"""
        starts: Bools = np.diff(self.steps[self.labelled], prepend=-_NEW_RECORDING) >= _NEW_RECORDING
        return starts

    def run_starts(self, variable: int) -> Bools:
        """[labelled row]: where the variable takes a new value, or a recording begins."""
        starts: Bools = (np.diff(self.labels[self.labelled, variable], prepend=-1) != 0) | self.recording_starts
        return starts

    def rows_in(self, variables: tuple[int, ...]) -> Ints:
        """[labelled row]: its row in a table over these variables' values."""
        columns = [self.labels[self.labelled, at] for at in variables]
        return np.asarray(np.ravel_multi_index(columns, [self.sizes[at] for at in variables]))


def gather(
    request: Request, states: Sequence[str] = (), *, keep_constant: bool = False, tracked: Sequence[str] = ()
) -> Dataset:
    """With no `states`, every column may be a sensor, and `labels` has no columns."""
    recordings = in_order(request.recordings)
    values, labels = _states(recordings, states) if states else ({}, np.empty((sum(map(len, recordings)), 0), int))
    taken = [name for name in states if not any(name in each.labels for each in recordings)] + [request.control or ""]
    sensors, left_out = find_sensors(recordings, request.ignore, taken, keep_constant, tracked)
    always = tuple(dict.fromkeys(sensor_named("--always", name, sensors, left_out) for name in request.always))
    costs = {name: float(name not in always) for name in sensors}
    for name, cost in request.costs.items():
        if not 0 <= cost < np.inf:
            raise InputError(f"--cost: {name} costs {cost:g}; give a number of 0 or more.")
        costs[sensor_named("--cost", name, sensors, left_out)] = cost
    controls, step = _controls(recordings, request.control), recordings[0].step_seconds
    return Dataset(
        values, labels, sensors, costs, always, *controls, joined_steps(recordings), step, recordings, left_out, []
    )


def in_order(recordings: list[Recording]) -> list[Recording]:
    """By asset, and by time if all have one."""
    timed = all(each.times is not None for each in recordings)
    return sorted(recordings, key=lambda each: (each.asset or "", _span(each)[0] if timed else 0))


def _span(recording: Recording) -> tuple[float, float]:
    return (np.nan, np.nan) if recording.times is None else (recording.times[0], recording.times[-1])


def joined_steps(recordings: list[Recording]) -> Ints:
    """A file that begins where the same asset's last one ends, as daily files do, carries its spells on."""
    parts, ended, asset = [], np.nan, None
    for recording in recordings:
        gaps, (began, end) = np.minimum(np.diff(recording.steps, prepend=0), 1 << 30), _span(recording)
        pause = (began - ended) / recording.step_seconds if recording.asset == asset else np.nan
        gaps[0] = round(pause) if 0.5 < pause <= _SHORT_GAP else _NEW_RECORDING
        ended, asset = end, recording.asset
        parts.append(gaps)
    return np.concatenate(parts).cumsum()


def _states(recordings: list[Recording], names: Sequence[str]) -> tuple[dict[str, tuple[Value, ...]], Ints]:
    source, states, places = recordings[0].source, {}, []
    if len(set(map(plain_name, names))) < len(names):
        raise InputError("--state: name each column that holds the true state, once.")
    for name in names:
        column = Column.joined([_label(each, name) for each in recordings])
        values = states[name] = column.distinct()
        if not 2 <= len(values) <= MOST_VALUES:
            raise InputError(
                f"{source}: the state {name!r} takes {len(values):,} values; it needs 2 to {MOST_VALUES}. "
                + ("Give logs in which it changes." if len(values) < 2 else "Sort them into a few classes first.")
            )
        places.append(column.places_in(values))
    if (count := np.prod([float(len(values)) for values in states.values()])) > MOST_STATES:
        raise InputError(f"--state: these make {count:,.0f} combinations; the limit is {MOST_STATES:,}. Fit fewer.")
    labels = np.stack(places, axis=1)
    labels[(labels < 0).any(axis=1)] = -1
    if (rows := (labels[:, 0] >= 0).sum()) < FEWEST_ROWS:
        raise InputError(f"{source}: too little data: {rows} rows have labels, and a fit needs at least {FEWEST_ROWS}.")
    return states, labels


def _label(recording: Recording, name: str) -> Column:
    column = recording.label(name)
    if column is None:
        problem = unknown_name("column", name, [*recording.labels, *recording.columns])
        raise InputError(f"{recording.source}: --state: {problem} If the states are in another file, give --labels.")
    return column


def _controls(recordings: list[Recording], name: str | None) -> tuple[str | None, tuple[str, ...], Ints]:
    parts = [each.control or (each.column(name).or_idle() if name else None) for each in recordings]
    column = Column.joined([part or Column(np.full(len(r), np.nan)) for part, r in zip(parts, recordings, strict=True)])
    values = column.distinct()
    if len(values) > MOST_VALUES:
        raise InputError(
            f"{recordings[0].source}: the control {name!r} takes {len(values):,} values; the limit is {MOST_VALUES}. "
            "Sort them into a few settings first."
        )
    return name, tuple(map(str, values)), column.places_in(values)
