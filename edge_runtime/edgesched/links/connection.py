"""Keeping a port open for years: reopening it, and telling the operator of each change once."""

import math
from collections.abc import Callable
from time import monotonic, sleep

from edgesched.errors import InputError, LinkError
from edgesched.links.port import Port, PortBusy, PortDown

START_SECONDS = 4.0  # for a port to appear and a board to boot, before the first step goes on without them
UNPACED_OUTAGE_SECONDS = 0.1  # an unpaced step with no link lasts this long, so that the loop does not spin
_POLL_SECONDS = 0.02
_REOPEN_AFTER_STEPS = 3
_REOPEN_AFTER_SECONDS = (3.0, 60.0)  # the wait doubles, as reopening resets a board that may be slow to boot


def time_allowed(period: float, unpaced: float, longest: float) -> float:
    """How long a step may wait on its link, leaving the rest of the period to the filter."""
    if not 0 <= period < math.inf:
        raise InputError(f"The period is {period}; give a number of seconds, 0 or more.")
    return min(0.8 * period, longest) if period else unpaced


class Connection:
    def __init__(self, name: str, open_port: Callable[[], Port], notify: Callable[[str], None]) -> None:
        self.name, self._open_port, self._notify = name, open_port, notify
        self.port: Port | None = None
        self._has_answered = self._has_told_of_reader = False
        self._trouble: str | None = None  # as last reported
        self._silent_steps = 0
        self._silent_since = self._next_try = 0.0
        self._reopen_after = _REOPEN_AFTER_SECONDS[0]

    @property
    def is_healthy(self) -> bool:
        return not (self._silent_steps or self._trouble)

    def open(self, deadline: float) -> Port | None:
        """The port, if it is open or can be opened by the deadline."""
        while self.port is None:
            sleep(max(min(self._next_try, deadline) - monotonic(), 0))
            if self._next_try > deadline:
                break
            self._next_try = monotonic() + _POLL_SECONDS
            try:
                self.port, self._silent_steps = self._open_port(), 0
            except PortDown as reason:
                if isinstance(reason, PortBusy) and not self._has_answered:
                    raise LinkError(f"{self.name} {reason}") from None
                self.report(str(reason))
        return self.port

    def report(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            self._notify(f"{self.name} {trouble} Still trying.")

    def answered(self) -> None:
        self._tell_of_other_reader()
        self._has_answered, self._silent_steps, self._reopen_after = True, 0, _REOPEN_AFTER_SECONDS[0]
        if self._trouble:
            self._trouble = None
            self._notify(f"{self.name} is answering.")

    def unanswered(self, trouble: str) -> None:
        """Count a step with no answer. An adapter can stop receiving until it is reopened, so do that in time."""
        if self._tell_of_other_reader():
            trouble = "gives its answers to the other program."
        if not self._silent_steps:
            self._silent_since = monotonic()
        self._silent_steps += 1
        if self._silent_steps >= _REOPEN_AFTER_STEPS or not self._has_answered:
            self.report(trouble)
        if self._silent_steps >= _REOPEN_AFTER_STEPS and monotonic() - self._silent_since >= self._reopen_after:
            self._reopen_after = min(2 * self._reopen_after, _REOPEN_AFTER_SECONDS[1])
            self.close()

    def _tell_of_other_reader(self) -> bool:
        is_shared = bool(self.port and self.port.has_other_reader)
        if is_shared and not self._has_told_of_reader:
            self._has_told_of_reader = True
            self._notify(
                f"{self.name} is also being read by another program, such as a serial monitor, a console or "
                f"ModemManager, so answers go missing. `fuser -v {self.name}` names it."
            )
        return is_shared

    def failed(self, reason: PortDown) -> None:
        """Close at once: while the old descriptor is open, a device comes back under another name."""
        self.close()
        self.report(str(reason))

    def close(self) -> None:
        if self.port:
            self.port.close()
        self.port = None
