"""From tables that were learned without labels to a model that a gateway can run."""

from dataclasses import replace

import numpy as np

from edgesched.model import Model, Schedule
from edgesched.model.sensors import DEFAULT_MISFIT_SLACK
from edgesched.watch.misfit import least_slack
from edgesched_models.compiler import compile_model
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.fitting.limits import with_limits
from edgesched_models.fitting.request import Request
from edgesched_models.fitting.unlabelled.grading import grade
from edgesched_models.fitting.unlabelled.readings import present
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.windows import Windows

_GRADED_READINGS, _WINDOW = 50_000, 400
_LIMIT_ROWS = 5000
_ROOM = 1.2  # later logs stray further than those that the model was fitted to


def finished(model: Model, request: Request, data: Dataset, series: Series) -> Model:
    """With costs and limits, and with the slack under which none of these logs counts as a misfit."""
    series = series[Windows(series.steps, _WINDOW).sample(_GRADED_READINGS // len(model.sensors))]
    graded, sensors = grade(compile_model(model).build(model), series, _WINDOW), []
    for index, sensor in enumerate(model.sensors):
        slack = least_slack([graded.pairs(index, np.flatnonzero(~np.isnan(series.codes[index])))])
        slack = float(f"{_ROOM * slack:.2g}") if slack > DEFAULT_MISFIT_SLACK else slack
        sensors.append(with_limits(replace(sensor, misfit_slack=slack), _thinned(data, sensor.name)))
    schedule = Schedule(always=tuple(model.sensor_index[name] for name in data.always))
    return replace(model, name=request.name, step_seconds=data.step_seconds, sensors=tuple(sensors), schedule=schedule)


def _thinned(data: Dataset, name: str) -> Dataset:
    """If a sensor never gives a value twice in a row, a part of its log and its extremes show its limits as well."""
    column = data.sensors[name]
    if column.words or len(data.steps) < 2 * _LIMIT_ROWS or not np.diff(present(column.numbers)).all():
        return data
    extremes = [np.nanargmin(column.numbers), np.nanargmax(column.numbers)]
    rows = np.union1d(np.flatnonzero(column.filled)[:_LIMIT_ROWS], extremes)
    return replace(data, sensors={name: column[rows]}, steps=data.steps[rows])
