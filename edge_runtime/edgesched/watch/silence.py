"""Assets of a site that are asked, and from which nothing is heard."""

from collections.abc import Collection, Iterable

import numpy as np

from edgesched.arrays import Bools
from edgesched.watch.health import DEAD_AFTER, next_wait

_LONGEST_WAIT = 100  # steps


class Silence:
    """Such an asset grows ever less certain, and would take the whole budget. So it goes last, but for retries."""

    def __init__(self, batch: int) -> None:
        self._failures: dict[int, int] = {}  # requests in a row, by row
        self._waits: dict[int, int] = {}
        self._retry_at = np.zeros(batch, int)

    @property
    def blind(self) -> Collection[int]:
        return self._waits.keys()

    def goes_last(self, step: int) -> Bools:
        return self._retry_at > step

    def record(self, asked: Iterable[int], heard: Collection[int], step: int) -> None:
        for row in self._failures.keys() & heard:
            del self._failures[row]
            self._waits.pop(row, None)
            self._retry_at[row] = 0
        for row in asked:
            if row not in heard:
                self._failures[row] = self._failures.get(row, 0) + 1
                if self._failures[row] >= DEAD_AFTER:
                    self._waits[row] = min(next_wait(self._waits.get(row, 0)), _LONGEST_WAIT)
                    self._retry_at[row] = step + self._waits[row]
