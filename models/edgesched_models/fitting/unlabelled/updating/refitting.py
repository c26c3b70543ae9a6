"""The update of a fitted model from labelled logs: its tables are estimated afresh, as `fit --state` does."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgesched.arrays import Bools, Floats
from edgesched.filters.discrete.weights import Weighted
from edgesched.model import Model
from edgesched.model.gaussian import Gaussian
from edgesched.model.responses import Response
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.counting import normalised, totals
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.fitting.labelled.estimation import find_structure
from edgesched_models.fitting.labelled.validation import validate
from edgesched_models.fitting.limits import with_limits
from edgesched_models.fitting.model_text import model_text
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.smoothing import MOST_STATES, smooth
from edgesched_models.fitting.unlabelled.updating.changes import row_text
from edgesched_models.fitting.unlabelled.updating.densities import value_means
from edgesched_models.fitting.unlabelled.updating.editing import Document, Edits
from edgesched_models.fitting.unlabelled.updating.refusal import HeldOut, Refusal
from edgesched_models.fitting.unlabelled.windows import Windows
from edgesched_models.recordings import Column, Tape

_FEWEST_ROWS = 30  # with readings, of each value
_PARTS, _HELD_OUT = 8, (2, 6)
_SCORED_CELLS, _WINDOW = 1 << 22, 500
_SWAPPED = 0.3  # how much more of the labels the old model gets right with its values swapped
_VARIABLE_KEYS = ("regimes", "parents", "transition")
_SENSOR_KEYS = ("watches", "usual", "misfit_slack", "edges", "likelihood")


def refit_tables(
    old: Model, series: Series, tapes: list[Tape], document: Document, tell: Callable[[str], object]
) -> tuple[Edits, dict[str, Any]] | None:
    """None where the old tables should be leaned on instead: the logs lack too much, or the new ones are no better."""
    held = np.isin(np.arange(len(series)) * _PARTS // len(series), _HELD_OUT)
    if not (_has_fitted_form(old, document) and _shows_everything(old, series.hiding(held))):
        return None
    tell("Fitting to the labels, with a quarter of the time held out.")
    trial = find_structure(_dataset(old, series.hiding(held), tapes)).model()
    if not _has_same_sensors(old, trial) or max(old.state_count, trial.state_count) > MOST_STATES:
        return None
    scored = series[held & (series.labels >= 0).all(axis=0)]
    if not len(scored):
        return None
    scored = scored[Windows(scored.steps, _WINDOW).sample(_SCORED_CELLS // max(old.state_count, trial.state_count))]
    before, after = _chances(old, scored), _chances(trial, scored)
    _require_same_meanings(old, scored, before)
    held_out = HeldOut(len(scored), _log_score(before, scored), _log_score(after, scored))
    if held_out.gain <= 0:
        return None
    tell("Fitting to all of the labels.")
    structure = find_structure(data := _dataset(old, series, tapes))
    new = structure.model()
    pairs = zip(new.sensors, validate(structure).slacks, strict=True)
    new = replace(new, sensors=tuple(replace(with_limits(each, data), misfit_slack=slack) for each, slack in pairs))
    findings = {
        "labelled_rows": len(data.labelled),
        "moved": _moved(old, new),
        "held_out": {"labels": held_out.readings, "gain": held_out.gain},
        "warnings": [],
    }
    return _edits(old, new, document), findings


def _has_fitted_form(model: Model, document: Document) -> bool:
    """Gaussians, shorthands and a control's `set` are a person's own choices, which a fresh fit would lose."""
    controls = [document.plain("controls", name) for name in model.control_index]
    moves = [
        *document.plain("variables").values(),
        *(t for each in controls for t in each.get("variables", {}).values()),
    ]
    return (
        all("transition" in each for each in moves)
        and not any("set" in each for each in controls)
        and not any(isinstance(each.response, Gaussian) for each in model.sensors)
    )


def _shows_everything(model: Model, series: Series) -> bool:
    """Whether most of the time is labelled, with each value, sensor and control in it."""
    known: Bools = (series.labels >= 0).all(axis=0) & series.read
    rows = [
        np.bincount(own[known], minlength=len(v.values)) for own, v in zip(series.labels, model.variables, strict=True)
    ]
    return bool(
        known.sum() > series.read.sum() / 2
        and all(len(each) > 1 and each.min() >= _FEWEST_ROWS for each in rows)
        and np.count_nonzero(~np.isnan(series.codes[:, known]), axis=1).min() >= _FEWEST_ROWS
        and np.isin(np.arange(len(model.controls)), series.controls[known]).all()
    )


def _has_same_sensors(old: Model, new: Model) -> bool:
    pairs = zip(old.sensors, new.sensors, strict=True)
    return all(set(was.response.readings) == set(now.response.readings) for was, now in pairs)


def _dataset(model: Model, series: Series, tapes: list[Tape]) -> Dataset:
    """With the model's own names, and its order of values."""
    columns = {
        each.name: Column.of(np.nan_to_num(codes, nan=-1).astype(int), listed)
        if (listed := each.response.readings)
        else Column(codes)
        for each, codes in zip(model.sensors, series.codes, strict=True)
    }
    return Dataset(
        states={each.name: each.values for each in model.variables},
        labels=np.where((series.labels >= 0).all(axis=0), series.labels, -1).T.astype(int),
        sensors=columns,
        costs={each.name: each.cost for each in model.sensors},
        always=(),
        control_column=model.control_column,
        control_names=tuple(model.control_index),
        controls=series.controls,
        steps=series.steps,
        step_seconds=model.step_seconds,
        recordings=[each.recording for each in tapes],
        left_out={},
        notes=[],
    )


