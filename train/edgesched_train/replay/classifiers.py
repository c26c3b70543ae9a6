"""Baselines that owe nothing to the model: a plain classifier that reads on a timer, and holds its last answer."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from edgesched.arrays import Bools, Floats, Ints
from edgesched.errors import InputError
from edgesched.model import Model
from edgesched.model.responses import Categorical
from edgesched.model.sensors import Sensor
from edgesched_models.recordings import Tape
from edgesched_train.replay.playback import Playback

_LEAVES, _FOLDS = 8, 5
_MOST_ROWS = 20_000  # that are learned from
_DOUBT = 1e-3  # so that a pure leaf is not scored as certain


@dataclass(frozen=True, eq=False)
class Classifier:
    model: Model
    sensors: list[Sensor]
    fill: Floats  # [feature] for a reading that is missing
    fitted: dict[int, Any]  # variable -> a scikit-learn classifier
    priors: dict[int, Floats]  # variable -> [value], the answer before any reading

    def play(self, tapes: list[Tape], budget: float) -> Playback:
        """All its sensors are read together, as often as this mean cost a step allows."""
        model, features = self.model, _features(tapes, self.sensors)
        cost = sum(each.switch_on_cost + each.cost * (each.warmup + 1) for each in self.sensors)
        rate = min(budget / cost, 1) if cost else 1
        places = np.concatenate([np.arange(len(tape)) for tape in tapes])
        reads = np.floor((places + 1) * rate + 0.5) > np.floor(places * rate + 0.5)
        heard = reads & ~np.isnan(features).all(axis=1)
        latest = np.maximum.accumulate(np.where(heard | (places == 0), np.arange(len(places)), 0))
        done, ends = Playback.blank(model, len(places)), np.cumsum([len(each.values) for each in model.variables])
        for variable, prior in self.priors.items():
            answers = np.tile(prior, (len(places), 1))
            answers[heard] = self._answers(variable, features[heard])
            done.marginals[:, ends[variable] - len(prior) : ends[variable]] = answers[latest]
            for place, alarm in enumerate(model.alarms):
                if alarm.variable == variable:
                    done.alarms[:, place] = answers[latest, alarm.value] >= alarm.raise_at
        done.costs[reads] = cost
        done.asked[:, [model.sensor_index[each.name] for each in self.sensors]] = reads[:, None]
        return done

    def _answers(self, variable: int, features: Floats) -> Floats:
        fitted, prior = self.fitted[variable], self.priors[variable]
        answers = np.zeros((len(features), len(prior)))
        if len(features):
            answers[:, fitted.classes_] = fitted.predict_proba(np.where(np.isnan(features), self.fill, features))
        return (1 - _DOUBT) * answers + _DOUBT / len(prior)


def fit_classifiers(
    model: Model, tapes: list[Tape], variables: list[int], sensors: list[Sensor]
) -> dict[str, Classifier]:
    """A tree on the one sensor that cross-validates best, and logistic regression on all `sensors` at once."""
    labels = np.concatenate([tape.labels for tape in tapes])
    rows = np.flatnonzero((labels[:, variables] >= 0).all(axis=1))
    rows = rows[:: max(-(-len(rows) // _MOST_ROWS), 1)]
    for variable in variables:
        if len(rows) < _FOLDS or len(np.unique(labels[rows, variable])) < 2:
            raise InputError(
                f"{tapes[0].source}: --training: needs rows labelled with several values of "
                f"{model.variables[variable].name}. Give the logs that the model was fitted to."
            )

    def fit(chosen: list[Sensor], make: Callable[[], Any]) -> Classifier:
        features, fill = _filled(_features(tapes, chosen)[rows])
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = {at: make().fit(features, labels[rows, at]) for at in variables}
        counts = {at: np.bincount(labels[rows, at], minlength=len(model.variables[at].values)) + 1 for at in variables}
        return Classifier(model, chosen, fill, fitted, {at: each / each.sum() for at, each in counts.items()})

    def held_out_hits(sensor: Sensor) -> int:
        features = _filled(_features(tapes, [sensor])[rows])[0]
        return sum(_hits(features, labels[rows, at], fold) for at in variables for fold in _folds(len(rows)))

    return {
        "decision_tree": fit([max(sensors, key=held_out_hits)], _tree),
        "logistic": fit(sensors, lambda: make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))),
    }


def _tree() -> Any:
    return DecisionTreeClassifier(max_leaf_nodes=_LEAVES, random_state=0)


def _folds(rows: int) -> list[Bools]:
    return [np.arange(rows) * _FOLDS // rows == fold for fold in range(_FOLDS)]


def _hits(features: Floats, labels: Ints, held_out: Bools) -> int:
    fitted = _tree().fit(features[~held_out], labels[~held_out])
    return int((fitted.predict(features[held_out]) == labels[held_out]).sum())


def _features(tapes: list[Tape], sensors: Sequence[Sensor]) -> Floats:
    """[row, feature]: a number, or whether a reading is each of a list's. NaN where there is no sound reading."""
    columns = []
    for sensor in sensors:
        cells = np.concatenate([tape.readings[sensor.name] for tape in tapes])
        if isinstance(sensor.response, Categorical):
            matches = np.array([cells == reading for reading in sensor.response.readings], float)
            columns += list(np.where(matches.any(axis=0), matches, np.nan))
        else:
            is_sound = (cells >= max(sensor.valid[0], -1e30)) & (cells <= min(sensor.valid[1], 1e30))
            columns.append(np.where(is_sound, cells, np.nan))
    return np.column_stack(columns)


def _filled(features: Floats) -> tuple[Floats, Floats]:
    """With each missing reading taken as the mean; and those means."""
    known = ~np.isnan(features)
    fill = np.nansum(features, axis=0) / np.maximum(known.sum(axis=0), 1)
    return np.where(known, features, fill), fill
