"""Reading many sources side by side, each within its own time."""

import threading
from collections import deque
from collections.abc import Mapping
from time import monotonic, sleep

from edgesched.links.decoding import NoReading
from edgesched.links.local.sources import NotAsked, TextSource

_MOST_AT_ONCE = 32
_GRACE_SECONDS = 0.1  # for a thread that has met its deadline to stop its command and say so

Outcome = str | NoReading | NotAsked


class Reader:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._busy: set[TextSource] = set()  # a read of a file can hang in the kernel, where nothing can stop it
        self._due: dict[TextSource, float] = {}  # of those that are still awaited
        self._outcomes: dict[TextSource, Outcome] = {}

    def read_all(self, jobs: Mapping[TextSource, tuple[float, float]], deadline: float) -> dict[TextSource, Outcome]:
        """Each job has a moment to start and a timeout. One that cannot start by the deadline is left out."""
        waiting, self._outcomes = deque(jobs.items()), {}
        with self._changed:
            while waiting or self._due:
                while waiting and len(self._due) < _MOST_AT_ONCE:
                    source, (start, timeout) = waiting.popleft()
                    if (start := max(start, monotonic())) < deadline:
                        self._begin(source, start, min(start + timeout, deadline))
                self._await_one()
        return self._outcomes

    def _begin(self, source: TextSource, start: float, due: float) -> None:
        if source in self._busy:
            self._outcomes[source] = NoReading("is still stuck in an earlier read.")
            return
        self._busy.add(source)
        self._due[source] = due
        threading.Thread(target=self._read, args=(source, start, due), daemon=True).start()

    def _await_one(self) -> None:
        if self._due:
            self._changed.wait(min(self._due.values()) + _GRACE_SECONDS - monotonic())
        for source in [each for each, due in self._due.items() if due + _GRACE_SECONDS <= monotonic()]:
            del self._due[source]
            self._outcomes[source] = NoReading("was not read in time. If it needs longer, raise its `timeout`.")

    def _read(self, source: TextSource, start: float, due: float) -> None:
        outcome: Outcome = NotAsked()
        try:
            sleep(max(start - monotonic(), 0))
            outcome = source.read(due)
        except (NoReading, NotAsked) as reason:
            outcome = reason.with_traceback(None)
        finally:
            with self._changed:
                self._busy.discard(source)
                if self._due.pop(source, None) is not None:  # else it is late, and belongs to no step
                    self._outcomes[source] = outcome
                self._changed.notify()
