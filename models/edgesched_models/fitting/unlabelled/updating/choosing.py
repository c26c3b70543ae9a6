"""Updating a model of discrete variables: learn from several starts, and keep the best that can be defended."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from edgesched.arrays import Bools, Ints
from edgesched.model import Model
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.smoothing import Smoothed, smooth
from edgesched_models.fitting.unlabelled.updating.learning import Candidate, Learner, log_densities
from edgesched_models.fitting.unlabelled.updating.objections import objection
from edgesched_models.fitting.unlabelled.updating.offsets import Periods
from edgesched_models.fitting.unlabelled.updating.refusal import HeldOut, Refusal
from edgesched_models.fitting.unlabelled.windows import Windows

_HELD_OUT = 4  # one period in so many
_TIE, _TIE_A_READING = 15.0, 0.01  # nats
_EVENT_READINGS = 10  # of each sensor, either side of an event, that are likely to be of the same state
_EVENT_TIE = 0.15


@dataclass(frozen=True, eq=False)
class Chosen:
    candidate: Candidate
    held_out: HeldOut
    values: Ints  # [variable, row] the likeliest, by the new model


@dataclass(frozen=True, eq=False)
class _Attempt:
    candidate: Candidate
    smoothed: Smoothed  # of the readings as they are, without labels
    values: Ints
    agreement: float  # with the labels, and the time round them


def choose_update(old: Model, series: Series, movable: Collection[int], tell: Callable[[str], object]) -> Chosen:
    """Raises Refusal."""
    periods, unlabelled, near_events = Periods.of(series), series.unlabelled(), _spread_labels(series)
    windows = Windows(series.steps, _window_rows(series))
    held = (len(periods.begins) - periods.of_row) % _HELD_OUT == 2  # the very latest period is learned from

    def tried(candidate: Candidate) -> _Attempt:
        smoothed = smooth(candidate.model, unlabelled, windows)
        values = np.array([smoothed.values(index) for index in range(len(old.variables))])
        known = (near_events.labels >= 0) & candidate.current
        return _Attempt(
            candidate, smoothed, values, float((values == near_events.labels)[known].mean()) if known.any() else 1.0
        )

    learner = Learner(old, series.hiding(held), periods, windows, movable)
    starts = [learner.drifted(near_events.hiding(held))] if (series.labels >= 0).any() else []
    starts += [learner.drifted(), learner.unchanged()]
    starts = list({each.paths.tobytes(): each for each in starts}.values())
    before, attempts = tried(learner.unchanged()), []
    for number, start in enumerate(starts, 1):
        tell(f"Learning from start {number} of {len(starts)}, with a quarter of the time held out.")
        attempts.append(tried(learner.improve(start)))
    contenders = _contenders(attempts, int(np.count_nonzero(~np.isnan(series.codes))))
    objections = [objection(old, each.candidate, series, before.values, each.values) for each in contenders]
    if all(objections):
        raise Refusal(objections[0])
    best = contenders[objections.index(None)]
    held_out = _held_out(unlabelled, held & best.candidate.current, before, best)
    held_out.require_no_loss()
    tell("Learning from all of the time.")
    final = tried(Learner(old, series, periods, windows, movable).improve(best.candidate))
    if reason := objection(old, final.candidate, series, before.values, final.values):
        raise Refusal(reason)
    return Chosen(final.candidate, held_out, final.values)


def _window_rows(series: Series) -> int:
    """In each step, the windows that are under one control move together. So more controls want more windows."""
    controls = len(np.unique(series.controls))
    return max(min(len(series) // (20 * controls), 1000), 250 // min(controls, 3))


def _contenders(attempts: list[_Attempt], readings: int) -> list[_Attempt]:
    """Those that agree best with the labels, and of them those that fit about as well as any; the best first.

    In a tie an offset leads, since it also moves the states that the logs do not show.
    """
    agreed = [each for each in attempts if each.agreement >= max(each.agreement for each in attempts) - _EVENT_TIE]
    agreed.sort(key=lambda each: -each.candidate.log_likelihood - _TIE * each.candidate.offsets.any())
    least = agreed[0].candidate.log_likelihood - _TIE - _TIE_A_READING * readings
    return [each for each in agreed if each.candidate.log_likelihood >= least]


def _held_out(series: Series, rows: Bools, *attempts: _Attempt) -> HeldOut:
    before, after = (log_densities(each.candidate.model, series, each.smoothed)[rows].sum() for each in attempts)
    return HeldOut(int(np.count_nonzero(~np.isnan(series.codes[:, rows]))), float(before), float(after))


def _spread_labels(series: Series) -> Series:
    """Each row takes the nearest label, if that is only a few readings away."""
    readings = (~np.isnan(series.codes)).sum(axis=0).cumsum() + (series.assets << 32)
    labels = np.full_like(series.labels, -1)
    for spread, own in zip(labels, series.labels, strict=True):
        if (known := np.flatnonzero(own >= 0)).size:
            nearest = known[pd.Index(series.steps[known]).get_indexer(pd.Index(series.steps), method="nearest")]
            near = np.abs(readings - readings[nearest]) <= _EVENT_READINGS * min(len(series.codes), 5)
            spread[near] = own[nearest[near]]
    return replace(series, labels=labels)
