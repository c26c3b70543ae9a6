"""A running test of whether a sensor's readings fit the model.

Each reading falls in one of a few cells, to which the filter had given some chance. A rival guesses from the
sensor's own recent cells. If the model is true, the rival's lead in log likelihood is a supermartingale, so it
reaches LIMIT less than once in e^LIMIT readings. The score is that lead since it was last 0 (Page's CUSUM).
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from edgesched.model.sensors import DEFAULT_MISFIT_SLACK

LIMIT = 12.0  # nats
OUTLYING = (-1, 1e-6)
"""The cell of every outlier, and its chance."""
_MOST_SCORE = 1.25 * LIMIT  # so that a mended sensor is soon cleared
MOST_GAIN = 2.5  # from one reading: a rare event is a surprise, and no misfit
_PRIOR_READINGS = 8.0  # the rival starts as the model, with the weight of this many
_MOST_READINGS = 64.0  # then its counts are halved


@dataclass(slots=True)
class Misfit:
    score: float = 0.0
    is_flagged: bool = False
    total: float = 0.0
    counts: dict[int, float] = field(default_factory=dict)  # by cell

    def add(self, cell: int, chance: float, slack: float, most_gain: float = MOST_GAIN) -> bool:
        """Take one reading, and say whether `is_flagged` changed."""
        count, total = self.counts.get(cell, 0.0), self.total
        gain = math.log((count / (chance + 1e-9) + _PRIOR_READINGS) / (total + _PRIOR_READINGS)) - slack
        self.counts[cell], self.total = count + 1, total + 1
        if total >= _MOST_READINGS:
            self.counts, self.total = (
                {key: each / 2 for key, each in self.counts.items() if each > 1e-3},
                self.total / 2,
            )
        score = self.score + (gain if gain < most_gain else most_gain)
        self.score = 0.0 if score < 0 else score if score < _MOST_SCORE else _MOST_SCORE
        if score <= 0 if self.is_flagged else score >= LIMIT:
            self.is_flagged = not self.is_flagged
            return True
        return False


def flagged_share(runs: Iterable[Iterable[tuple[int, float]]], slack: float) -> float:
    """Of readings that would be flagged. Each run is one sensor's (cell, chance) pairs, as `Evidence.grades` gives."""
    flagged = count = 0
    for run in runs:
        test = Misfit()
        for cell, chance in run:
            test.add(cell, chance, slack)
            flagged, count = flagged + test.is_flagged, count + 1
    return flagged / max(count, 1)


def least_slack(runs: list[list[tuple[int, float]]], share: float = 0.0) -> float:
    """The least `misfit_slack`, to within a tenth, under which at most this share of the readings is flagged."""
    low, high = DEFAULT_MISFIT_SLACK, 8.0
    if flagged_share(runs, low) <= share:
        return low
    while high > 1.1 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if flagged_share(runs, middle) <= share else (middle, high)
    return high
