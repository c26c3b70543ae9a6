"""Which sensors no longer fit, how, and since when."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edgesched.arrays import Ints
from edgesched.filters.base import Filter
from edgesched.model import Model
from edgesched.model.responses import Binned, grade_ranks
from edgesched.model.sensors import Sensor
from edgesched.watch.misfit import OUTLYING
from edgesched_models.checking.results import SensorCheck, StandingAlarm, Verdict
from edgesched_models.checking.spells import FEWEST_READINGS, USUAL_SHARE, Tested, run_test, standing_alarms
from edgesched_models.fitting.unlabelled.grading import Graded, grade
from edgesched_models.fitting.unlabelled.healthy.change_model import is_change_model
from edgesched_models.fitting.unlabelled.series import Series, asset_names, time_of
from edgesched_models.recordings import Tape

_WINDOW = 2500
_MOST_RETRIED_ROWS, _MOST_RETRIED_SENSORS = 30_000, 8


def judge(
    belief_filter: Filter, series: Series, tapes: list[Tape], tell: Callable[[str], object]
) -> tuple[dict[str, SensorCheck], list[StandingAlarm]]:
    model = belief_filter.model
    graded = grade(belief_filter, series, _WINDOW, tell=tell)
    names = asset_names(each.recording for each in tapes)
    for chances, sensor in zip(graded.chances, model.sensors, strict=True):
        if sensor.levels:  # as on a gateway, an asset with no levels of its own is not tested
            chances[np.isin(names, sensor.levels.assets, invert=True)[series.assets]] = 1
    tested = [run_test(model, graded, series, sensor) for sensor in range(len(model.sensors))]
    misled, standing = _misled(belief_filter, series, tested, tell), standing_alarms(model, graded, series)
    spells = [[] if index in misled else each.spells for index, each in enumerate(tested)]
    changes: set[int] = set()  # the rows in which they began
    for _, rows in standing if is_change_model(model) else ():  # it knows only normal, so a lasting change is a misfit
        own = spells[_shown_by(model, graded, rows)]
        if len(rows) >= FEWEST_READINGS:
            own[:] = [*(each for each in own if series.assets[each[0]] != series.assets[rows[0]]), rows]
            changes.add(int(rows[0]))
    sensors = {}
    for index, (sensor, test) in enumerate(zip(model.sensors, tested, strict=True)):
        found = SensorCheck(_verdict(test, index in misled), test.readings, test.share)
        if own := sorted(spells[index], key=lambda rows: series.times[rows[0]]):
            assets = tuple(filter(None, (_locate(tapes, rows[0])[1] for rows in own)))
            how = "shows a lasting change" if own[0][0] in changes else _how(sensor, graded, index, own[0])
            found = replace(found, verdict="does not fit", since=_locate(tapes, own[0][0])[0], how=how, assets=assets)
        sensors[sensor.name] = found
    return sensors, [StandingAlarm(model.alarms[index].name, *_locate(tapes, rows[0])) for index, rows in standing]


def _verdict(test: Tested, is_misled: bool) -> Verdict:
    if test.readings < FEWEST_READINGS:
        return "too few readings"
    return "misled by others" if is_misled else "fits again" if test.share > USUAL_SHARE else "fits"


def _misled(belief_filter: Filter, series: Series, tested: list[Tested], tell: Callable[[str], object]) -> set[int]:
    """One wrong sensor misleads the filter, so that sound ones surprise it too. Those fit once it is set aside."""
    suspects = [index for index, each in enumerate(tested) if each.spells]
    if not 1 < len(suspects) <= _MOST_RETRIED_SENSORS:
        return set()
    tell(f"Testing {len(suspects)} sensors that misfit, each without the others.")
    rows = np.concatenate([np.arange(rows[0], rows[-1] + 1) for each in tested for rows in each.spells])
    series, sound = series[np.unique(rows)[-_MOST_RETRIED_ROWS:]], set()
    for sensor in suspects:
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
