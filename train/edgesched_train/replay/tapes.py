"""A recording, lined up with a model's sensors, states and controls."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgesched.arrays import Ints
from edgesched.errors import InputError, unknown_name
from edgesched.model import Model
from edgesched.model.sensors import Categorical, Sensor
from edgesched_models.recordings import Column, Recording
from edgesched_models.recordings.recording import IDLE

_HELD_INTERVALS = 5  # a slow sensor that is silent for longer than this has failed
_NOTABLE_GAPS = 0.1  # of the time


@dataclass(frozen=True, eq=False)
class Tape:
    source: str
    readings: dict[str, NDArray[Any]]  # sensor -> [row] numbers or objects; NaN where there is none
    labels: Ints  # [row, scored variable] indices of values; -1 where unknown
    controls: list[str | None]
    gaps: Ints  # [row] steps since the row before
    samples: dict[str, Ints]  # sensor that is logged less often than the rows -> [row] whose reading it repeats

    def __len__(self) -> int:
        return len(self.gaps)


def scored_variables(model: Model, focus: tuple[int, ...], recordings: list[Recording]) -> list[int]:
    """Those that the logs label; of them, only those that the policy was trained for, if there are any."""
    labelled = [at for name, at in model.variable_index.items() if any(_label(r, name, model) for r in recordings)]
    if not labelled:
        names = " or ".join(list(model.variable_index)[:8])
        raise InputError(
            f"{recordings[0].source}: has no column of true states named {names}. "
            "Add one, or give the states in another file with --labels."
        )
    return [variable for variable in labelled if variable in focus] or labelled


def _label(recording: Recording, name: str, model: Model) -> Column | None:
    """A column that has a sensor's name holds its readings, even if a variable has that name too."""
    return recording.labels.get(name) if name in model.sensor_index else recording.label(name)


def make_tape(recording: Recording, model: Model, variables: list[int]) -> Tape:
    labels = np.full((len(recording), len(variables)), -1, np.int16)
    for place, variable in enumerate(model.variables[index] for index in variables):
        if (column := _label(recording, variable.name, model)) is not None:
            labels[:, place] = _known(recording, column, variable.values, f"value of {variable.name}")
    if (labels < 0).all():
        recording.notes.append("has no labels, so it counts only toward cost")
    readings = {sensor.name: _readings(recording, sensor) for sensor in model.sensors}
    samples = {name: rows for name in readings if (rows := _latest_samples(recording, name)) is not None}
    readings |= {name: readings[name][rows] for name, rows in samples.items()}
    gaps = recording.gaps(model.step_seconds)
    if (missing := 1 - len(gaps) / gaps.sum()) > _NOTABLE_GAPS:
        recording.notes.append(f"has no row for {missing:.0%} of its steps; budget and cost count only the rows")
    return Tape(recording.source, readings, labels, _controls(recording, model), gaps, samples)


def _latest_samples(recording: Recording, name: str) -> Ints | None:
    """For a sensor that most rows leave empty: [row] the last that has a reading, unless that is long ago."""
    filled, rows = recording.column(name).filled, np.arange(len(recording))
    interval = np.median(np.diff(rows[filled])) if filled.sum() > 1 else 1
    if interval < 2:
        return None
    recording.notes.append(f"{name} is logged about every {interval:.0f} rows, so a read gets its latest value, once")
    latest = np.maximum.accumulate(rows * filled)
    return np.where(rows - latest < _HELD_INTERVALS * interval, latest, rows)


def _known(recording: Recording, column: Column, values: tuple[Any, ...], kind: str) -> Ints:
    places = column.places_in(values)
    for row in np.flatnonzero((places < 0) & column.filled)[:1].tolist():
        raise InputError(
            f"{recording.source}: line {recording.lines[row]}: {unknown_name(kind, column.cell(row), values)} "
            "Mend the log, or fit the model to logs that include it."
        )
    return places


def _readings(recording: Recording, sensor: Sensor) -> NDArray[Any]:
    if recording.find(sensor.name) is None:
        raise InputError(
            f"{recording.source}: has no readings of the sensor {sensor.name!r}, only of "
            f"{', '.join(list(recording.columns)[:16]) or 'nothing'}. Replay needs a log of every sensor, such as a "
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
