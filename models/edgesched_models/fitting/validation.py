"""Choosing regimes and tempering by filtering whole parts of the training time that the tables have not seen."""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters.sequence import filter_codes
from edgesched.model import Model
from edgesched.model.sensors import Categorical
from edgesched_models.compiler import compile_model
from edgesched_models.fitting.channels import Channel
from edgesched_models.fitting.counting import normalised
from edgesched_models.fitting.dataset import FOLDS, Dataset
from edgesched_models.fitting.estimation import Counts, choose_parents
from edgesched_models.fitting.regimes import Split, assign_regimes

_SPLITS = (Split("levels", 2), Split("phases", 2), Split("levels", 3), Split("phases", 4), Split("levels", 5))
_TEMPER_STEP, _LEAST_TEMPER = 0.7, 0.1
_MOST_TEMPERED_APART = 8  # sensors
_FLOOR = 1e-3
_SPELLS_A_LEVEL = 5
_MOST_STATES_WITH_REGIMES = 128
_LONGEST_WINDOW = 8000  # rows filtered in each fold
_LEAST_GAIN = 0.002  # of the loss


@dataclass(frozen=True)
class Choice:
    splits: tuple[Split, ...]  # for each variable
    tempers: tuple[float, ...]  # for each sensor
    floor: float = _FLOOR


@dataclass(frozen=True, eq=False)
class Score:
    """On held-out time, averaged over the variables."""

    losses: Floats  # [fold] log loss, averaged over three rates of reading
    accuracy: float  # at the highest rate
    every: int  # steps between readings at that rate

    @property
    def loss(self) -> float:
        return float(self.losses.mean())


@dataclass(frozen=True, eq=False)
class _Window:
    fold: int
    codes: dict[int, Floats]
    controls: Ints
    labels: Ints  # [step, variable]
    every: int  # steps from one reading to the next


class _Search:
    """Holds the best choice so far, and tries changes to it."""

    def __init__(self, data: Dataset, channels: list[Channel]) -> None:
        self._data, self._channels = data, channels
        self._sizes = [len(values) for values in data.states.values()]
        self._parents = [choose_parents(data, variable) for variable in range(len(self._sizes))]
        self._windows = _windows(data, channels, math.prod(self._sizes))
        self._states = data.labels[data.labelled]
        self.choice = Choice((Split(),) * len(self._sizes), tuple(channel.temper for channel in channels))
        self.counts = Counts(data, channels, self._parents, self._states, [1] * len(self._sizes))
        self.score = _score(self.counts, self.choice, self._windows)

    def attempt(self, choice: Choice, counts: Counts | None = None) -> bool:
        """Adopt `choice` if it cuts the loss. New regimes, which come with `counts`, must do so in most folds alike."""
        score = self.score if choice == self.choice else _score(counts or self.counts, choice, self._windows)
        gains = self.score.losses - score.losses
        doubt = gains.std(ddof=1) / FOLDS**0.5 if counts else 0.0
        if gains.mean() <= max(doubt, _LEAST_GAIN * self.score.loss):
            return False
        self.choice, self.counts, self.score = choice, counts or self.counts, score
        return True

    def temper(self, sensors: list[int]) -> None:
        """Scale these sensors' tempering together, down or else up, for as long as that helps."""
        for factor in (_TEMPER_STEP, 1 / _TEMPER_STEP):
            start = self.choice
            while self.attempt(replace(self.choice, tempers=_scaled(self.choice.tempers, sensors, factor))):
                pass
            if self.choice != start:
                return

    def split(self, variable: int, split: Split) -> None:
        splits = (*self.choice.splits[:variable], split, *self.choice.splits[variable + 1 :])
        regimes = [each.count for each in splits]
        spells = np.bincount(self._data.labels[self._data.labelled[self._data.run_starts(variable)], variable])
        # Every spell passes through every phase, but shows only a level or two.
        supported = split.kind == "phases" or np.quantile(spells, 0.5, method="lower") >= _SPELLS_A_LEVEL * split.count
        if supported and math.prod(self._sizes) * math.prod(regimes) <= _MOST_STATES_WITH_REGIMES:
            states = self._states.copy()
            states[:, variable] = assign_regimes(self._data, self._channels, variable, split)
            counts = Counts(self._data, self._channels, self._parents, states, regimes)
            if self.attempt(replace(self.choice, splits=splits), counts):
                self._states = states


