"""What a Kalman filter believes, and the one update of a normal distribution."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats, Ints

NEVER = 2.0**50
"""The age of a number that has not been read."""

# The columns of a number's record. They share an array, as a step's time goes by the count of numpy calls.
AGE = 0  # steps since it was read
PASSING, LASTING = 1, 2  # the two parts of the logarithm of its noise scale
HELD = 3  # its warped estimate just after that reading
TRUST = 4  # the share of the modelled change since then that the estimate takes
MISSES = slice(5, None)  # recent errors, had each of `adapting.SHARES` been the trust


@dataclass(slots=True)
class Normals:
    """A batch of normal distributions of the state, with what recent readings have shown of each number."""

    mean: Floats  # [batch, state]
    covariance: Floats  # [batch, state, state]
    record: Floats  # [batch, number, column]

    def arrays(self) -> tuple[Floats, ...]:
        return self.mean, self.covariance, self.record

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, rows: Ints | slice) -> "Normals":
        return Normals(self.mean[rows], self.covariance[rows], self.record[rows])

    def __setitem__(self, rows: Ints | slice, other: "Normals") -> None:
        self.mean[rows], self.covariance[rows], self.record[rows] = other.arrays()


def outer(vectors: Floats) -> Floats:
    """[..., n, n] from [..., n]. It is exactly symmetric."""
    product: Floats = vectors[..., None] * vectors[..., None, :]
    return product


def with_noise(variance: Floats, noise: Floats | float) -> Floats:
    """A reading's total variance. None is exact to more than six digits, so rounding leaves no variance below 0."""
    total: Floats = variance + np.maximum(noise, 1e-12 * variance)
    return total


def condition(covariance: Floats, shared: Floats, total: Floats) -> Floats:
    """The covariance after a reading with [...] `total` variance, and [..., n] `shared` covariance with each part."""
    after = outer((shared.T / total.T**0.5).T)
    return np.subtract(covariance, after, out=after)
