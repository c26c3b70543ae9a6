"""A thread that does slow I/O for the loop, so that the loop never waits for it."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

_LONGEST_EXIT_WAIT = 5.0


class Worker:
    """Runs jobs in order. Jobs handle their own errors, and callers keep `backlog` within bounds."""

    def __init__(self, name: str) -> None:
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    @property
    def backlog(self) -> int:
        """Jobs that have not been started."""
        return self._jobs.qsize()

    def submit(self, job: Callable[[], object]) -> None:
        self._jobs.put(job)

    def wait(self) -> bool:
        """Whether all jobs so far were done within a few seconds. A disk that hangs must not hang the caller."""
        done = threading.Event()
        self.submit(done.set)
        return done.wait(_LONGEST_EXIT_WAIT)

    def close(self, timeout: float = _LONGEST_EXIT_WAIT) -> None:
        self._jobs.put(None)
        self._thread.join(timeout)

    def _work(self) -> None:
        while (job := self._jobs.get()) is not None:
            job()
