"""The loop. It is handed its link (inside the stepper), its clock and its outputs."""

import math
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from edgesched.bundle import Bundle
from edgesched.gateway.clock import Clock, Pacer
from edgesched.gateway.stepper import Stepper
from edgesched.logs.lines import Step

Notify = Callable[[str], None]

_LONGEST_SLEEP = 0.2  # how soon a request is noticed
_PATIENCE = 2.0  # seconds; some supervisors send their one request twice


class Output:
    """Something that follows a run. Override what you need; no method may block."""

    def begin(self, bundle: Bundle, header: dict[str, Any]) -> None:
        """Before the first step, and again after each reload."""

    def write(self, step: Step) -> None:
        """After each step."""

    def idle(self) -> None:
        """A few times a second, while waiting for a step."""

    def close(self) -> None:
        """Once, however the run ends."""


@dataclass
class Requests:
    """Set these from a signal handler or another thread. The step in hand is always finished first."""

    stop: bool = False
    reload: bool = False

    @contextmanager
    def from_signals(self) -> Iterator["Requests"]:
        """SIGINT and SIGTERM stop the run, and SIGHUP reloads the bundle. Only the main thread can use this."""
        patience_ends = math.inf

        def handle(number: int, _: object) -> None:
            nonlocal patience_ends
            if number == signal.SIGHUP:
                self.reload = True
            elif time.monotonic() > patience_ends:  # asked again, so the loop is stuck, perhaps on a full pipe
                raise KeyboardInterrupt
            else:
                self.stop, patience_ends = True, min(patience_ends, time.monotonic() + _PATIENCE)

        before = {each: signal.signal(each, handle) for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
        try:
            yield self
        finally:
            for each, handler in before.items():
                signal.signal(each, handler)


@dataclass
class Loop:
    stepper: Stepper
    pacer: Pacer
    clock: Clock
    outputs: Sequence[Output]
    requests: Requests
    steps_left: float

    def run(self) -> None:
        """Step until there are none left, or until a stop or a reload is asked for."""
        stepper, pacer, requests = self.stepper, self.pacer, self.requests
        while self.steps_left and not (requests.stop or requests.reload):
            if pacer.period and not self._is_due():
                continue
            pacer.advance()
            step = stepper.step()
            self.steps_left -= 1
            for output in self.outputs:
                output.write(step)

    def _is_due(self) -> bool:
        if missed := self.pacer.give_up_missed():
            self.stepper.skip(missed)
        if self.pacer.remaining() <= 0:
            return True
        for output in self.outputs:
            output.idle()
        self.clock.sleep(min(max(self.pacer.remaining(), 0.0), _LONGEST_SLEEP))
        return False
