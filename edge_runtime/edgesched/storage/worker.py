"""A thread that does slow I/O for the loop, so that the loop never waits for it."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

_LONGEST_EXIT_WAIT = 5.0


def describe_crash(error: BaseException) -> str:
    return f"a bug in edgesched: {error!r:.200}"


class Worker:
    """Runs jobs in order. Jobs handle the errors that they expect, and callers keep `backlog` within bounds."""

    def __init__(self, name: str) -> None:
        self.crash: str | None = None  # what the latest job raised, if anything; later jobs still run
        self._jobs: SimpleQueue[Callable[[], object] | threading.Event | None] = SimpleQueue()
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
        self._jobs.put(done)
        return done.wait(_LONGEST_EXIT_WAIT)

    def close(self, timeout: float = _LONGEST_EXIT_WAIT) -> None:
        self._jobs.put(None)
        self._thread.join(timeout)

    def _work(self) -> None:
        while (job := self._jobs.get()) is not None:
            if isinstance(job, threading.Event):
                job.set()
                continue
            try:
                job()
            except Exception as error:
                self.crash = describe_crash(error)
            else:
                self.crash = None
