"""`fit --track`: from a log's columns to a model file of numbers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edgesched.errors import InputError
from edgesched.model import Model, Schedule
from edgesched.model.durations import format_duration
from edgesched.model.numbers import LARGEST, Noisy, Number
from edgesched.model.sensors import Sensor
from edgesched.model.zones import zone_name
from edgesched_models.fitting.dataset import Dataset, gather
from edgesched_models.fitting.limits import with_limits
from edgesched_models.fitting.numbers.choosing import FEWEST_READINGS, choose_helper, choose_tracked, reading_sd
from edgesched_models.fitting.numbers.estimation import Estimated
from edgesched_models.fitting.numbers.number_log import NumberLog, joined_log
from edgesched_models.fitting.numbers.number_text import number_text
from edgesched_models.fitting.numbers.slack import misfit_slacks
from edgesched_models.fitting.request import Draft, Request
from edgesched_models.fitting.sensor_columns import sensor_named

MOST_TRACKED, MOST_HELPERS = 10, 24


def fit_numbers(request: Request, track: Sequence[str]) -> Draft:
    """Every other column of numbers is a helper."""
    if request.control:
        raise InputError("--control does not go with --track. Give the control as a column of numbers, with --always.")
    data = gather(request, tracked=track)
    columns, left_out = _columns(data)
    tracked = list(dict.fromkeys(sensor_named("--track", name, columns, left_out) for name in track))
    helpers = [name for name in columns if name not in tracked]
    _check_counts(tracked, helpers, data.always)
    zone = zone_name(given) if (given := data.recordings[0].zone) else None
    values = np.column_stack([data.sensors[name].without_unit().numbers for name in helpers + tracked])
    log, rng = joined_log(values, data.steps, data.recordings, zone), np.random.default_rng(request.seed)

    step = data.step_seconds
    found = [choose_helper(name, at, log, step, name in data.always, rng) for at, name in enumerate(helpers)]
    for name in tracked:
        request.tell(f"Fitting {name}.")
        earlier = [each.number for each in found]
        found.append(choose_tracked(name, earlier, log, step, rng))
    model = _model(request.name, [each.number for each in found], data, log, zone)
    preface = f"Fitted by `edgesched fit` to {len(values):,} rows of {request.files}."
    return Draft(number_text(model, preface, list(map(_remark, found))), _findings(model, found, data, log, left_out))


def _columns(data: Dataset) -> tuple[dict[str, Any], dict[str, str]]:
    """The columns that can be numbers, and why each other cannot."""
    columns, left_out = {}, dict(data.left_out)
    for name, column in data.sensors.items():
        numbers = column.without_unit().numbers
        if (count := np.count_nonzero(~np.isnan(numbers))) < FEWEST_READINGS:
            left_out[name] = "holds text" if column.words else f"{count} readings, where a fit needs {FEWEST_READINGS}"
        elif np.nanmax(np.abs(numbers)) > LARGEST / 1000:
            left_out[name] = f"has readings beyond {LARGEST / 1000:g}; name a code for no reading with --missing"
        else:
            columns[name] = column
    for name in data.always:
        sensor_named("--always", name, columns, left_out)
    return columns, left_out


def _check_counts(tracked: list[str], helpers: list[str], always: Sequence[str]) -> None:
    if len(tracked) > MOST_TRACKED:
        raise InputError(
            f"--track names {len(tracked)} columns; the limit is {MOST_TRACKED}. Split them between models."
        )
    if len(helpers) > MOST_HELPERS:
        raise InputError(
            f"{len(helpers)} other columns could help; the limit is {MOST_HELPERS}. Choose with --sensors."
        )
    if set(tracked) <= set(always):
        raise InputError(
            f"--always reads {', '.join(tracked)} in every step, which leaves nothing to estimate. Drop it."
        )


def _model(name: str, numbers: list[Number], data: Dataset, log: NumberLog, zone: str | None) -> Model:
    data = replace(data, sensors={each.name: data.sensors[each.name].without_unit() for each in numbers})
    sensors = [
        with_limits(Sensor(number.name, (index,), Noisy(reading_sd(log.values[:, index]))), data)
        for index, number in enumerate(numbers)
    ]
    sensors = [replace(each, usual=_usual(each, number)) for each, number in zip(sensors, numbers, strict=True)]
    always = tuple(index for index, each in enumerate(numbers) if each.name in data.always)
    model = Model(
        name,
        (),
        tuple(sensors),
        schedule=Schedule(always=always),
        step_seconds=data.step_seconds,
        numbers=tuple(numbers),
    )
    slacks = zip(sensors, misfit_slacks(model, log), strict=True)
    zone = zone if any(each.daily for each in numbers) else None
    return replace(model, sensors=tuple(replace(each, misfit_slack=slack) for each, slack in slacks), timezone=zone)


def _usual(sensor: Sensor, number: Number) -> tuple[float, float]:
    """A tracked number may really set a record, which this would clip. A helper has seasons that the logs lack."""
    low, high = sensor.usual
    return (float(f"{2 * low - high:.12g}"), float(f"{2 * high - low:.12g}")) if number.helper else (-np.inf, np.inf)


def _is_held(number: Number) -> bool:
    return not (number.swings or number.follows or number.daily or number.trend)


def _remark(found: Estimated) -> str:
    if found.number.helper:
        return ""
    if _is_held(found.number):
        return "The logs support nothing better than holding the last reading."
    return f"Over gaps in held-out time, its mean error was {found.error:.3g}; holding's was {found.hold_error:.3g}."


def _findings(
    model: Model, found: list[Estimated], data: Dataset, log: NumberLog, left_out: dict[str, str]
) -> dict[str, Any]:
    numbers = {
        each.number.name: {
            "readings": int(np.count_nonzero(~np.isnan(log.values[:, index]))),
            "error": each.error,
            "hold_error": each.hold_error,
            "held": _is_held(each.number),
            "scale": "plain" if each.number.warp.is_straight else "proportional",
            "daily": bool(each.number.daily or any(swing.period for swing in each.number.swings)),
            "follows": [model.numbers[other].name for other in each.number.followed],
        }
        for index, each in enumerate(found)
        if not each.number.helper
    }
    warnings = list(data.notes)
    if costly := [each.name for each in model.numbers if each.helper and each.name not in data.always]:
        warnings.append(
            f"Reading {', '.join(costly)} is paid for from the budget. Give --always for each that is free, "
            "or choose the columns with --sensors."
        )
    step = format_duration(model.step_seconds)
    counts = {"rows": len(log.steps), "step": step, "gaps": data.gap_count}
    return counts | {"numbers": numbers, "left_out": left_out, "warnings": warnings}
