"""Logs end to end as arrays of encoded readings, which is all that learning without labels looks at."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgesched.arrays import Bools, Floats, Ints
from edgesched.filters.sequence import encode
from edgesched.model import UNKNOWN, Model
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.dataset import Dataset, in_order, joined_steps
from edgesched_models.recordings import Recording, Tape


@dataclass(frozen=True, eq=False)
class Series:
    codes: Floats  # [sensor, row]; NaN where there is no reading
    steps: Ints  # [row] on a clock that leaps between recordings
    controls: Ints  # [row]
    labels: Ints  # [variable, row] places among its values; -1 where unknown
    times: Floats  # [row] seconds since 1970 on the model's wall clock; NaN if the logs have no dates
    assets: Ints  # [row] a number for each asset. Each asset's rows are together, in the order of time.

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Series":
        return Series(*(each[..., rows] for each in vars(self).values()))

    @property
    def read(self) -> Bools:
        """[row]: whether it has any reading."""
        return np.asarray(~np.isnan(self.codes).all(axis=0))

    def hiding(self, rows: Bools) -> "Series":
        """Without the readings and labels of these rows."""
        return replace(self, codes=np.where(rows, np.nan, self.codes), labels=np.where(rows, -1, self.labels))

    def split(self, array: NDArray[Any]) -> list[NDArray[Any]]:
        """Views of a [..., row] array, one for each asset."""
        return np.split(array, np.flatnonzero(np.diff(self.assets)) + 1, axis=-1)

    def on_common_scale(self, sensors: Sequence[Sensor], names: Sequence[str]) -> "Series":
        """Each asset's readings as the model takes them, where its sensors have `levels`."""
        if not any(each.levels for each in sensors):
            return self
        codes = self.codes.copy()
        for name, part in zip(names, self.split(codes), strict=True):
            for sensor, own in zip(sensors, part, strict=True):
                own[:] = sensor.to_common(name, own)
        return replace(self, codes=codes)

    def unlabelled(self) -> "Series":
        return replace(self, labels=np.full_like(self.labels, -1))


def from_dataset(data: Dataset, sensors: Sequence[Sensor]) -> Series:
    codes = np.empty((len(sensors), len(data.steps)))
    for row, sensor in zip(codes, sensors, strict=True):
        column, listed = data.sensors[sensor.name], sensor.response.readings
        row[:] = np.where(column.filled, column.places_in(listed), np.nan) if listed else column.numbers
    rows = len(data.steps)
    assets = _assets([(each.asset, len(each)) for each in data.recordings])
    return Series(codes, data.steps, np.full(rows, UNKNOWN), np.empty((0, rows), int), np.full(rows, np.nan), assets)


def from_tapes(tapes: list[Tape], model: Model) -> tuple[Series, list[Tape]]:
    """Also gives the tapes in the order of its rows."""
    by_recording = {tape.recording: tape for tape in tapes}
    recordings = in_order(list(by_recording))
    tapes = [by_recording[each] for each in recordings]
    series = Series(
        np.array([np.concatenate([encode(each, tape.fresh(each.name)) for tape in tapes]) for each in model.sensors]),
        joined_steps(recordings),
        np.array([model.find_control(name) for tape in tapes for name in tape.controls]),
        np.concatenate([tape.labels for tape in tapes]).T,
        np.concatenate([_times(each, model) for each in recordings]),
        _assets([(each.asset, len(each)) for each in recordings]),
    )
    return series, tapes


def _times(recording: Recording, model: Model) -> Floats:
    times = recording.wall_times(model.timezone)
    return np.full(len(recording), np.nan) if times is None else times


def asset_names(recordings: Iterable[Recording]) -> list[str]:
    """By their numbers in a series of these recordings. One that the logs do not name has an empty name."""
    return list(dict.fromkeys(each.asset or "" for each in recordings))


def time_of(recording: Recording, row: int) -> str:
    if recording.times is None:
        return f"line {recording.lines[row]} of {recording.source}"
    time = datetime.fromtimestamp(recording.times[row], recording.zone or UTC)
    return time.replace(tzinfo=time.tzinfo if recording.zone else None).isoformat(timespec="seconds")


def _assets(recordings: list[tuple[str | None, int]]) -> Ints:
    names, lengths = zip(*recordings, strict=True)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return np.repeat([numbers[name] for name in names], lengths)
