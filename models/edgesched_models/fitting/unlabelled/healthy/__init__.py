"""`fit --healthy`: from normal running alone, a model that says when something has changed."""

from dataclasses import replace
from typing import Any

import numpy as np

from edgesched.errors import InputError
from edgesched.model.durations import format_duration
from edgesched.model.gaussian import Gaussian
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.dataset import Dataset, gather
from edgesched_models.fitting.model_text import model_text
from edgesched_models.fitting.request import Draft, Request
from edgesched_models.fitting.unlabelled.describing import describe_readings, in_words
from edgesched_models.fitting.unlabelled.finishing import finished
from edgesched_models.fitting.unlabelled.healthy.asset_levels import find_levels
from edgesched_models.fitting.unlabelled.healthy.change_model import CONDITION, change_model
from edgesched_models.fitting.unlabelled.healthy.false_alarms import DEFAULT_RATE, calibrate, parse_rate
from edgesched_models.fitting.unlabelled.healthy.margins import Margin, find_margin
from edgesched_models.fitting.unlabelled.healthy.modes import Modes, find_modes
from edgesched_models.fitting.unlabelled.pooled import pooled_sensors
from edgesched_models.fitting.unlabelled.readings import resolution, significant
from edgesched_models.fitting.unlabelled.series import Series, asset_names
from edgesched_models.recordings.names import plain_name
from edgesched_models.recordings.recording import DAY

FEWEST_READINGS = 60
MOST_SENSORS = 60
_MOST_CHANCE = 1e-3  # of a false alarm in one step; at more, a single odd reading would raise one
_PREFACE = (
    "Fitted by `edgesched fit --healthy` to {rows:,} rows of {files}, for at most {accepted} false alarms. "
    "`condition` says whether anything has changed, and `shown_by` says which sensor shows it. "
    "The regimes are the modes of normal running, each with a small change, a large one, and one that it hides."
)


def fit_healthy(request: Request, false_alarms: str | None = None) -> Draft:
    """`false_alarms` is the rate that the user accepts, such as "2/week"."""
    accepted = (false_alarms or DEFAULT_RATE).strip()
    rate, data = parse_rate(accepted), _usable(request)
    chance, names = min(rate * data.step_seconds, _MOST_CHANCE), asset_names(data.recordings)
    sensors, series, notes = pooled_sensors(data)
    resolutions, sensors = list(map(resolution, series.codes)), _with_levels(sensors, series, names)
    series = series.on_common_scale(sensors, names)
    modes = find_modes(sensors, series, request.seed, request.tell)
    margins = [
        find_margin(each, codes, series, modes, chance / len(sensors), finest)
        for each, codes, finest in zip(sensors, series.codes, resolutions, strict=True)
    ]
    request.tell("Counting the alarms that these logs would raise.")
    margins, counted = calibrate(margins, modes, series, chance)
    findings: dict[str, Any] = {
        "rows": len(series),
        "step": format_duration(data.step_seconds),
        "assets": len(names),
        "with_own_levels": [each.name for each in sensors if each.levels],
        "modes": _describe(modes, sensors, series),
        "sensors": {each.name: each.describe() for each in margins},
        "false_alarms": {
            "accepted": accepted,
            "a_day": chance * len(names) * DAY / data.step_seconds,
            "in_logs": counted.alarms,
            "seconds_tried": counted.steps * data.step_seconds,
        },
        "left_out": data.left_out,
        "warnings": data.notes + notes + counted.warnings(margins, chance),
    }
    model = finished(change_model(margins, modes, chance), request, data, series)
    own = (
        replace(_with_room_for_changes(each), levels=was.levels, misfit_slack=max(each.misfit_slack, margin.slack))
        for each, was, margin in zip(model.sensors, sensors, margins, strict=True)
    )
    preface = _PREFACE.format(rows=len(series), files=request.files, accepted=accepted)
    remarks = [_remark(each, findings["modes"]) for each in margins]
    return Draft(model_text(replace(model, sensors=tuple(own)), preface, remarks), findings)


def _usable(request: Request) -> Dataset:
    data, left_out = gather(request, keep_constant=True), {}
    for name, column in data.sensors.items():
        if plain_name(name) == CONDITION:
            left_out[name] = "it has the name of the state"
        elif column.filled.sum() < FEWEST_READINGS:
            left_out[name] = f"under {FEWEST_READINGS} readings"
    sensors = {name: column for name, column in data.sensors.items() if name not in left_out}
    _check_size(request, len(sensors))
    always = tuple(each for each in data.always if each in sensors)
    return replace(data, sensors=sensors, always=always, left_out=data.left_out | left_out)


def _with_levels(sensors: tuple[Sensor, ...], series: Series, names: list[str]) -> tuple[Sensor, ...]:
    numbers = np.where([[not each.response.readings] for each in sensors], series.codes, np.nan)
    levels = find_levels({name: own for name, own in zip(names, series.split(numbers), strict=True) if name})
    return tuple(replace(each, levels=levels.get(index)) for index, each in enumerate(sensors))


def _describe(modes: Modes, sensors: tuple[Sensor, ...], series: Series) -> list[dict[str, Any]]:
    pairs = list(zip(sensors, series.codes, strict=True))
    return [
        {
            "share": share,
            "readings": {each.name: describe_readings(each, codes, modes.of_row == mode) for each, codes in pairs},
        }
        for mode, share in enumerate(modes.shares.tolist())
    ]


def _with_room_for_changes(sensor: Sensor) -> Sensor:
    """An outlier counts as the nearest usual reading, so the usual range must take in a large change."""
    if not isinstance(response := sensor.response, Gaussian):
        return sensor
    ends = np.array([(response.mean - response.sd).min(), (response.mean + response.sd).max()])
    low, high = significant(ends, ends[1] - ends[0], 3).tolist()
    return replace(sensor, usual=(low, high))


def _check_size(request: Request, sensors: int) -> None:
    if not sensors:
        raise InputError(
            f"{request.files}: too little data: no sensor has {FEWEST_READINGS} readings, which is the least that "
            "shows what is normal. Give longer logs, with every mode of normal running in them."
        )
    if sensors > MOST_SENSORS:
        raise InputError(
            f"{request.files}: has {sensors} sensors; the limit for --healthy is {MOST_SENSORS}. Choose with "
            "--sensors, or give --asset if they belong to several like machines."
        )


def _remark(margin: Margin, modes: list[dict[str, Any]]) -> str:
    normal = ", or ".join(dict.fromkeys(in_words(each["readings"][margin.name]) for each in modes))
    return f"Normal is {normal}. A change is {margin.describe()['change']}."
