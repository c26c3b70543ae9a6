"""Estimating one number's figures, given its form: which swings it has, and what each part follows.

Within an excerpt, the changes are a weighted sum of the inputs' changes, plus noise whose covariance is a sum of known
ones. The weights and the variances are improved in turn. Each excerpt has a scale of its own and each reading a
Student's t weight, so that neither a storm nor a glitch decides the fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgesched.arrays import Floats
from edgesched.filters.kalman.errors import FREEDOM, T_KNEE
from edgesched.model.linear import fading
from edgesched.model.numbers import Number
from edgesched_models.fitting.numbers.excerpts import Excerpts
from edgesched_models.fitting.numbers.number_log import NumberLog
from edgesched_models.fitting.numbers.ridge import fit_ridge

_ROUNDS = 13
_ROUNDS_A_RIDGE = 3
_CALMEST = 1e-3  # an excerpt's variance, as a share of the mean: a sensor that rests says nothing of its form


@dataclass(frozen=True, eq=False)
class Estimated:
    number: Number
    error: float  # in foreseeing the excerpts' readings with held-out weights, as a mean in the user's units
    hold_error: float  # of holding the reading before
    shares: Floats  # of the noise, for the level and each swing


@dataclass(frozen=True, eq=False)
class _Inputs:
    columns: Floats  # [row, input]: what each part follows, in order, then the clock
    sources: Floats  # [row, input]: the same without lags, whose changes say how large a weight is
    daily: int  # how many of the last columns are the clock


def estimate(
    form: Number, index: int, earlier: Sequence[Number], log: NumberLog, excerpts: Excerpts, sd: float
) -> Estimated:
    """For the number at `index`, whose readings have noise of this `sd`."""
    values, inputs = log.values[:, index], _inputs(form, earlier, log)
    warped = form.warp(values)
    changes = excerpts.changes(warped) - form.trend * excerpts.steps[:, 1:]
    noise = (sd / form.warp.slope(form.warp(np.nanmedian(values)))) ** 2
    variances, weights, misses, shares = _alternate(form, excerpts, changes, inputs, noise)
    if np.mean(np.diff(changes) == 0) > 0.5:  # the few changes of a still or coarse sensor are no glitches
        drift = np.mean(np.abs(np.diff(changes)) / np.sqrt(np.diff(excerpts.steps[:, 1:]))) * np.sqrt(np.pi / 2)
        variances[0] = max(variances[0], drift**2) if form.half_life is None else variances[0]
    read = values[excerpts.rows]
    error = np.abs(form.warp.undo(form.warp(read[:, 1:]) - misses) - read[:, 1:])
    number = _filled(form, variances, weights, warped, warped - inputs.columns @ weights)
    hold = np.abs(np.diff(read))
    most = np.quantile(hold, 0.999) or np.inf  # one glitch must not outweigh all else
    return Estimated(number, float(np.minimum(error, most).mean()), float(np.minimum(hold, most).mean()), shares)


def _inputs(form: Number, earlier: Sequence[Number], log: NumberLog) -> _Inputs:
    offsets = {other: log.offsets(other, earlier[other]) for other in form.followed}
    lagged = [log.lagged(offsets[other], swing.half_life) for swing in form.swings for other in swing.follows]
    sources = [offsets[other] for part in form.weights for other in part]
    clock = log.clock(len(form.daily))
    columns = np.column_stack([*sources[: len(form.follows)], *lagged, clock])
    return _Inputs(columns, np.column_stack([*sources, clock]), clock.shape[1])


def _alternate(
    form: Number, excerpts: Excerpts, changes: Floats, inputs: _Inputs, noise: float
) -> tuple[Floats, Floats, Floats, Floats]:
    """The parts' variances, the inputs' weights, the [excerpt, reading] held-out misses, and the parts' shares."""
    parts = np.array(
        [
            excerpts.covariance(form.half_life),
            *(excerpts.covariance(s.half_life, s.period, s.smooth) for s in form.swings),
        ]
    )
    sensing = noise * (np.eye(changes.shape[1]) + 1)
    typical = np.quantile(np.diff(changes) ** 2, 0.7) + noise
    variances = typical / len(parts) / np.median(parts[:, :, 0, 0], axis=1)
    moves, sources = excerpts.changes(inputs.columns), excerpts.changes(inputs.sources)
    is_daily = np.arange(moves.shape[2]) >= moves.shape[2] - inputs.daily
    weights, held_out, scales = (
        np.zeros(moves.shape[2]),
        np.zeros((len(changes), moves.shape[2])),
        np.ones((len(changes), 1)),
    )

    for done in range(_ROUNDS):
        whiten = _whitening(np.tensordot(variances, parts, 1) + sensing)
        surprises = _times(whiten, changes - moves @ weights)
        belief, scales = _weigh(surprises, scales)
        if weights.size and done % _ROUNDS_A_RIDGE == 0:
            # Between equal weight for each excerpt and for each unit of error, since the error is what users pay for.
            emphasis = belief / np.sqrt(scales)
            sizes = np.tensordot(emphasis, (whiten @ sources) ** 2, 2)
            weights, by_fold = fit_ridge(
                whiten @ moves, _times(whiten, changes), emphasis, excerpts.folds, sizes, is_daily
            )
            held_out, surprises = by_fold[excerpts.folds], _times(whiten, changes - moves @ weights)
            belief, scales = _weigh(surprises, scales)
        # The fixed point of the likelihood's slope in each variance.
        pull = _times(whiten.swapaxes(1, 2), surprises * np.sqrt(belief / scales * np.exp(np.log(scales).mean())))
        expected = np.tensordot(parts, whiten.swapaxes(1, 2) @ whiten, 3)
        variances = variances * np.clip(np.tensordot(parts, pull[:, :, None] * pull[:, None], 3) / expected, 0.01, 100)
    misses = _times(whiten, changes - _times(moves, held_out)) / whiten.diagonal(axis1=1, axis2=2)
    return variances, weights, misses, variances * expected / (variances @ expected)


