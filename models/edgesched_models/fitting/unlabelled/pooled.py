"""Each column of the logs as a sensor with a single row, before any states are known."""

import numpy as np

from edgesched.model.gaussian import Gaussian
from edgesched.model.responses import Binned, Categorical, Response
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.counting import normalised
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.fitting.unlabelled.readings import present, without_glitches
from edgesched_models.fitting.unlabelled.series import Series, from_dataset
from edgesched_models.recordings import Column


def pooled_sensors(data: Dataset, most_levels: int = 0) -> tuple[tuple[Sensor, ...], Series, list[str]]:
    """The sensors, their readings, and notes. Numbers of at most `most_levels` values get a bin for each."""
    sensors = tuple(Sensor(name, (0,), _blank(column, most_levels)) for name, column in data.sensors.items())
    series, notes = without_glitches(from_dataset(data, sensors), sensors)
    pooled = []
    for sensor, codes in zip(sensors, map(present, series.codes), strict=True):
        response = sensor.response
        if isinstance(response, Gaussian):
            response = Gaussian(np.array([codes.mean()]), np.array([codes.std() or 1.0]))
        else:
            response.table[0] = normalised(
                np.bincount(response.columns(codes), minlength=response.table.shape[1]) + 0.0
            )
        pooled.append(Sensor(sensor.name, (0,), response))
    return tuple(pooled), series, notes


def _blank(column: Column, most_levels: int) -> Response:
    if column.words:
        return Categorical(column.distinct(), np.ones((1, len(column.distinct()))))
    numbers = present(column.numbers)
    levels = np.unique(numbers[:1000])
    levels = np.unique(numbers) if len(levels) <= max(most_levels, 2) else levels
    if np.isin(levels, (0, 1)).all():
        return Categorical((0, 1), np.ones((1, 2)))
    if 1 < len(levels) <= min(most_levels, len(numbers) / 20):
        return Binned(
            tuple(float(f"{each:.12g}") for each in (levels[1:] + levels[:-1]) / 2), np.ones((1, len(levels)))
        )
    return Gaussian(np.zeros(1), np.ones(1))
