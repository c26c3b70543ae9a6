"""Which sensors no longer fit, how, and since when."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgesched.arrays import Ints
from edgesched.filters.base import Filter
from edgesched.model import Model
from edgesched.model.responses import Binned, grade_ranks
from edgesched.model.sensors import Sensor
from edgesched.watch.misfit import OUTLYING
from edgesched_models.checking.results import SensorCheck, StandingAlarm, Verdict
from edgesched_models.checking.scaling import find_scaled
from edgesched_models.checking.spells import (
    FEWEST_READINGS,
    USUAL_SHARE,
    Tested,
    by_asset,
    recurring_alarms,
    run_test,
    standing_alarms,
    too_steady,
)
from edgesched_models.fitting.unlabelled.grading import Graded, grade
from edgesched_models.fitting.unlabelled.healthy.change_model import is_change_model
from edgesched_models.fitting.unlabelled.series import Series, asset_names, time_of
from edgesched_models.recordings import Tape

_WINDOW = 2500
_MOST_RETRIED_ROWS, _MOST_RETRIED_SENSORS = 30_000, 8


class _Misfit(NamedTuple):
    """Of one sensor on one asset."""

    rows: Ints  # since it began
    how: str


def judge(
    belief_filter: Filter, series: Series, tapes: list[Tape], tell: Callable[[str], object]
) -> tuple[dict[str, SensorCheck], list[StandingAlarm]]:
    model, names = belief_filter.model, asset_names(each.recording for each in tapes)
    steady = [too_steady(each, codes, series.steps) for each, codes in zip(model.sensors, series.codes, strict=True)]
    series = series.on_common_scale(model.sensors, names)
    graded = grade(belief_filter, series, _WINDOW, tell=tell)
    for sensor, chances, rows in zip(model.sensors, graded.chances, steady, strict=True):  # as on a gateway
        chances[rows] = 0
        if sensor.levels:
            chances[np.isin(names, sensor.levels.assets, invert=True)[series.assets]] = 1
    tested = [run_test(model, graded, series, sensor) for sensor in range(len(model.sensors))]
    standing = standing_alarms(model, graded, series)
    plain = _changes(model, graded, series, standing) if is_change_model(model) else _scalings(model, series)
    for own, test, rows in zip(plain, tested, steady, strict=True):
        own[:0] = [_Misfit(each, "hardly varies, as if it were stuck") for each in test.spells if each[-1] in rows]
    # A model of healthy running would take a sensor that is tried alone for a change, and so call it sound.
    misled = set() if is_change_model(model) else _misled(belief_filter, series, tested, plain, tell)
    sensors = {}
    for index, (sensor, test) in enumerate(zip(model.sensors, tested, strict=True)):
        others = [_Misfit(rows, _how(sensor, graded, index, rows)) for rows in test.spells if index not in misled]
        on_assets = {series.assets[each.rows[0]]: each for each in (*others, *reversed(plain[index]))}
        found = SensorCheck(_verdict(test, index in misled), test.readings, test.share)
        if own := sorted(on_assets.values(), key=lambda each: series.times[each.rows[0]]):
            assets = tuple(filter(None, (names[series.assets[each.rows[0]]] for each in own)))
            found = replace(
                found, verdict="does not fit", since=_locate(tapes, own[0].rows[0])[0], how=own[0].how, assets=assets
            )
        sensors[sensor.name] = found
    return sensors, [StandingAlarm(model.alarms[index].name, *_locate(tapes, rows[0])) for index, rows in standing]


def _changes(model: Model, graded: Graded, series: Series, standing: list[tuple[int, Ints]]) -> list[list[_Misfit]]:
    """By sensor. A model of healthy running knows only normal, so a lasting change is a misfit."""
    found: list[list[_Misfit]] = [[] for _ in model.sensors]
    for rows in (*recurring_alarms(model, graded, series), *(rows for _, rows in standing)):
        if len(rows) >= FEWEST_READINGS:
            found[_shown_by(model, graded, rows)].append(_Misfit(rows, "shows a lasting change"))
    return found


def _scalings(model: Model, series: Series) -> list[list[_Misfit]]:
    """By sensor."""
    return [
        [
            _Misfit(each.rows, f"reads about {float(f'{each.factor:.2g}'):g} times what is expected")
            for each in find_scaled(sensor.response, codes, by_asset(np.flatnonzero(~np.isnan(codes)), series))
        ]
        for sensor, codes in zip(model.sensors, series.codes, strict=True)
    ]


def _verdict(test: Tested, is_misled: bool) -> Verdict:
    if test.readings < FEWEST_READINGS:
        return "too few readings"
    return "misled by others" if is_misled else "fits again" if test.share > USUAL_SHARE else "fits"


def _misled(
    belief_filter: Filter,
    series: Series,
    tested: list[Tested],
    plain: list[list[_Misfit]],
    tell: Callable[[str], object],
) -> set[int]:
    """One wrong sensor misleads the filter, so that sound ones surprise it too. Those fit once it is set aside.

    A sensor whose fault is `plain` is not tried again.
    """
    suspects = [index for index, each in enumerate(tested) if each.spells or plain[index]]
    doubtful = [index for index in suspects if not plain[index]]
    if not doubtful or not 1 < len(suspects) <= _MOST_RETRIED_SENSORS:
        return set()
    tell(f"Testing {len(suspects)} sensors that misfit, each without the others.")
    rows = np.concatenate([np.arange(rows[0], rows[-1] + 1) for each in tested for rows in each.spells])
    series, sound = series[np.unique(rows)[-_MOST_RETRIED_ROWS:]], set()
    for sensor in doubtful:
        codes = series.codes.copy()
        codes[[other for other in suspects if other != sensor]] = np.nan
        alone = replace(series, codes=codes)
        test = run_test(belief_filter.model, grade(belief_filter, alone, _WINDOW), alone, sensor)
        if test.readings >= FEWEST_READINGS and test.share <= USUAL_SHARE:
            sound.add(sensor)
    return sound if len(sound) < len(suspects) else set()  # else they only disagree, and any may be wrong


def _shown_by(model: Model, graded: Graded, rows: Ints) -> int:
    sign = model.variables[1].values[1 + np.bincount(graded.modes[rows, 1], minlength=2)[1:].argmax()]
    return model.sensor_index.get(str(sign).rpartition(" ")[0], 0)


def _how(sensor: Sensor, graded: Graded, index: int, rows: Ints) -> str:
    cells, chances = graded.cells[index, rows], graded.chances[index, rows]
    if (cells == OUTLYING[0]).mean() > USUAL_SHARE * 4:
        return "reads far outside its usual range"
    if sensor.response.readings:
        return "gives its readings in other shares than expected"
    count = len(sensor.response.edges) + 1 if isinstance(sensor.response, Binned) else grade_ranks(np.ones(1))[0][0] + 1
    # If the model were true, each cell's readings would sum to the same weight.
    weights = np.sqrt(np.bincount(cells[cells >= 0], 1 / np.maximum(chances[cells >= 0], 1e-4), count))
    places = np.linspace(-1, 1, count)
    if abs(lean := np.average(places, weights=weights)) > 0.15:
        return f"reads {'higher' if lean > 0 else 'lower'} than expected"
    return f"varies {'more' if np.average(places**2, weights=weights) > np.mean(places**2) else 'less'} than expected"


def _locate(tapes: list[Tape], row: int) -> tuple[str, str | None]:
    """A row's time, and its asset."""
    for recording in (tape.recording for tape in tapes):
        if row < len(recording):
            break
        row -= len(recording)
    return time_of(recording, row), recording.asset