def _chances(model: Model, series: Series) -> list[Floats]:
    """For each variable: [row, value], from the readings alone."""
    smoothed = smooth(model, series.unlabelled(), Windows(series.steps, _WINDOW))
    marginals = smoothed.filter.marginals(Weighted(smoothed.weights))
    return [marginals[:, each] for each in smoothed.filter.value_slices]


def _log_score(chances: list[Floats], series: Series) -> float:
    """The floor keeps a few sure mistakes from deciding it."""
    rows = np.arange(len(series))
    return sum(float(np.log(0.01 + each[rows, own]).sum()) for each, own in zip(chances, series.labels, strict=True))


def _require_same_meanings(old: Model, series: Series, chances: list[Floats]) -> None:
    for variable, labels, own in zip(old.variables, series.labels, chances, strict=True):
        confusion = normalised(totals((labels, own.argmax(axis=1)), (own.shape[1],) * 2) + 1e-9)
        values, matched = linear_sum_assignment(confusion, maximize=True)
        swapped = values[matched != values]
        # A drift piles values onto one another. Only a swap leaves each of them plainly in another's place.
        if len(swapped) and (confusion[swapped, matched[swapped]] - confusion[swapped, swapped]).min() > _SWAPPED:
            raise Refusal.of_swap(variable, swapped[0], matched[swapped[0]])


def _edits(old: Model, new: Model, document: Document) -> Edits:
    fresh = Document(model_text(new, "", [""] * len(new.sensors)))
    paths: list[tuple[str, ...]] = [
        ("sensors", name, key) for name in old.sensor_index for key in (*_SENSOR_KEYS, "readings")
    ]
    for name in old.variable_index:
        is_listed = isinstance(document.plain("variables", name, "initial"), list)  # else it names a value, and stays
        paths += [("variables", name, key) for key in (*_VARIABLE_KEYS, *["initial"] * is_listed)]
        paths += [
            ("controls", each, "variables", name, key) for each in old.control_index for key in _VARIABLE_KEYS[1:]
        ]
    return {path: fresh.item(*path) for path in paths if fresh.plain(*path) != document.plain(*path)}


def _moved(old: Model, new: Model) -> list[dict[str, Any]]:
    """What each sensor reads under each value."""
    return [
        {
            "part": was.name,
            "when": f"{variable.name} = {value}",
            "before": row_text(_by_value(old, was, index), place),
            "after": row_text(_by_value(new, now, index), place),
        }
        for was, now in zip(old.sensors, new.sensors, strict=True)
        for index, variable in enumerate(old.variables)
        for place, value in enumerate(variable.values)
        if index in was.watches and index in now.watches
    ]


def _by_value(model: Model, sensor: Sensor, index: int) -> Response:
    """With a row for each value of one variable."""
    rows = value_means(model, sensor, index)
    return replace(sensor.response, table=rows @ sensor.response.table)  # type: ignore[type-var]
