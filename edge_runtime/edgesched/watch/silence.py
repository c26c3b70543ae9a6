"""Assets of a site that are asked, and from which nothing is heard."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from edgesched.arrays import Bools
from edgesched.watch.health import DEAD_AFTER, next_wait

_LONGEST_WAIT = 100  # steps


class Silence:
    """Such an asset grows ever less certain, and would take the whole budget. So it goes last, but for retries."""

    def __init__(self, batch: int, failures: Mapping[int, int]) -> None:
        self.failures = {row: count for row, count in failures.items() if count > 0}  # requests in a row, by row
        self._waits = {row: 0 for row, count in failures.items() if count >= DEAD_AFTER}
        self._retry_at = np.zeros(batch, int)

    @property
    def blind(self) -> Collection[int]:
        return self._waits.keys()

    def goes_last(self, step: int) -> Bools:
        return self._retry_at > step

    def record(self, asked: Iterable[int], heard: Collection[int], step: int) -> None:
        for row in self.failures.keys() & heard:
            del self.failures[row]
            self._waits.pop(row, None)
            self._retry_at[row] = 0
        for row in asked:
            if row not in heard:
                self.failures[row] = self.failures.get(row, 0) + 1
                if self.failures[row] >= DEAD_AFTER:
                    self._waits[row] = min(next_wait(self._waits.get(row, 0)), _LONGEST_WAIT)
                    self._retry_at[row] = step + self._waits[row]
