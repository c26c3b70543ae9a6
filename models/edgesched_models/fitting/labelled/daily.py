"""Whether a variable's changes follow the time of day, as an office fills at eight and a road at five."""

from dataclasses import replace
from itertools import product

import numpy as np

from edgesched.arrays import Floats, Ints
from edgesched.filters.discrete.daily import hours_of
from edgesched.model import HOURS, MOST_DAILY_STATES, Model
from edgesched.model.zones import zone_name
from edgesched_models.fitting.counting import normalised, totals
from edgesched_models.fitting.dataset import Dataset
from edgesched_models.fitting.labelled.channels import FOLDS
from edgesched_models.recordings import joined_wall_times

_FEWEST_DAYS = 3
_WIDTHS = (0.6, 1.2, 2.5)  # hours, over which the counts are smoothed
_PRIOR_CHANGES = (0.25, 1, 4, 16)  # in each hour, that are imagined to come at the mean rate
_EVIDENCE = 5.0  # nats, on held-out days
_MOST_FACTOR = 10.0  # and its inverse the least, so that readings soon outweigh the hour
_ROUNDS = 5


def with_daily(model: Model, data: Dataset) -> Model:
    """Each variable gets `daily` factors if they foretell its changes on days that they were not counted from.

    One that has a control or another variable to go by gets none, since the hour might only say the same again.
    """
    zone = zone_name(given) if (given := data.recordings[0].zone) else None
    clock = joined_wall_times(data.recordings, zone)
    if clock is None or model.controls or model.state_count > MOST_DAILY_STATES:
        return model
    (linked,) = np.nonzero(data.gaps)
    times = clock[data.labelled[linked]]
    days, folds = np.unique(times // (3600 * HOURS), return_inverse=True)
    if len(days) < _FEWEST_DAYS:
        return model
    variables, when = [], (folds % FOLDS, hours_of(times))
    for variable, labels in zip(model.variables, data.labels[data.labelled].T, strict=True):
        counts = _count(when, labels[linked - 1], labels[linked], data.gaps[linked], len(variable.values))
        variables.append(replace(variable, daily=_best_factors(counts) if len(variable.parents) == 1 else None))
    is_daily = any(each.daily is not None for each in variables)
    return replace(model, variables=tuple(variables), timezone=zone) if is_daily else model


def _count(when: tuple[Ints, Ints], before: Ints, after: Ints, gaps: Ints, size: int) -> Floats:
    """[fold, hour, from, to] moves. Across a short gap, the value is taken to have stayed."""
    shape = (FOLDS, HOURS, size, size)
    return totals((*when, before, after), shape) + totals((*when, before, before), shape, gaps - 1.0)


def _best_factors(counts: Floats) -> Floats | None:
    """[value, hour], or None if the best of them do not clearly beat none."""
    rest = counts.sum(axis=0) - counts

    def held_out(factors: Floats) -> float:
        return float((counts * np.log(_moves(rest, factors))).sum())

    scores = {each: held_out(_factors(rest, *each)) for each in product(_WIDTHS, _PRIOR_CHANGES)}
    best = max(scores, key=scores.__getitem__)
    if scores[best] < held_out(np.ones(rest.shape[:-1])) + _EVIDENCE:
        return None
    return _factors(counts.sum(axis=0), *best).T


def _moves(counts: Floats, factors: Floats) -> Floats:
    """[..., hour, from, to] chances: the mean ones of these counts, under [..., hour, value] factors."""
    size = counts.shape[-1]
    mean = counts.sum(axis=-3, keepdims=True) + 0.5 / size
    return normalised(mean * np.where(np.eye(size, dtype=bool), 1, factors[..., None, :]))


def _factors(counts: Floats, width: float, prior: float) -> Floats:
    """[..., hour, value]: the changes that were seen round each hour, over those expected. By iterative scaling."""
    apart = np.abs((np.arange(HOURS)[:, None] - np.arange(HOURS) + HOURS // 2) % HOURS - HOURS // 2)
    near, is_change = np.exp(-0.5 * (apart / width) ** 2), 1 - np.eye(counts.shape[-1])
    seen, factors = near @ (counts * is_change).sum(axis=-2), np.ones(counts.shape[:-1])
    for _ in range(_ROUNDS):
        expected = (counts.sum(axis=-1, keepdims=True) * _moves(counts, factors) * is_change).sum(axis=-2)
        factors = np.clip((seen + prior) / (near @ (expected / factors) + prior), 1 / _MOST_FACTOR, _MOST_FACTOR)
    return factors
