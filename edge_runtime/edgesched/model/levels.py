"""Each asset's own levels for one sensor, so that one model serves machines that read differently."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from edgesched.arrays import Floats

_REACH = 3.0  # standard deviations either side of a level
_MOST_OF_A_GAP = 0.45  # between two levels
_FAR = 1e6  # standard deviations
Codes = TypeVar("Codes", float, Floats)


@dataclass(frozen=True, eq=False)
class Levels:
    """The levels at which a sensor rests, such as stopped and running.

    The model's tables are for the common levels. A reading that is z standard deviations from one of its asset's
    levels counts as one that is z from the common level. Between two levels it is interpolated.
    """

    assets: tuple[str, ...]
    mean: Floats  # [row, level], rising. The rows are the common levels, those of any other asset, and each asset's.
    sd: Floats

    @cached_property
    def rows(self) -> dict[str, int]:
        return {asset: row for row, asset in enumerate(self.assets, 2)}

    @cached_property
    def _points(self) -> list[tuple[Floats, Floats]]:
        """For each row: some readings on its own scale, and the same on the common scale."""
        room = _MOST_OF_A_GAP * np.diff(self.mean)
        below, above = (np.minimum(room / sd, _REACH) for sd in (self.sd[:, 1:], self.sd[:, :-1]))
        below, above, far = np.minimum(below, below[0]), np.minimum(above, above[0]), np.full((len(room), 1), _FAR)
        scores = np.stack([-np.hstack([far, below]), np.hstack([above, far])], axis=2)
        own, common = (self.mean[each, :, None] + self.sd[each, :, None] * scores for each in (slice(None), 0))
        return list(zip(own.reshape(len(own), -1), common.reshape(len(own), -1), strict=True))

    def to_common(self, asset: str, codes: Codes) -> Codes:
        own, common = self._points[self.rows.get(asset, 1)]
        found: Codes = np.interp(codes, own, common)
        return found

    def from_common(self, asset: str, code: float) -> float:
        own, common = self._points[self.rows.get(asset, 1)]
        return float(np.interp(code, common, own))

    def is_sound(self) -> bool:
        shaped = self.mean.ndim == 2 and self.mean.shape == self.sd.shape and len(self.mean) == 2 + len(self.rows)
        return bool(shaped and self.sd.size and self.sd.min() > 0 and (np.diff(self.mean) > 0).all())
