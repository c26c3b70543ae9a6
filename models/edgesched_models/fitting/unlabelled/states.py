"""`fit --states N`: find the states, and describe them so that a person can name them."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.errors import InputError
from edgesched.model import Model, Variable
from edgesched.model.durations import format_duration
from edgesched.model.gaussian import Gaussian
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.dataset import gather
from edgesched_models.fitting.model_text import model_text
from edgesched_models.fitting.request import Draft, Request
from edgesched_models.fitting.sensor_columns import MOST_VALUES
from edgesched_models.fitting.unlabelled.describing import describe_readings, in_words
from edgesched_models.fitting.unlabelled.em import find_states
from edgesched_models.fitting.unlabelled.finishing import finished
from edgesched_models.fitting.unlabelled.pooled import pooled_sensors
from edgesched_models.fitting.unlabelled.readings import significant

_ROWS_A_STATE = 30
_MOST_LEVELS = 12  # a sensor with no more values than this is not taken as Gaussian
_MOST_CELLS = 1 << 27  # rows x states
_ALIKE = 0.85  # the overlap of two states' readings, which is that of Gaussians 1.1 sd apart


def fit_states(request: Request, count: int) -> Draft:
    if not 2 <= count <= MOST_VALUES:
        raise InputError(f"--states is {count}; it must be from 2 to {MOST_VALUES}.")
    data = gather(request)
    sensors, series, notes = pooled_sensors(data, _MOST_LEVELS)
    if (rows := int(series.read.sum())) < _ROWS_A_STATE * count:
        raise InputError(
            f"{request.files}: too little data: {rows:,} rows have a reading, and {count} states need at least "
            f"{_ROWS_A_STATE * count:,}. Give more logs, or ask for fewer states."
        )
    if len(series) * count > _MOST_CELLS:
        raise InputError(
            f"{request.files}: has {len(series):,} rows; for {count} states the limit is {_MOST_CELLS // count:,}. "
            "Give a longer --step, or choose a span with --from and --until."
        )
    found = find_states(sensors, series, count, request.seed, request.tell)
    order = _order(found.model)
    model, weights = _renamed(found.model, order), found.smoothed.weights[:, order]
    (variable,), likeliest = model.variables, weights.argmax(axis=1)
    spells = np.bincount(likeliest[np.diff(likeliest, prepend=-1) != 0], minlength=count)
    states: dict[str, Any] = {
        str(name): {
            "share": float(variable.initial[state]),
            "spells": int(spells[state]),
            "mean_stay_seconds": data.step_seconds / float(1 - variable.table[state, state]),
            "readings": {
                sensor.name: describe_readings(sensor, codes, weights[:, state])
                for sensor, codes in zip(sensors, series.codes, strict=True)
            },
        }
        for state, name in enumerate(variable.values)
    }
    preface = (
        f"Fitted by `edgesched fit --states {count}` to {rows:,} rows of {request.files}. Give the states names in "
        "`values`, in the same order, and add an alarm for any that matters."
    )
    remarks = [
        "; ".join(f"{name}: {in_words(each['readings'][s.name])}" for name, each in states.items()) for s in sensors
    ]
    findings = {
        "rows": len(series),
        "step": format_duration(data.step_seconds),
        "states": states,
        "log_likelihood_per_row": float(found.smoothed.evidence.mean()),
        "left_out": data.left_out,
        "warnings": data.notes + notes + _doubts(model, rows),
    }
    return Draft(model_text(finished(model, request, data, series), preface, remarks), findings)


def _order(model: Model) -> Ints:
    """By the sensor that best tells the states apart, so that their numbers mean something."""
    table = min((each.response.table for each in model.sensors), key=lambda each: _overlaps(each).sum())
    return np.argsort(table @ np.arange(table.shape[1]), kind="stable")


def _overlaps(table: Floats) -> Floats:
    """[row, row] Bhattacharyya coefficients."""
    overlaps: Floats = np.sqrt(table) @ np.sqrt(table).T
    return overlaps


def _renamed(model: Model, order: Ints) -> Model:
    def reordered(sensor: Sensor) -> Sensor:
        response = sensor.response
        if not isinstance(response, Gaussian):
            return replace(sensor, response=replace(response, table=response.table[order]))  # type: ignore[type-var]
        mean, sd = (significant(each[order], response.sd.min(), 5) for each in (response.mean, response.sd))
        return replace(sensor, response=Gaussian(mean, sd))

    (old,), names = model.variables, tuple(f"state_{number + 1}" for number in range(len(order)))
    variable = Variable("state", names, old.initial[order], (0,), old.table[np.ix_(order, order)])
    return replace(model, variables=(variable,), sensors=tuple(map(reordered, model.sensors)))


def _doubts(model: Model, rows: int) -> list[str]:
    (variable,) = model.variables
    overlaps = np.prod([_overlaps(each.response.table) for each in model.sensors], axis=0)
    thin = [
        f"{name} holds only {share * rows:.0f} rows, too few to trust. Give more logs, or ask for fewer states."
        for name, share in zip(variable.values, variable.initial, strict=True)
        if share * rows < _ROWS_A_STATE
    ]
    return thin + [
        f"{variable.values[one]} and {variable.values[other]} read nearly alike. Fewer states may do."
        for one, other in combinations(range(variable.size), 2)
        if overlaps[one, other] > _ALIKE
    ]
