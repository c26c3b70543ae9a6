"""From counts to tables of probabilities."""

import math

import numpy as np

from edgesched.arrays import Floats, Ints

_STRENGTHS = np.array([0.5, 5, 50])


def totals(indices: tuple[Ints, ...], shape: tuple[int, ...], weights: Floats | None = None) -> Floats:
    """How often each combination of indices occurs. Those with a negative last index do not count."""
    flat = np.zeros(len(indices[0]), np.intp)
    for index, size in zip(indices[:-1], shape[:-1], strict=True):
        flat = flat * size + index
    wide = (*shape[:-1], shape[-1] + 1)
    counts = np.bincount(flat * wide[-1] + indices[-1] + 1, weights, math.prod(wide))
    return counts.reshape(wide)[..., 1:].astype(float)


def normalised(weights: Floats) -> Floats:
    rows: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return rows


def shrunk(counts: Floats, prior: Floats, strength: float) -> Floats:
    """Each row's shares, as if `strength` more had been drawn from `prior`."""
    return normalised(counts + strength * prior)


def leaning(counts: Floats, prior: Floats) -> Floats:
    """`shrunk`, where a row leans less on `prior` the more its own counts agree with each other against it.

    Each strength is weighted by how well it predicts each count from the others.
    """
    strengths = _STRENGTHS.reshape(-1, *[1] * counts.ndim)
    totals = counts.sum(axis=-1, keepdims=True)
    left_out = (np.maximum(counts - 1, 0) + strengths * prior) / (np.maximum(totals - 1, 0) + strengths)
    fits = (counts * np.log(left_out)).sum(axis=-1, keepdims=True)
    rows: Floats = (np.exp(fits - fits.max(axis=0)) * normalised(counts + strengths * prior)).sum(axis=0)
    return normalised(rows)


def balance(totals: Floats) -> Floats:
    """A weight for each label: equal, except for those seen too seldom to trust."""
    weights: Floats = totals / (totals + 30)
    return weights