def _scaled(tempers: tuple[float, ...], sensors: list[int], factor: float) -> tuple[float, ...]:
    return tuple(
        min(1.0, max(_LEAST_TEMPER, round(each * factor, 2))) if at in sensors else each
        for at, each in enumerate(tempers)
    )


def choose(data: Dataset, channels: list[Channel]) -> tuple[Model, Choice, Score]:
    """Changes one thing at a time.

    Each sensor is tempered on its own, since one whose errors last, or that only echoes a better one,
    adds less than its single readings promise. A policy would otherwise spend its budget there.
    """
    search = _Search(data, channels)
    informing = [at for at, channel in enumerate(channels) if channel.temper]
    informing.sort(key=lambda at: channels[at].information)
    search.temper(informing)
    search.attempt(replace(search.choice, floor=0.0))
    for variable, split in product(range(len(data.states)), _SPLITS):
        search.split(variable, split)
    for sensor in informing[-_MOST_TEMPERED_APART:]:
        search.temper([sensor])
    for floor in (_FLOOR, _FLOOR / 10, 0.0):
        search.attempt(replace(search.choice, floor=floor))
    return search.counts.model(search.choice.tempers, search.choice.floor), search.choice, search.score


def _windows(data: Dataset, channels: list[Channel], states: int) -> list[_Window]:
    """Each fold's busiest stretch, read as a scheduler might: one sensor at a time, some 10 to 40 times a spell.

    Reading at every step would call for heavier tempering, which makes a policy on a budget slow to see a change.
    """
    starts = np.any([data.run_starts(variable) for variable in range(len(data.states))], axis=0)
    pause = int(np.clip(np.ptp(data.labelled) / starts.sum() / 10, 2, 20))
    merits = np.array([channel.information for channel in channels])
    ranked = merits.argsort(kind="stable")  # so that the order of the columns changes nothing
    chances = normalised(merits[ranked] ** 2 + 1e-9)
    length, rng, windows = int(np.clip(500_000 / states, 500, _LONGEST_WINDOW)), np.random.default_rng(0), []
    for fold in range(FOLDS):
        rows, events = data.labelled[data.folds == fold], data.labelled[(data.folds == fold) & starts]
        firsts = np.arange(rows[0], max(rows[0], rows[-1] - length) + 1, length // 4)
        first = firsts[(events.searchsorted(firsts + length) - events.searchsorted(firsts)).argmax()]
        part = slice(first, min(first + length, rows[-1] + 1))
        for every in (-(-pause // 4), -(-pause // 2), pause):
            picks = rng.choice(ranked, part.stop - first, p=chances)
            read = np.where(np.arange(len(picks)) % every == 0, picks, -1)
            codes = {
                index: np.where((read == index) & (channel.bins[part] >= 0), channel.bins[part], np.nan)
                for index, channel in enumerate(channels)
                if index in read
            }
            windows.append(_Window(fold, codes, data.controls[part], data.labels[part], every))
    return windows


def _score(counts: Counts, choice: Choice, windows: list[_Window]) -> Score:
    losses, hits, every = [], [], windows[0].every
    for fold in range(FOLDS):
        model = _reading_bins(counts.model(choice.tempers, choice.floor, fold))
        belief_filter = compile_model(model).build(model)
        for window in (each for each in windows if each.fold == fold):
            known = window.labels[:, 0] >= 0
            marginals = filter_codes(belief_filter, window.codes, window.controls)[known]
            for labels, place in zip(window.labels[known].T, belief_filter.value_slices, strict=True):
                losses.append(-np.log(marginals[np.arange(len(labels)), place.start + labels]).mean())
                hits += [marginals[:, place].argmax(axis=1) == labels] if window.every == every else []
    return Score(np.reshape(losses, (FOLDS, -1)).mean(axis=1), float(np.concatenate(hits).mean()), every)


def _reading_bins(model: Model) -> Model:
    """The same model, for readings that are already sorted into bins."""
    tables = (sensor.response.table for sensor in model.sensors)
    responses = (Categorical(tuple(range(table.shape[1])), table) for table in tables)
    sensors = (replace(sensor, response=each) for sensor, each in zip(model.sensors, responses, strict=True))
    return replace(model, sensors=tuple(sensors))
