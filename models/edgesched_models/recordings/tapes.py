"""Recordings, lined up with a model's sensors, states and controls."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgesched.arrays import Floats, Ints, Value
from edgesched.errors import InputError, unknown_name
from edgesched.model import Model
from edgesched.model.durations import format_duration
from edgesched.model.responses import Categorical
from edgesched.model.sensors import Sensor
from edgesched_models.recordings.account import account, some
from edgesched_models.recordings.column import IDLE, Column
from edgesched_models.recordings.options import LogOptions, Logs
from edgesched_models.recordings.recording import Recording
from edgesched_models.recordings.sources import read_logs

_HELD_INTERVALS = 5  # a slow sensor that is silent for longer than this has failed


@dataclass(frozen=True, eq=False)
class Tape:
    recording: Recording  # for its times, asset and other columns
    readings: dict[str, NDArray[Any]]  # sensor -> [row] numbers or objects, as the model spells them; NaN for none
    labels: Ints  # [row, variable] places among its values; -1 where unknown
    controls: list[str | None]
    gaps: Ints  # [row] steps since the row before; 1 for the first
    samples: dict[str, Ints]  # sensor that is logged less often than the rows -> [row] whose reading it repeats

    def __len__(self) -> int:
        return len(self.gaps)

    @property
    def source(self) -> str:
        return self.recording.source

    def reading(self, sensor: str, row: int) -> Value | None:
        reading: Value = self.readings[sensor].item(row)
        return reading if reading == reading else None

    def fresh(self, sensor: str) -> NDArray[Any]:
        """[row]: the readings without a slow sensor's repeats, so that each is evidence once."""
        if sensor not in self.samples:
            return self.readings[sensor]
        return np.where(self.samples[sensor] == np.arange(len(self)), self.readings[sensor], np.nan)

    def truth(self, number: str) -> Floats:
        """[row]: a tracked number as it was logged, by its labels if it has any; NaN where unknown."""
        column = self.recording.label(number)
        return np.full(len(self), np.nan) if column is None else column.without_unit().numbers


def read_tapes(
    logs: Logs,
    model: Model,
    options: LogOptions | None = None,
    *,
    partial: bool = False,
    tell: Callable[[str], object] = lambda message: None,
) -> list[Tape]:
    """A tape for each log and asset, on the model's step. `tell` is given the account of them.

    With `partial`, a log need not have a column for every sensor.
    """
    options, step = options or LogOptions(), format_duration(model.step_seconds)
    if not np.isclose(options.step_seconds or model.step_seconds, model.step_seconds, rtol=1e-6, atol=0):
        raise InputError(f"--step is {options.step}, but the model's step is {step}. Leave it out, or fit again.")
    keep = [*model.variable_index, *([model.control_column or "control"] if model.controls else [])]
    listed = [sensor.name for sensor in model.sensors if isinstance(sensor.response, Categorical)]
    recordings = read_logs(logs, replace(options, step=step), keep=keep, listed=listed)
    recordings = [_with_all_sensors(each, model) if partial or each.sparse else each for each in recordings]
    try:
        return [align(recording, model) for recording in recordings]
    finally:  # what was read is the first clue to why it does not suit the model
        tell(account(recordings))


def _with_all_sensors(recording: Recording, model: Model) -> Recording:
    absent = [name for name in model.sensor_index if recording.find(name) is None]
    if not absent or (len(absent) == len(model.sensors) and not recording.sparse):  # the wrong log: `align` says so
        return recording
    recording.notes.append(f"has no readings of {some(absent)}")
    return replace(
        recording, columns=recording.columns | dict.fromkeys(absent, Column(np.full(len(recording), np.nan)))
    )


def align(recording: Recording, model: Model) -> Tape:
    """The recording must be on the model's step. What is assumed is added to its notes."""
    labels = np.full((len(recording), len(model.variables)), -1, np.int16)
    for place, variable in enumerate(model.variables):
        if (column := _label(recording, variable.name, model)) is not None:
            labels[:, place] = _known(recording, column, variable.values, f"value of {variable.name}")
    readings = {sensor.name: _readings(recording, sensor) for sensor in model.sensors}
    samples = {name: rows for name in readings if (rows := _latest_samples(recording, name)) is not None}
    readings |= {name: readings[name][rows] for name, rows in samples.items()}
    gaps = np.diff(recording.steps, prepend=-1)
    return Tape(recording, readings, labels, _controls(recording, model), gaps, samples)


def _label(recording: Recording, name: str, model: Model) -> Column | None:
    """A column that has a sensor's name holds its readings, even if a variable has that name too."""
    return recording.labels.get(name) if name in model.sensor_index else recording.label(name)


def _latest_samples(recording: Recording, name: str) -> Ints | None:
    """For a sensor that most rows leave empty: [row] the last that has a reading, unless that is long ago."""
    filled, rows = recording.column(name).filled, np.arange(len(recording))
    interval = np.median(np.diff(rows[filled])) if filled.sum() > 1 else 1
    if interval < 2 or recording.sparse or recording.find(name) in recording.held:
        return None
    recording.notes.append(f"{name} is logged about every {interval:.0f} rows, so a read gets its latest value, once")
    latest = np.maximum.accumulate(rows * filled)
    return np.where(rows - latest < _HELD_INTERVALS * interval, latest, rows)


def _known(recording: Recording, column: Column, values: tuple[Any, ...], kind: str) -> Ints:
    places = column.places_in(values)
    for row in np.flatnonzero((places < 0) & column.filled)[:1].tolist():
        place, whose = ("the label for line", "labels") if column in recording.labels.values() else ("line", "log")
        raise InputError(
            f"{recording.source}: {place} {recording.lines[row]}: {unknown_name(kind, column.cell(row), values)} "
            f"Mend the {whose}, or fit the model to logs that include it."
        )
    return places


def _readings(recording: Recording, sensor: Sensor) -> NDArray[Any]:
    if recording.find(sensor.name) is None:
        raise InputError(
            f"{recording.source}: has no readings of the sensor {sensor.name!r}, only of "
            f"{', '.join(list(recording.columns)[:16]) or 'nothing'}. Give a log of every sensor, such as a "
            "shadow run's; or train without this one (--sensors)."
        )
    column = recording.column(sensor.name)
    if not isinstance(sensor.response, Categorical):
        column = column.without_unit()
        if words := int((column.word_places >= 0).sum()):
            recording.notes.append(f"{words:,} cells of text in {sensor.name} were taken as empty")
        return column.numbers
    places = column.places_in(sensor.response.readings)
    readings = np.array([*sensor.response.readings, np.nan], object)[places]
    unknown = np.flatnonzero((places < 0) & column.filled).tolist()
    for row in unknown:  # the scheduler flags these, as it would in the field
        readings[row] = column.cell(row)
    if unknown:
        example = str(readings[unknown[0]])[:30]
        recording.notes.append(f"{len(unknown):,} readings of {sensor.name}, such as {example!r}, are not in the model")
    return readings


def _controls(recording: Recording, model: Model) -> list[str | None]:
    column, name = recording.control, model.control_column or "control"
    if column is None and recording.find(name) is not None:
        column = recording.column(name).or_idle() if IDLE in model.control_index else recording.column(name)
    if not model.controls or column is None:
        if model.controls:
            recording.notes.append(f"has no column {name!r}, so every control is unknown")
        return [None] * len(recording)
    names = tuple(model.control_index)
    controls: list[str | None] = np.array([*names, None])[_known(recording, column, names, "control")].tolist()
    return controls
