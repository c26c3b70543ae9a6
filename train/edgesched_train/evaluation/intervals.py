"""A measured figure with its uncertainty."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from edgesched.arrays import Floats


def student_t(freedom: int) -> float:
    """The 97.5% point of Student's t. NaN with no degree of freedom."""
    return float(stdtrit(freedom, 0.975)) if freedom > 0 else math.nan


@dataclass(frozen=True)
class Measurement:
    mean: float
    ci95: float = math.nan  # half the width of the 95% interval

    def as_json(self) -> dict[str, float | None]:
        """What could not be measured is null."""
        figures = {"mean": self.mean, "ci95": self.ci95}
        return {name: float(value) if math.isfinite(value) else None for name, value in figures.items()}

    def __format__(self, spec: str) -> str:
        """`spec` formats the mean; the interval takes the same precision."""
        if not math.isfinite(self.mean):
            return "n/a"
        spec = spec or ".3f"
        interval = f" ± {self.ci95:{spec.lstrip('+')}}" if math.isfinite(self.ci95) else ""
        return f"{self.mean:{spec}}{interval}"


class RunningMeans:
    """The running means and spreads of [figure, episode] samples."""

    def __init__(self) -> None:
        self._count = 0
        self._origin = self._sums = self._squares = np.zeros(1)

    def add(self, samples: Floats) -> None:
        if not self._count:
            self._origin = samples[:, 0]  # sums about a typical value do not cancel
        centred = samples - self._origin[:, None]
        self._count += samples.shape[1]
        self._sums, self._squares = self._sums + centred.sum(axis=1), self._squares + (centred**2).sum(axis=1)

    def estimates(self) -> list[Measurement]:
        count = self._count
        spread = np.maximum(self._squares - self._sums**2 / count, 0) / max(count - 1, 1)
        halves = student_t(count - 1) * np.sqrt(spread / count)
        return list(map(Measurement, (self._origin + self._sums / count).tolist(), halves.tolist()))
