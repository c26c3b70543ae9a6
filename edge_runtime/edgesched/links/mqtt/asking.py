"""Matching answers to questions, where an answer does not say which question it is for."""

_MOST_OWED = 3


class Asking:
    """For one sensor. Answers come in order, so after n unanswered questions only answer n + 1 is surely fresh."""

    def __init__(self, memory: float) -> None:
        self._memory = memory  # seconds after which an unanswered question is taken as lost
        self._owed = self._to_skip = 0
        self._asked_at = float("-inf")
        self.to_send = 0

    def begin(self, now: float) -> bool:
        """False if so many answers are owed that it is better to wait until they can no longer come."""
        if now - self._asked_at > self._memory:
            self._owed = 0
        self._to_skip, self.to_send = self._owed, int(self._owed < _MOST_OWED)
        return self._owed < _MOST_OWED

    def sent(self, now: float) -> None:
        self._owed, self.to_send, self._asked_at = self._owed + 1, max(self.to_send - 1, 0), now

    def heard(self, *, is_awaited: bool) -> bool:
        """Whether this answer is for a question of this step. If it may not be, the question is put again."""
        if is_awaited and not self._to_skip:
            self._owed = 0
            return True
        self._owed = max(self._owed - 1, 0)
        if is_awaited:
            self._to_skip, self.to_send = self._to_skip - 1, self.to_send + 1
        return False
