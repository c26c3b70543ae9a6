"""Weighted least squares, shrunk toward 0 by as much as held-out time asks for."""

from itertools import product

import numpy as np

from edgesched.arrays import Bools, Floats, Ints
from edgesched_models.fitting.numbers.excerpts import FOLDS

_DROPPED = 1e6
_PENALTIES = (_DROPPED, 3.0, 1.0, 0.3, 0.1, 0.03, 1e-2, 1e-3, 1e-4)
_LEAST_GAIN = 0.003  # the share of the held-out loss that a group of inputs must save, to be kept at all


def fit_ridge(
    inputs: Floats, targets: Floats, weights: Floats, folds: Ints, sizes: Floats, is_daily: Bools
) -> tuple[Floats, Floats]:
    """The [input] coefficients, and the [fold, input] ones that never saw each fold.

    `inputs` is [excerpt, reading, input]. Each input is penalised by its `size`, times a factor for the daily ones and
    another for the rest.
    """
    weighted = inputs * weights[..., None]
    in_fold = np.eye(FOLDS)[folds].T
    grams = np.tensordot(in_fold, weighted.swapaxes(1, 2) @ inputs, 1)  # [fold, input, input]
    moments = in_fold @ (targets[:, None] @ weighted)[:, 0]  # [fold, input]
    total = float((weights * targets**2).sum()) + 1e-300
    scale = np.sqrt(np.where(sizes > 0, sizes, 1))  # so that columns in any units are solved for alike
    grams, moments = grams / np.outer(scale, scale), moments / scale

    groups = [_PENALTIES if (is_daily == daily).any() else _PENALTIES[:1] for daily in (True, False)]
    factors = np.array([np.where(is_daily, *pair) for pair in product(*groups)])  # [tried, input]
    penalties, is_kept = factors[:, None] * np.eye(len(scale)), factors < _DROPPED
    gram, moment = grams.sum(axis=0), moments.sum(axis=0)
    held_out = np.linalg.solve(gram - grams + penalties[:, None], (moment - moments)[..., None])[..., 0]
    losses = np.vecdot(held_out, (grams @ held_out[..., None])[..., 0] - 2 * moments).sum(axis=1) / total
    groups_kept = sum(is_kept[:, is_daily == daily].any(axis=1) for daily in (True, False))
    best = np.argmin(losses + _LEAST_GAIN * groups_kept)
    kept = is_kept[best] / scale
    return kept * np.linalg.solve(gram + penalties[best], moment), kept * held_out[best]
