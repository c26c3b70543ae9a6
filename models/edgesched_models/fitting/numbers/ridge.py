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

    def held_out(factors: Floats) -> tuple[float, Floats]:
        others = grams.sum(axis=0) - grams + np.diag(factors)
        found = np.linalg.solve(others, (moments.sum(axis=0) - moments)[..., None])
        loss = np.vecdot(found[..., 0], (grams @ found)[..., 0] - 2 * moments).sum() / total
        return loss + _LEAST_GAIN * len(set(is_daily[factors < _DROPPED])), found[..., 0]

    groups = [_PENALTIES if (is_daily == daily).any() else _PENALTIES[:1] for daily in (True, False)]
    factors = min((np.where(is_daily, *pair) for pair in product(*groups)), key=lambda each: held_out(each)[0])
    kept = (factors < _DROPPED) / scale
    return kept * np.linalg.solve(grams.sum(axis=0) + np.diag(factors), moments.sum(axis=0)), kept * held_out(factors)[
        1
    ]