def _whitening(covariances: Floats) -> Floats:
    """The inverses of their Cholesky factors, row by row. `np.linalg.inv` would not use that these are triangular."""
    lower, inverse = np.linalg.cholesky(covariances), np.zeros_like(covariances)
    for row in range(lower.shape[1]):
        inverse[:, row, row] = scale = 1 / lower[:, row, row]
        inverse[:, row, :row] = (lower[:, None, row, :row] @ inverse[:, :row, :row])[:, 0] * -scale[:, None]
    return inverse


def _times(matrices: Floats, vectors: Floats) -> Floats:
    product: Floats = (matrices @ vectors[..., None])[..., 0]
    return product


def _weigh(surprises: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """Each reading's weight, and each [excerpt, 1] variance, drawn toward the usual one by two readings' worth."""
    for _ in range(3):
        belief = (FREEDOM + 1) / (T_KNEE + surprises**2 / scales)
        sums = (belief * surprises**2).sum(axis=1, keepdims=True)
        scales = (sums + 2 * np.median(scales)) / (surprises.shape[1] + 2)
        scales = np.maximum(scales, _CALMEST * np.quantile(scales, 0.9) + 1e-12)
    return belief, scales


def _filled(form: Number, variances: Floats, weights: Floats, warped: Floats, rest: Floats) -> Number:
    """The form with these figures. `rest` is what the inputs leave of the `warped` readings."""
    taken = iter(weights.tolist())
    follows = [{other: next(taken) for other in part} for part in form.weights]
    sds = np.sqrt(variances).tolist()
    middle, (low, high) = np.nanmedian(rest), np.nanquantile(warped, [0.02, 0.98]).tolist()
    drift = sds[0] * (1 if form.half_life is None else np.sqrt(1 - fading(form.half_life).item() ** 2))
    return replace(
        form,
        start=float(np.clip(form.warp.undo(np.array(middle)), *form.range)),
        spread=max((high - low) / 4, 2 * drift),
        drift=float(drift),
        follows=follows[0],
        swings=tuple(replace(s, sd=sd, follows=f) for s, sd, f in zip(form.swings, sds[1:], follows[1:], strict=True)),
        daily=tuple(zip(taken, taken, strict=True)),
    )
