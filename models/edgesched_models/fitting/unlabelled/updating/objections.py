"""Reasons to refuse an update that fits the logs: it would change what the states mean."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgesched.arrays import Bools, Floats, Ints
from edgesched.model import Model
from edgesched.model.gaussian import Gaussian
from edgesched.model.responses import Response
from edgesched_models.fitting.unlabelled.healthy.change_model import is_change_model
from edgesched_models.fitting.unlabelled.series import Series
from edgesched_models.fitting.unlabelled.updating.densities import value_means
from edgesched_models.fitting.unlabelled.updating.learning import Candidate
from edgesched_models.fitting.unlabelled.updating.refusal import Refusal

LASTING = 20  # rows with a reading
_RELABELLED = 0.25  # of the current time
_SEEN = 0.01  # of the current time, for a value to count as seen in it
_MOST_UNPROVEN_DRIFT = 4.0  # spreads


def objection(old: Model, candidate: Candidate, series: Series, before: Ints, after: Ints) -> str | None:
    """`before` and `after` are the [variable, row] likeliest values by the old model and the new, without labels."""
    rows = candidate.current & series.read
    proven = [drift_is_proven(old, index, series, after, candidate.current) for index in range(len(old.variables))]
    for index in range(1 if is_change_model(old) else len(old.variables)):
        if swap := _swap(old, candidate.tables, index):
            return swap
        if not proven[index] and (
            lost := _relabelling(old, index, before[index, rows], after[index, rows], series.assets[rows])
        ):
            return lost
    for sensor, offset, spread in zip(old.sensors, candidate.offsets, candidate.spreads, strict=True):
        if abs(offset) > _MOST_UNPROVEN_DRIFT * spread and not any(proven[each] for each in sensor.watches):
            return (
                f"{sensor.name} has moved by {offset:+.3g}, or {abs(offset) / spread:.0f} standard deviations, and "
                f"the state has not changed since. That may be a lasting fault. {_REMEDY}"
            )
    return None


_REMEDY = (
    "If it was a fault, mend it, or learn from the time before with --until. If all was well, say so with --events."
)


def drift_is_proven(model: Model, index: int, series: Series, after: Ints, current: Bools) -> bool:
    """One steady level may be a drifted state, or another state. It takes a second level, or a label, to tell."""
    labels, values = series.labels[index, current], after[index, current & series.read]
    if (labels == after[index, current]).any():
        return True
    seen = np.bincount(values) >= max(LASTING, _SEEN * len(values))
    return int(np.count_nonzero(seen)) > 1 and not is_change_model(model)  # any level at all can be "changed"


def _relabelling(model: Model, index: int, before: Ints, after: Ints, assets: Ints) -> str | None:
    variable, differs = model.variables[index], before != after
    lost = differs if differs.sum() >= max(LASTING, _RELABELLED * len(before)) else np.zeros_like(differs)
    alarming = np.isin(before, [each.value for each in model.alarms if each.variable == index])
    for end in (np.flatnonzero(np.diff(assets, append=-1)) + 1).tolist():  # an alarm that stands as the logs end
        last = slice(max(end - LASTING, 0), end)
        lost[last] |= (alarming & differs)[last].all()
    if not lost.any():
        return None
    was, now = (variable.values[np.bincount(each[lost]).argmax()] for each in (before, after))
    return (
        f"it would take a lasting spell of {variable.name} = {was} for {now}, and nothing in the logs tells a fault "
        f"from drift. {_REMEDY}"
    )


def _swap(old: Model, new: Model, index: int) -> str | None:
    """`new` is without its offsets. Each value must still read most like its old self."""
    variable = old.variables[index]
    distances = np.zeros((len(variable.values),) * 2)  # [new value, old value]
    for was, now in zip(old.sensors, new.sensors, strict=True):
        if index in was.watches:
            mean = value_means(old, was, index)
            roots = [np.sqrt(mean @ table) for table in _on_common_bins(now.response, was.response)]
            distances -= np.log(np.maximum(roots[0] @ roots[1].T, 1e-9))
    distances -= 0.02 * np.eye(len(distances))  # values that always read alike have not swapped
    matched, nearest = linear_sum_assignment(distances)[1], distances.argmin(axis=1)
    alarming = {each.value for each in old.alarms if each.variable == index}
    for value in range(len(variable.values)):
        other = nearest[value] if (value in alarming) != (nearest[value] in alarming) else matched[value]
        if other != value:
            return str(Refusal.of_swap(variable, value, other))
    return None


def _on_common_bins(*responses: Response) -> list[Floats]:
    gaussians = [each for each in responses if isinstance(each, Gaussian)]
    if not gaussians:
        return [each.table for each in responses]
    edges = np.unique([each.mean[:, None] + each.sd[:, None] * np.arange(-3, 4) for each in gaussians])
    return [np.diff(each.below(edges), prepend=0, append=1) for each in gaussians]
