"""Choosing regimes and tempering by filtering whole parts of the training time that the tables have not seen."""

import math
from dataclasses import dataclass, replace

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters import make_filter
from edgesched.model import Model
from edgesched.sensors import Categorical
from edgesched.sequence import filter_codes
from edgesched_models.compiler import compile_model
from edgesched_models.fitting.channels import Channel
from edgesched_models.fitting.counting import normalised
from edgesched_models.fitting.dataset import FOLDS, Dataset
from edgesched_models.fitting.estimation import Counts, choose_parents
from edgesched_models.fitting.regimes import Split, assign_regimes

_SPLITS = (Split("levels", 2), Split("phases", 2), Split("levels", 3), Split("phases", 4), Split("levels", 5))
_TEMPERS = (1.0, 0.6, 0.3)
_FLOORS = (1e-3, 0.0)
_MOST_STATES_WITH_REGIMES = 128
_LONGEST_WINDOW = 8000  # rows filtered in each fold
_BETTER = 0.99  # a change must cut the loss to this share


@dataclass(frozen=True)
class Choice:
    splits: tuple[Split, ...]  # for each variable
    temper: float = 0.6
    floor: float = 1e-3


@dataclass(frozen=True)
class Score:
    """On held-out time, averaged over the variables, with one reading a step."""

    loss: float  # the log loss, averaged with that of sparse reading
    accuracy: float


@dataclass(frozen=True, eq=False)
class _Window:
    fold: int
    codes: dict[int, Floats]
    controls: Ints
    labels: Ints  # [step, variable]
    dense: bool


def choose(data: Dataset, channels: list[Channel]) -> tuple[Model, Choice, Score]:
    """Changes one thing at a time."""
    sizes = [len(values) for values in data.states.values()]
    parents = [choose_parents(data, variable) for variable in range(len(sizes))]
    windows = _windows(data, channels, math.prod(sizes))
    states = data.labels[data.labelled]
    choice = Choice((Split(),) * len(sizes))
    counts = Counts(data, channels, parents, states, [1] * len(sizes))
    score = _score(counts, choice, windows)
    for variable in range(len(sizes)):
        for split in _SPLITS:
            splits = (*choice.splits[:variable], split, *choice.splits[variable + 1 :])
            regimes = [each.count for each in splits]
            if math.prod(sizes) * math.prod(regimes) <= _MOST_STATES_WITH_REGIMES:
                new_states = states.copy()
                new_states[:, variable] = assign_regimes(data, channels, variable, split)
                new_counts = Counts(data, channels, parents, new_states, regimes)
                new_score = _score(new_counts, replace(choice, splits=splits), windows)
                if new_score.loss < _BETTER * score.loss:
                    states, counts, choice, score = new_states, new_counts, replace(choice, splits=splits), new_score
    for change in [*({"temper": each} for each in _TEMPERS), *({"floor": each} for each in _FLOORS)]:
        other = replace(choice, **change)  # type: ignore[arg-type]
        if other != choice and (new_score := _score(counts, other, windows)).loss < score.loss:
            choice, score = other, new_score
    return counts.model(choice.temper, choice.floor), choice, score


def _windows(data: Dataset, channels: list[Channel], states: int) -> list[_Window]:
    """Each fold's busiest stretch, read as a scheduler might: one sensor a step, and one now and then."""
    starts = np.any([data.run_starts(variable) for variable in range(len(data.states))], axis=0)
    pause = int(np.clip(np.ptp(data.labelled) / starts.sum() / 10, 2, 20))
    chances = normalised(np.array([channel.information for channel in channels]) ** 2 + 1e-9)
    length, rng, windows = int(np.clip(500_000 / states, 500, _LONGEST_WINDOW)), np.random.default_rng(0), []
    for fold in range(FOLDS):
        rows, events = data.labelled[data.folds == fold], data.labelled[(data.folds == fold) & starts]
        firsts = np.arange(rows[0], max(rows[0], rows[-1] - length) + 1, length // 4)
        first = firsts[(events.searchsorted(firsts + length) - events.searchsorted(firsts)).argmax()]
        part = slice(first, min(first + length, rows[-1] + 1))
        picks = rng.choice(len(channels), part.stop - first, p=chances)
        for every in (1, pause):
            read = np.where(np.arange(len(picks)) % every == 0, picks, -1)
            codes = {
                index: np.where((read == index) & (channel.bins[part] >= 0), channel.bins[part], np.nan)
                for index, channel in enumerate(channels)
                if index in read
            }
            windows.append(_Window(fold, codes, data.controls[part], data.labels[part], every == 1))
    return windows


def _score(counts: Counts, choice: Choice, windows: list[_Window]) -> Score:
    losses, hits = [], []
    for fold in range(FOLDS):
        model = _reading_bins(counts.model(choice.temper, choice.floor, fold))
        belief_filter = make_filter(model, compile_model(model))
        for window in (each for each in windows if each.fold == fold):
            known = window.labels[:, 0] >= 0
            marginals = filter_codes(belief_filter, window.codes, window.controls)[known]
            for labels, place in zip(window.labels[known].T, belief_filter.value_slices, strict=True):
                losses.append(-np.log(marginals[np.arange(len(labels)), place.start + labels]))
                hits += [marginals[:, place].argmax(axis=1) == labels] if window.dense else []
    return Score(float(np.concatenate(losses).mean()), float(np.concatenate(hits).mean()))


def _reading_bins(model: Model) -> Model:
    """The same model, for readings that are already sorted into bins."""
    tables = (sensor.response.table for sensor in model.sensors)
    responses = (Categorical(tuple(range(table.shape[1])), table) for table in tables)
    sensors = (replace(sensor, response=each) for sensor, each in zip(model.sensors, responses, strict=True))
    return replace(model, sensors=tuple(sensors))
