"""Finding one variable's states by expectation maximisation, from several starts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from edgesched.arrays import Floats
from edgesched.model import UNKNOWN, Model, Variable
from edgesched.model.gaussian import Gaussian
from edgesched.model.responses import Response
from edgesched.model.sensors import Sensor
from edgesched_models.fitting.counting import normalised
from edgesched_models.fitting.unlabelled.readings import present, resolution
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.smoothing import Smoothed, smooth
from edgesched_models.fitting.unlabelled.windows import Windows

_SEARCH_ROWS, _SEARCH_WINDOW = 15_000, 100
_TRIAL_ROUNDS = 5
_SETTLED = 2e-5  # nats a row, gained in one round
_PRIOR = 0.1  # readings or moves, which keep an empty state well defined
_SMOOTHINGS = (1, 5, 1, 15)  # rows; starts take turns, since noise hides slow states and smoothing hides quick ones


@dataclass(frozen=True, eq=False)
class Found:
    model: Model
    smoothed: Smoothed
    rounds: int


class _Learner:
    """EM on one series."""

    def __init__(self, sensors: tuple[Sensor, ...], series: Series, length: int, floors: list[float]) -> None:
        self._sensors, self._series, self._floors = sensors, series, floors
        self._windows = Windows(series.steps, length)
        self._read = [slice(None) if (read := ~np.isnan(each)).all() else read for each in series.codes]

    def maximise(self, weights: Floats, moves: Floats) -> Model:
        """The likeliest model, given [row, state] weights and [from, to] counts."""
        count = len(moves)
        table, shares = normalised(moves + _PRIOR / count), normalised(np.ones(len(weights)) @ weights + _PRIOR)
        sensors = tuple(
            replace(sensor, response=_likeliest(sensor.response, codes[read], weights[read], floor))
            for sensor, codes, read, floor in zip(
                self._sensors, self._series.codes, self._read, self._floors, strict=True
            )
        )
        return Model("states", (Variable("state", tuple(range(count)), shares, (0,), table),), sensors)

    def improve(
        self, model: Model, rounds: int, settled: float = _SETTLED, tell: Callable[[str], object] = len
    ) -> Found:
        reached = -math.inf
        for done in range(1, rounds + 1):
            smoothed = smooth(model, self._series, self._windows, count_moves=True)
            model, before, reached = (
                self.maximise(smoothed.weights, smoothed.moves[UNKNOWN]),
                reached,
                smoothed.evidence.mean(),
            )
            if done % 5 == 1:
                tell(f"Learning from all rows: round {done}.")
            if reached - before < settled:
                break
        return Found(model, smoothed, done)


def _likeliest(pooled: Response, codes: Floats, weights: Floats, floor: float) -> Response:
    """`pooled` is the sensor's response with no states."""
    if not isinstance(pooled, Gaussian):
        columns, size = pooled.columns(codes), pooled.table.shape[1]
        counts = np.array([np.bincount(columns, each, size) for each in weights.T])
        return replace(pooled, table=normalised(counts + _PRIOR * (pooled.table + 1 / size)))  # type: ignore[type-var]
    centred = codes - pooled.mean
    totals = np.ones(len(codes)) @ weights + 1e-3
    mean = centred @ weights / totals
    variance = (centred**2 @ weights + 1e-3 * pooled.sd**2) / totals - mean**2
    return Gaussian(pooled.mean + mean, np.sqrt(np.maximum(variance, floor**2)))


def find_states(
    sensors: tuple[Sensor, ...],
    series: Series,
    count: int,
    seed: int,
    tell: Callable[[str], object],
    rough: bool = False,
) -> Found:
    """`sensors` have one row each, for all of the readings. The search is on a sample, and its winner learns from all.

    A `rough` search is several times quicker.
    """
    starts, finalists, rounds, full_rounds = (3, 1, 10, 1) if rough else (8, 2, 150, 40)
    # A state that shrank onto one value of a coarse sensor would have an infinite likelihood.
    floors = [max(resolution(each) / math.sqrt(12), 1e-3 * float(present(each).std()), 1e-12) for each in series.codes]
    sample = series[Windows(series.steps, _SEARCH_WINDOW).sample(max(_SEARCH_ROWS, 1000 * count))]
    searcher, rng = _Learner(sensors, sample, _SEARCH_WINDOW, floors), np.random.default_rng(seed)
    tell(f"Looking for {count} states from {starts} starts, in {len(sample):,} rows.")
    features, sticky = _features(sensors, sample), 9 * np.eye(count) + 1 / count
    guesses = (_clusters(features, count, _SMOOTHINGS[start % len(_SMOOTHINGS)], rng) for start in range(starts))
    trials = [searcher.improve(searcher.maximise(guess, sticky), _TRIAL_ROUNDS) for guess in guesses]
    trials.sort(key=lambda each: -each.smoothed.evidence.sum())
    settled = [searcher.improve(each.model, rounds) for each in trials[:finalists]]
    best = max(settled, key=lambda each: each.smoothed.evidence.sum())
    # Where EM was quick to settle, each round leaves far less to gain than it gained.
    enough = _SETTLED * max((20 / best.rounds) ** 2, 1)
    return _Learner(sensors, series, 1000, floors).improve(best.model, full_rounds, enough, tell)


def _features(sensors: tuple[Sensor, ...], series: Series) -> pd.DataFrame:
    """Standardised, and with the gaps filled in. A list of readings takes a column for each."""
    columns = []
    for sensor, codes in zip(sensors, series.codes, strict=True):
        listed = len(sensor.response.readings)
        wide = np.where(np.isnan(codes), np.nan, np.arange(listed)[:, None] == codes) if listed else codes[None]
        table = pd.DataFrame(wide.T).ffill().bfill().fillna(0)
        columns.append((table - table.mean()) / (math.sqrt(table.var().sum()) or 1))
    return pd.concat(columns, axis=1)


def _clusters(features: pd.DataFrame, count: int, smoothing: int, rng: np.random.Generator) -> Floats:
    """[row, state] weights from k-means. Over a longer stretch, a sensor's spread tells states apart too."""
    rolling = features.rolling(smoothing, 1, center=True)
    parts = [rolling.mean(), rolling.std().fillna(0)] if smoothing == max(_SMOOTHINGS) else [rolling.mean()]
    points = np.hstack(parts)
    centres = _far_apart(points[:: 1 + len(points) // 4000], count, rng)
    for _ in range(5):
        weights: Floats = np.eye(count)[(points @ centres.T - 0.5 * (centres**2).sum(axis=1)).argmax(axis=1)]
        centres = (weights.T @ points + 1e-9 * centres) / (weights.sum(axis=0) + 1e-9)[:, None]
    return weights


def _far_apart(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++ seeds. scikit-learn has this, but importing it takes half as long as a whole fit."""
    centres, nearest = list[Floats](), np.full(len(points), 1e30)
    for _ in range(count):
        options = points[rng.choice(len(points), 3, p=normalised(nearest + 1e-12))]
        distances = np.minimum(((points - options[:, None]) ** 2).sum(axis=2), nearest)
        best = distances.sum(axis=1).argmin()
        centres, nearest = [*centres, options[best]], distances[best]
    return np.array(centres)
