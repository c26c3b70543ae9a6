"""Matching answers to questions, where an answer does not say which question it is for."""

from collections import deque

_MOST_OWED = 3
_MOST_DOUBLED = 8  # readings in a row


class Asking:
    """For one sensor. Answers come in order, so with n questions unanswered only answer n + 1 is surely fresh.

    The question is put again for each answer that is passed over. If an earlier one was lost and not late, that
    leaves the count one too high for good. Only a rest, until no old answer can come any more, sets it right.
    """

    def __init__(self, memory: float) -> None:
        self._memory = memory  # seconds after which an unanswered question is taken as lost
        self._owed: deque[float] = deque()  # when each was put
        self._to_skip = self._doubled = 0
        self.to_send = 0

    def begin(self, now: float) -> bool:
        """False if the sensor must rest in this step."""
        self._forget(now)
        if not self._owed:
            self._doubled = 0
        may_ask = len(self._owed) <= _MOST_OWED and self._doubled < _MOST_DOUBLED
        self._to_skip, self.to_send = len(self._owed), int(may_ask)
        return may_ask

    def sent(self, now: float) -> None:
        self._forget(now)
        self._owed.append(now)
        self.to_send = max(self.to_send - 1, 0)

    def heard(self, *, is_awaited: bool) -> bool:
        """Whether this answer is for a question of this step."""
        if self._owed:
            self._owed.popleft()
        if is_awaited and self._to_skip:
            self._to_skip, self.to_send = self._to_skip - 1, self.to_send + 1
            return False
        self._doubled += is_awaited and bool(self._owed)
        return is_awaited

    def _forget(self, now: float) -> None:
        while self._owed and now - self._owed[0] > self._memory:
            self._owed.popleft()
