"""A sink that keeps a slow disk away from a paced loop."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from edgesched.logs.writer import Sink
from edgesched.storage.worker import Worker

_MOST_WAITING_BYTES = 4 << 20
_LEAST_WAITING_LINES = 2


class BackgroundSink:
    """A thread writes each line as soon as it comes. While the disk hangs, a bounded number wait."""

    def __init__(self, sink: Sink) -> None:
        self._sink, self._worker = sink, Worker("log")
        self._overflowed = self._crashed = 0
        self._is_full = False

    @property
    def dropped(self) -> int:
        return self._overflowed + self._crashed + self._sink.dropped

    @property
    def problem(self) -> str | None:
        return "writing is too slow to keep up" if self._is_full else self._worker.crash or self._sink.problem

    @property
    def upkeep_problem(self) -> str | None:
        return self._sink.upkeep_problem

    def begin(self, header: Mapping[str, Any]) -> None:
        self._worker.submit(partial(self._sink.begin, header))

    def write(self, line: bytes) -> None:
        room = _MOST_WAITING_BYTES // 2 if self._is_full else _MOST_WAITING_BYTES  # so that the alarm does not flicker
        self._is_full = self._worker.backlog > max(room // len(line), _LEAST_WAITING_LINES)
        if self._is_full:
            self._overflowed += 1
        else:
            self._worker.submit(partial(self._store, line))

    def _store(self, line: bytes) -> None:
        try:
            self._sink.write(line)
        except Exception:
            self._crashed += 1
            raise

    def close(self) -> None:
        if self._worker.wait():
            self._worker.close()
            self._sink.close()
        else:
            self._overflowed += self._worker.backlog
