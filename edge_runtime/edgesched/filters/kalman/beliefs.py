"""What a Kalman filter believes, and the one update of a normal distribution."""

from dataclasses import dataclass

import numpy as np

from edgesched.arrays import Floats, Ints

NEVER = 2.0**50
"""The age of a number that has not been read."""


@dataclass(slots=True)
class Normals:
    """A batch of normal distributions of the state, with what recent readings have shown of each number."""

    mean: Floats  # [batch, state]
    covariance: Floats  # [batch, state, state]
    age: Floats  # [batch, number] steps since it was read
    unrest: Floats  # [batch, number, 2] the passing and the lasting logarithm of its noise scale
    held: Floats  # [batch, number] its warped estimate just after that reading
    misses: Floats  # [batch, number, share] recent errors, had each of `adapting.SHARES` been the trust
    trust: Floats  # [batch, number] the share of the modelled change since then that the estimate takes

    def arrays(self) -> tuple[Floats, ...]:
        return self.mean, self.covariance, self.age, self.unrest, self.held, self.misses, self.trust

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, rows: Ints | slice) -> "Normals":
        return Normals(*(each[rows] for each in self.arrays()))

    def __setitem__(self, rows: Ints | slice, other: "Normals") -> None:
        for mine, theirs in zip(self.arrays(), other.arrays(), strict=True):
            mine[rows] = theirs


def outer(vectors: Floats) -> Floats:
    """[batch, n, n] from [batch, n]. It is exactly symmetric."""
    product: Floats = vectors[:, :, None] * vectors[:, None]
    return product


def condition(covariance: Floats, shared: Floats, total: Floats) -> Floats:
    """The covariance after a reading with [batch] `total` variance, and `shared` covariance with each part."""
    after = outer(shared / np.sqrt(total)[:, None])
    return np.subtract(covariance, after, out=after)


def with_noise(variance: Floats, noise: Floats | float) -> Floats:
    """A reading's total variance. None is exact to more than six digits, so rounding leaves no variance below 0."""
    total: Floats = variance + np.maximum(noise, 1e-12 * variance)
    return total


def replaced(array: Floats, number: int, values: Floats | float) -> Floats:
    """A copy of a [batch, number, ...] array with one number's entries changed."""
    array = array.copy()
    array[:, number] = values
    return array
