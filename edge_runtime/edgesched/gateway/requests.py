"""What a running gateway can be asked to do."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_PATIENCE = 2.0  # seconds; some supervisors send their one request twice
_RELOADS = (signal.SIGHUP, signal.SIGUSR1)


@dataclass
class Requests:
    """Set these from a signal handler or another thread. The step in hand is always finished first."""

    stop: bool = False
    reload: bool = False
    force: bool = False  # set it before `reload`, to accept a bundle that lacks a raised alarm
    budget: float | str | None = None  # it outranks the settings' until it is None again

    @contextmanager
    def from_signals(self) -> Iterator["Requests"]:
        """SIGINT and SIGTERM stop the run. SIGHUP reloads, and SIGUSR1 forces a reload. For the main thread only."""
        patience_ends = math.inf

        def handle(number: int, _: object) -> None:
            nonlocal patience_ends
            if number in _RELOADS:
                self.force = self.force or number == signal.SIGUSR1
                self.reload = True
            elif time.monotonic() > patience_ends:  # asked again, so the loop is stuck, perhaps on a full pipe
                raise KeyboardInterrupt
            else:
                self.stop, patience_ends = True, min(patience_ends, time.monotonic() + _PATIENCE)

        before = {each: signal.signal(each, handle) for each in (signal.SIGINT, signal.SIGTERM, *_RELOADS)}
        try:
            yield self
        finally:
            for each, handler in before.items():
                signal.signal(each, handler)
