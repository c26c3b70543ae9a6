"""Filtering parts of the logs with tables that were counted without them: how right the model is, and how surprised."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.model import Model
from edgesched.model.responses import Categorical
from edgesched.watch.misfit import least_slack
from edgesched_models.compiler import compile_model
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.fitting.labelled.channels import FOLDS, Channel, folds_of
from edgesched_models.fitting.labelled.estimation import Structure

_PARTS = 4
_MOST_WINDOWS, _READS_A_WINDOW = 8, 200  # in each part
_READS_A_SPELL, _LONGEST_PAUSE = 40, 10
_MOST_SENSORS = 32  # that are read; the weaker ones get the greatest slack of those
_LASTING_SLACK, _TEMPERED_SLACK = 1.5, 3.0  # nats
_MISFITS = 0.005  # the share of held-out readings that may be flagged


@dataclass(frozen=True, eq=False)
class Validation:
    """Averaged over the variables, with every sensor read once in `every` steps."""

    every: int
    accuracy: float
    confidence: float
    log_loss: float
    slacks: list[float]  # each sensor's `misfit_slack`


@dataclass(frozen=True, eq=False)
class _Trial:
    sensors: list[int]
    every: int
    scores: list[Floats] = field(default_factory=list)  # each is [hit, confidence or loss; labelled row]
    runs: dict[int, list[list[tuple[int, float]]]] = field(default_factory=lambda: defaultdict(list))  # by sensor


def validate(structure: Structure) -> Validation:
    data, channels = structure.data, structure.channels
    strongest = sorted(range(len(channels)), key=lambda at: (-sum(channels[at].gains.values()), channels[at].name))
    spells = np.any([data.run_starts(variable) for variable in range(len(data.sizes))], axis=0).sum()
    every = int(np.clip(np.ptp(data.labelled) / spells / _READS_A_SPELL, 1, _LONGEST_PAUSE))
    trial, parts = _Trial(strongest[:_MOST_SENSORS], every), folds_of(data) * _PARTS // FOLDS
    for part in range(_PARTS):
        _filter(trial, data, structure.model(parts != part), _windows(data.labelled[parts == part], every))
    slacks = {at: least_slack(trial.runs[at], _MISFITS) for at in trial.sensors}
    widened = [_for_drift(slacks.get(at, max(slacks.values())), channel) for at, channel in enumerate(channels)]
    accuracy, confidence, loss = np.hstack(trial.scores).mean(axis=1).tolist()
    return Validation(every, accuracy, confidence, loss, [round(each, 2) for each in widened])


def _for_drift(slack: float, channel: Channel) -> float:
    """Lasting errors differ more on a new day than within the logs. The model allows for that where it tempers."""
    return max(slack, _LASTING_SLACK * channel.lasting) + _TEMPERED_SLACK * channel.lasting * (1 - channel.temper)


def _windows(labelled: Ints, every: int) -> Ints:
    """[step, window] rows, spread evenly. Each window ends at a labelled row."""
    span = labelled[-1] - labelled[0] + 1
    length = min(span, _READS_A_WINDOW * every)
    ends = np.linspace(labelled[0] + length - 1, labelled[-1], min(span // length, _MOST_WINDOWS))
    rows: Ints = np.unique(labelled[labelled.searchsorted(ends)]) + np.arange(1 - length, 1)[:, None]
    return rows


def _filter(trial: _Trial, data: Dataset, model: Model, windows: Ints) -> None:
    belief_filter, count = compile_model(model).build(model), windows.shape[1]
    codes = {sensor: _codes(data, model, sensor, windows) for sensor in trial.sensors}
    runs: dict[int, list[list[tuple[int, float]]]] = {sensor: [[] for _ in range(count)] for sensor in codes}
    beliefs, marginals, starts = belief_filter.start(count), [], data.is_first[windows]
    for step, rows in enumerate(windows):
        if starts[step].any():
            beliefs[np.flatnonzero(starts[step])] = belief_filter.start(int(starts[step].sum()))
        beliefs = belief_filter.predict(beliefs, data.controls[rows] if model.controls else -1)
        for sensor, own in codes.items() if step % trial.every == 0 else ():
            if len(read := np.flatnonzero(~np.isnan(own[step]))):
                beliefs[read], evidence = belief_filter.update(beliefs[read], sensor, own[step, read])
                for window, cell, chance in zip(
                    read.tolist(), *(each.tolist() for each in evidence.grades()), strict=True
                ):
                    runs[sensor][window].append((cell, chance))
        marginals.append(belief_filter.marginals(beliefs))
    for sensor, own_runs in runs.items():
        trial.runs[sensor] += own_runs
    known = data.labels[windows, 0] >= 0
    for labels, place in zip(data.labels[windows][known].T, belief_filter.value_slices, strict=True):
        chances = np.array(marginals)[known][:, place]
        losses = -np.log(chances[np.arange(len(labels)), labels])
        trial.scores.append(np.array([chances.argmax(axis=1) == labels, chances.max(axis=1), losses]))


def _codes(data: Dataset, model: Model, index: int, rows: Ints) -> Floats:
    """The readings as the filter takes them; NaN where there are none."""
    sensor = model.sensors[index]
    column = data.sensors[sensor.name][rows.ravel()]
    if not isinstance(sensor.response, Categorical):
        return column.numbers.reshape(rows.shape)
    places = column.places_in(sensor.response.readings).reshape(rows.shape)
    return np.where(places < 0, np.nan, places)
